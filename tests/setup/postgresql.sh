#!/usr/bin/env bash
# Installs PostgreSQL, PgBouncer and OpenSSL. Each test starts a server of its own.
source tests/common/shell.sh

is_full || exit 0
servers=(/usr/lib/postgresql/*/bin/initdb)
[ ${#servers[@]} -gt 0 ] && [ -x /usr/sbin/pgbouncer ] && command -v openssl >/dev/null ||
  apt_install postgresql pgbouncer openssl
