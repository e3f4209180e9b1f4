# SEED_URLS=https://example.com/ docker compose up --scale worker=3
# docs/deployment.md explains the variables.
name: crawlyard

x-settings: &settings
  CRAWLYARD_DATABASE_URL: postgresql://crawlyard@/crawlyard?host=/var/run/postgresql
  CRAWLYARD_REDIS_URL: redis://redis:6379/0
  # If either variable is empty, the file that the service `setup` has generated is used.
  CRAWLYARD_PASSWORD: "${CRAWLYARD_PASSWORD:-}"
  CRAWLYARD_PASSWORD_FILE: /secrets/password
  CRAWLYARD_SECRET_KEY: "${CRAWLYARD_SECRET_KEY:-}"
  CRAWLYARD_SECRET_KEY_FILE: /secrets/secret_key
  CRAWLYARD_ALLOW_PRIVATE: "${CRAWLYARD_ALLOW_PRIVATE:-0}"
  CRAWLYARD_FLOWER_URL: http://127.0.0.1:5555/

x-crawlyard: &crawlyard
  build: { context: ., target: crawlyard }
  init: true
  environment: *settings
  volumes: [socket:/var/run/postgresql, secrets:/secrets:ro]
  depends_on:
    redis: { condition: service_healthy }
    migrate: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, shared_buffers=256MB, -c, max_wal_size=2GB, -c, max_connections=200]
    environment:
      POSTGRES_USER: crawlyard
      # The image needs a password to create the database. This one is random, and `setup` replaces it.
      POSTGRES_PASSWORD_FILE: /proc/sys/kernel/random/uuid
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: [postgres:/var/lib/postgresql/data, socket:/var/run/postgresql]
    shm_size: 512mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crawlyard]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  setup:
    image: postgres:17
    entrypoint: [sh, /compose-setup.sh, /secrets]
    environment:
      PGUSER: crawlyard
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:-}"
    volumes: [socket:/var/run/postgresql, secrets:/secrets, ./deploy/compose-setup.sh:/compose-setup.sh:ro]
    depends_on:
      postgres: { condition: service_healthy }

  migrate:
    <<: *crawlyard
    command: [migrate]
    depends_on:
      setup: { condition: service_completed_successfully }

  worker:
    <<: *crawlyard
    command: [worker, --concurrency, "${CONCURRENCY:-256}"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck: &worker-is-alive
      test: [CMD, crawlyard, doctor, --this-host]
      interval: 30s
      start_period: 30s

  renderer:
    <<: *crawlyard
    profiles: [render]
    build: { context: ., target: render }
    command: [worker, --queues, render]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck: *worker-is-alive

  dashboard:
    <<: *crawlyard
    command: [dashboard, --host, 0.0.0.0, --port, "8400"]
    ports: ["127.0.0.1:8400:8400"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8400/readyz')"]
      interval: 30s

  flower:
    <<: *crawlyard
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 30s

  seeder:
    <<: *crawlyard
    command:
      - crawl
      - --url=${SEED_URLS:-}
      - --depth=${MAX_DEPTH:-none}
      - --delay=${RATE_LIMIT_SECONDS:-0.25}
      - --output=/data/pages.jsonl
    user: ${SEEDER_USER:-1000:1000}
    volumes: [socket:/var/run/postgresql, secrets:/secrets:ro, ./data:/data]

volumes:
  postgres:
  secrets:
  socket:
