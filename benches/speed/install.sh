#!/bin/sh
# Installs the peers, and the two measuring tools if they are missing, into the folder $1.
# It needs Debian or Ubuntu on x86-64, Python and npm, but not root.
set -eu
mkdir -p "$1/bin"
cd "$1"

from_apt() { # package, program
    [ -e "bin/$2" ] && return
    apt-get download "$1"
    dpkg -x "$1"_*.deb apt
    ln -s "../apt/usr/bin/$2" bin/
}
from_apt taskwarrior task
[ -x /usr/bin/time ] || from_apt time time
[ -x /usr/bin/strace ] || from_apt strace strace

if [ ! -e bin/hcom ]; then
    python3 -m venv python
    python/bin/pip install --quiet hcom==0.7.31
    ln -s ../python/bin/hcom bin/
fi
if [ ! -e bin/backlog ]; then
    npm install --prefix npm --ignore-scripts --no-audit --no-fund backlog.md@1.52.0
    ln -s ../npm/node_modules/backlog.md-linux-x64/backlog bin/
fi
