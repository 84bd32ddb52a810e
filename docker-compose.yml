# Choose the passwords once, then start. docs/runbook.md has the rest.
#   (umask 077; printf 'POSTGRES_PASSWORD=%s\nGRAFANA_PASSWORD=%s\n' \
#       "$(openssl rand -hex 24)" "$(openssl rand -hex 24)" >> .env)
#   docker compose up --build

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # it rotates, so logs cannot fill the disk

x-database: &database
  VITRIFY_DATABASE_URL: postgresql://vitrify@postgres/${VITRIFY_DATABASE_NAME:-vitrify}
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}

x-dask: &dask
  <<: *confined
  build: .
  profiles: [dask]
  networks: [dask]
  entrypoint: [tini, --, dask]
  environment: {OPENBLAS_NUM_THREADS: "1", OMP_NUM_THREADS: "1"}
  healthcheck: {disable: true}

services:
  vitrify:
    <<: *confined
    build: .
    depends_on:
      migrate: {condition: service_completed_successfully}
    environment:
      <<: *database
      # Passed on only when set. Without a key, the first start writes one into /data.
      VITRIFY_ADMIN_KEY:
      VITRIFY_WORKERS:
      VITRIFY_QUEUE_LIMIT:
      VITRIFY_TIME_LIMIT_S:
      VITRIFY_JOB_LIMIT:
      VITRIFY_STARTER_PLANT:
      VITRIFY_DASK_SCHEDULER:
    networks: [default, database, dask]
    ports: ["127.0.0.1:${VITRIFY_PUBLISHED_PORT:-8000}:8000"]
    volumes: ["vitrify-data:/data"]
    stop_grace_period: 60s

  migrate:
    <<: *confined
    build: .
    restart: "no"
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
    environment: *database
    networks: [database]
    healthcheck: {disable: true}

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: vitrify
      POSTGRES_DB: vitrify
      POSTGRES_PASSWORD: *password
    networks: [database]
    volumes: ["postgres-data:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the first start runs a passing server on the Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vitrify]
      interval: 5s
      timeout: 3s
      retries: 12

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus-data:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro", "grafana-data:/var/lib/grafana"]

  dask-scheduler:
    <<: *dask
    command: [scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    command: [worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard]

networks:
  database: {internal: true}
  # Whoever reaches a Dask scheduler can run code on its workers and clients.
  dask: {internal: true}

volumes:
  vitrify-data:
  postgres-data:
  prometheus-data:
  grafana-data:
