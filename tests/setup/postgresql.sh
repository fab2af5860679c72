#!/usr/bin/env bash
# Installs PostgreSQL, PgBouncer and OpenSSL. Each test starts a server of its own.
source tests/common/shell.sh

is_full || exit 0
servers=(/usr/lib/postgresql/*/bin/initdb {/opt/homebrew,/usr/local}/opt/postgresql@*/bin/initdb)
[ ${#servers[@]} -gt 0 ] && PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null && command -v openssl >/dev/null ||
  install_packages postgresql pgbouncer openssl -- postgresql@17 pgbouncer openssl
