#!/bin/sh
# Runs a command with the programs and servers that it needs, and then names the test suites that had to be skipped.
# Usage: scripts/with-tools.sh none|postgres,mysql,mariadb,files,browser,aws,cdk,lint COMMAND...
# A program comes from PATH, or else from conda-forge by way of micromamba, into .tools. Chromium and MariaDB, which
# conda-forge lacks, come from Debian. Given mariadb without mysql, the MySQL tests run on MariaDB.
set -eu
cd "$(dirname "$0")/.."
needs=",$1,"
shift

scratch=$(mktemp -d)
chmod 755 "$scratch"
started_postgres=
mysql_pids=
clean_up() {
  [ -z "$started_postgres" ] || as_server "$postgres/pg_ctl" -D "$scratch/postgres/data" -m immediate stop >/dev/null
  for pid in $mysql_pids; do
    { kill -9 "$pid" && wait "$pid"; } 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

has() { command -v "$1" >/dev/null 2>&1; }
wanted() { case $needs in *",$1,"*) ;; *) return 1 ;; esac; }

# fetch DIR PACKAGE... puts the packages on PATH, or fails if it cannot have them.
fetch() {
  dir=$1
  shift
  if [ "$(cat "$dir/packages" 2>/dev/null)" != "$*" ]; then
    has micromamba || return 1
    echo "Installing from conda-forge: $*" >&2
    rm -rf "$dir"
    micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2 || return 1
    echo "$*" >"$dir/packages"
  fi
  PATH=$dir/bin:$PATH
}

# install_from_debian PACKAGE... fails unless the user is root, on a system that has apt-get.
install_from_debian() {
  { [ "$(id -u)" = 0 ] && has apt-get; } || return 1
  echo "Installing from Debian: $*" >&2
  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"; } >/dev/null
}

# PostgreSQL refuses to run as root.
as_server() {
  if [ "$(id -u)" = 0 ]; then (cd / && setpriv --reuid=65534 --regid=65534 --clear-groups "$@"); else "$@"; fi
}

start_postgres() {
  # Debian keeps the server's programs off PATH.
  for dir in /usr/lib/postgresql/*/bin; do
    if ! has initdb && [ -x "$dir/initdb" ]; then PATH=$PATH:$dir; fi
  done
  # The user that stands in for root may not be able to read this folder.
  if [ "$(id -u)" = 0 ]; then home=$scratch/programs; else home=$PWD/.tools/postgres; fi
  has initdb || fetch "$home" postgresql || return 0
  postgres=$(dirname "$(command -v initdb)")

  mkdir "$scratch/postgres"
  [ "$(id -u)" != 0 ] || chown 65534:65534 "$scratch/postgres"
  as_server "$postgres/initdb" --no-sync -A trust -U postgres -E UTF8 --locale=C -D "$scratch/postgres/data" >/dev/null
  for try in 1 2 3 4 5; do
    port=$((20000 + ($$ + try * 997) % 10000))
    if as_server "$postgres/pg_ctl" -D "$scratch/postgres/data" -l "$scratch/postgres/log" -w start \
      -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300" >/dev/null 2>&1; then
      started_postgres=yes
      export WEIR_TEST_POSTGRES="postgres://postgres@127.0.0.1:$port/postgres"
      return
    fi
  done
  cat "$scratch/postgres/log" >&2
  exit 1
}

# serve_mysql VARIABLE FOLDER PROGRAM OPTION... starts a MySQL or MariaDB on the data in FOLDER, and puts its URL in
# VARIABLE. It need not survive a crash.
serve_mysql() {
  variable=$1
  data=$2
  program=$3
  shift 3
  for try in 1 2 3 4 5; do
    port=$((30000 + ($$ + try * 997) % 2000))
    "$program" --no-defaults --user="$(id -un)" --datadir="$data" --socket="$data.sock" --pid-file="$data.pid" \
      --bind-address=127.0.0.1 --port=$port --max-connections=400 --local-infile=1 --skip-log-bin \
      --performance-schema=OFF --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 \
      --innodb-flush-method=nosync "$@" >"$data.$try.log" 2>&1 &
    earlier_pids=$mysql_pids
    mysql_pids="$mysql_pids $!"
    while kill -0 $! 2>/dev/null; do
      if grep -q 'ready for connections' "$data.$try.log" 2>/dev/null; then
        export "$variable=mysql://root@127.0.0.1:$port/mysql"
        return
      fi
      sleep 0.2
    done
    mysql_pids=$earlier_pids
  done
  cat "$data.$try.log" >&2
  exit 1
}

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
  "$@" >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2 && exit 1; }
}

# Debian's mysqld is MariaDB.
start_mysql() {
  { has mysqld && ! mysqld --version | grep -q MariaDB; } || fetch "$PWD/.tools/mysql" mysql-server || return 0
  quietly mysqld --no-defaults --initialize-insecure --user="$(id -un)" --datadir="$scratch/mysql" \
    --innodb-flush-method=nosync
  serve_mysql WEIR_TEST_MYSQL "$scratch/mysql" mysqld --mysqlx=OFF
}

# The core packages hold only the programs, so installing them starts no service.
start_mariadb() {
  PATH=$PATH:/usr/sbin
  has mariadbd || install_from_debian mariadb-server-core mariadb-client-core || return 0
  quietly mariadb-install-db --no-defaults --user="$(id -un)" --datadir="$scratch/mariadb" \
    --auth-root-authentication-method=normal --skip-test-db
  serve_mysql WEIR_TEST_MARIADB "$scratch/mariadb" mariadbd
}

# The tests start these servers themselves. Python 3.11 is the last with the asyncore that pyftpdlib needs.
find_file_servers() {
  if [ -z "${WEIR_TEST_FTP_PYTHON:-}" ] && ! python3 -c 'import pyftpdlib.handlers, OpenSSL' 2>/dev/null &&
    (fetch "$PWD/.tools/ftp" python=3.11 pyftpdlib pyopenssl); then
    export WEIR_TEST_FTP_PYTHON="$PWD/.tools/ftp/bin/python3"
  fi
  for dir in /usr/lib/openssh /usr/libexec/openssh /usr/libexec /usr/lib/ssh; do
    if ! has sftp-server && [ -x "$dir/sftp-server" ]; then PATH=$PATH:$dir; fi
  done
  if ! has sftp-server && (fetch "$PWD/.tools/ssh" openssh); then PATH=$PATH:$PWD/.tools/ssh/libexec; fi
}

# The AWS suite patches moto from within, so no other version will do.
moto_version=5.1.22
has_moto() {
  has moto_server && [ "$("$(dirname "$(command -v moto_server)")/python" -c 'import moto; print(moto.__version__)' 2>/dev/null)" = $moto_version ]
}

install_npm_tools() {
  node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || fetch "$PWD/.tools/node" nodejs=24 || return 0
  if ! cmp -s .ci/package.json .ci/node_modules/installed.json; then
    npm install --prefix .ci --no-package-lock --no-audit --no-fund --loglevel=error >&2 || return 0
    cp .ci/package.json .ci/node_modules/installed.json
  fi
  PATH=$PWD/.ci/node_modules/.bin:$PATH
}

install_chromium() {
  has chromium || has chromium-browser || has google-chrome || install_from_debian chromium fonts-liberation || true
}

# report KIND HEADING prints the skips of one kind that the package tests/skip has listed.
report() {
  grep -q "^$1 " "$scratch/skips" 2>/dev/null || return 0
  echo "$2"
  sed -n "s/^$1 /  /p" "$scratch/skips" | sort -u
}

if wanted browser; then install_chromium; fi
if wanted files; then find_file_servers; fi
if wanted postgres && [ -z "${WEIR_TEST_POSTGRES:-}" ]; then start_postgres; fi
if wanted mysql && [ -z "${WEIR_TEST_MYSQL:-}" ]; then start_mysql; fi
if wanted mariadb && [ -z "${WEIR_TEST_MARIADB:-}" ]; then start_mariadb; fi
if wanted mariadb && ! wanted mysql; then
  export WEIR_TEST_MYSQL="${WEIR_TEST_MARIADB:?MariaDB is not installed; on Debian, the package is mariadb-server}"
fi
if wanted aws && ! has_moto; then
  fetch "$PWD/.tools/moto" python=3.12 moto=$moto_version flask flask-cors antlr-python-runtime jsonpath-ng docker-py pyyaml \
    cfn-lint joserfc openapi-spec-validator aws-xray-sdk graphql-core pyparsing || true
fi
if wanted cdk || wanted browser || { wanted aws && has_moto; }; then install_npm_tools; fi
if wanted aws && has_moto; then export WEIR_TEST_MOTO="$(command -v moto_server)"; fi
if wanted lint && ! has golangci-lint; then fetch "$PWD/.tools/lint" golangci-lint || true; fi

export PATH AWS_EC2_METADATA_DISABLED=true WEIR_TEST_SKIPS="$scratch/skips"
status=0
"$@" || status=$?
report missing "These suites were skipped:"
report inapplicable "These cases do not apply:"
exit $status
