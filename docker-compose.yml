# docker compose up -d --build          the API on 127.0.0.1:8000, one CPU worker, Postgres and Redis
# docker compose --profile gpu up -d    adds a worker on GPU 0
name: gerdq

x-gerdq: &gerdq
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    GERDQ_DATABASE_URL: postgresql://gerdq@postgres/gerdq
    PGPASSWORD: ${POSTGRES_PASSWORD:-gerdq}
    GERDQ_BROKER_URL: redis://redis:6379/0
    # Each of these is passed on from the shell or from .env, where it is set.
    GERDQ_API_KEYS:
    GERDQ_SCOPED_KEYS:
    GERDQ_ALLOWED_HOSTS:
    GERDQ_TEXT_ENCODERS:
    GERDQ_WEBHOOK_HOSTS:
    GERDQ_WEBHOOK_SECRET:
    GERDQ_THREADS:
    GERDQ_JOB_MEMORY_BYTES:
    GERDQ_MODEL_MEMORY_BYTES:
    GERDQ_UPLOAD_MEMORY_BYTES:
    GERDQ_CACHE_BYTES:
    GERDQ_LEASE_SECONDS:
    GERDQ_MAX_UPLOAD_BYTES:
    GERDQ_MAX_UPLOADS:
    GERDQ_MAX_UPLOAD_SECONDS:
    GERDQ_MAX_NODES:
    GERDQ_MAX_EDGES:
    GERDQ_MAX_FEATURES:
    GERDQ_MAX_CLASSES:
    GERDQ_MAX_QUEUED_JOBS:
    GERDQ_MAX_JOB_SECONDS:
    GERDQ_MAX_PREDICT_SECONDS:
    GERDQ_LOG_LEVEL:
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *gerdq
  command: [worker]
  healthcheck:
    # A worker has no port. It is of use while it can reach both servers.
    test:
      - CMD
      - python
      - -c
      - >-
        import os, psycopg, redis;
        psycopg.connect(os.environ['GERDQ_DATABASE_URL']).close();
        redis.from_url(os.environ['GERDQ_BROKER_URL']).ping()
    interval: 30s
    timeout: 20s

services:
  api:
    <<: *gerdq
    # Without GERDQ_API_KEYS it makes a key, which `docker compose logs api` shows.
    command: [serve, --host, 0.0.0.0, --make-key]
    ports: ["127.0.0.1:${GERDQ_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker: *worker

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: {TORCH_INDEX: ""}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gerdq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gerdq}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, gerdq]
      interval: 5s
      retries: 12

  # Redis holds only wake-ups, which the API sends again, so it needs no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

volumes:
  postgres:
