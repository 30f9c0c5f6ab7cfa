# docker compose up -d                                                   the demo, at http://127.0.0.1:8050
# docker compose exec dashboard cat /var/lib/rocmon-secrets/dashboard    its password, with any user name
# ROCMON_CONFIG=./rocmon.toml docker compose up -d                       your own monitors; their variables go in .env

name: rocmon

x-rocmon: &rocmon
  build: .
  environment:
    ROCMON_SECRETS: /var/lib/rocmon-secrets
    ROCMON_DATABASE_ADDRESS: database:5432
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *rocmon
  restart: unless-stopped
  env_file: [{ path: .env, required: false }]
  volumes:
    - ${ROCMON_CONFIG:-./rocmon/demo/demo.toml}:/etc/rocmon/rocmon.toml:ro
    - secrets:/var/lib/rocmon-secrets:ro
    # On disk, because a large read spills here.
    - /tmp
  depends_on:
    database: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8050/healthz', timeout=5)"]
    interval: 30s
    start_period: 30s

services:
  secrets:
    <<: *rocmon
    command: [make-secrets]
    volumes: ["secrets:/var/lib/rocmon-secrets"]

  database:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: rocmon
      POSTGRES_DB: rocmon
      POSTGRES_PASSWORD_FILE: /var/lib/rocmon-secrets/database
    volumes:
      - store:/var/lib/postgresql/data
      - secrets:/var/lib/rocmon-secrets:ro
    ports: ["127.0.0.1:${ROCMON_DATABASE_PORT:-5433}:5432"]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, which the server only opens once it has finished setting up.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, rocmon]
      interval: 3s
      retries: 20

  scheduler:
    <<: *service
    command: [rocmon, serve, --no-dashboard]

  dashboard:
    <<: *service
    command: [rocmon, serve, --no-scheduler, --host, 0.0.0.0]
    ports: ["127.0.0.1:${ROCMON_PORT:-8050}:8050"]

volumes:
  secrets:
  store:
