#!/bin/sh
# Runs a command with the passwords of the Compose setup, which the command `make-secrets` generates once.
set -eu

if [ "${1-}" = make-secrets ]; then
    umask 077
    for name in database dashboard; do
        [ -s "$ROCMON_SECRETS/$name" ] || python -c 'import secrets; print(secrets.token_hex(16))' >"$ROCMON_SECRETS/$name"
    done
    echo "For the dashboard's password, run: docker compose exec dashboard cat $ROCMON_SECRETS/dashboard"
    exit
fi

if [ -n "${ROCMON_SECRETS-}" ]; then
    : "${ROCMON_STORE=postgresql://rocmon:$(cat "$ROCMON_SECRETS/database")@$ROCMON_DATABASE_ADDRESS/rocmon}"
    : "${ROCMON_PASSWORD=$(cat "$ROCMON_SECRETS/dashboard")}"
    export ROCMON_STORE ROCMON_PASSWORD
fi
exec "$@"
