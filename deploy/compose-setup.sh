#!/bin/sh
# Prepares the secrets of the Compose stack each time it starts. The argument is the folder to keep them in.
set -eu
cd "$1"

# The services run as several users, so the files are readable by all. Only the stack's containers can reach the volume.
umask 022
for name in password secret_key postgres_password; do
    if [ ! -s "$name" ]; then
        od -An -N20 -tx1 /dev/urandom | tr -d ' \n' >"$name.new"
        mv "$name.new" "$name"
    fi
done

# The services connect by the socket, so this password is only for the published port. It is set on every start, because
# the Postgres image sets one only when it creates the database.
POSTGRES_PASSWORD=${POSTGRES_PASSWORD:-$(cat postgres_password)} psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 <<'SQL'
\getenv password POSTGRES_PASSWORD
ALTER ROLE CURRENT_USER PASSWORD :'password';
SQL
