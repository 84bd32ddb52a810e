# Choose a database password once, then start:
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env)
#   docker compose up --build
name: vitrify

services:
  vitrify:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      VITRIFY_DATABASE_URL: postgresql+psycopg://vitrify@postgres/vitrify
      # Kept out of the URL, where some characters would need escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      # Passed on only when set. Without a key, the first start writes one into /data.
      VITRIFY_ADMIN_KEY:
      VITRIFY_WORKERS:
    ports:
      - 127.0.0.1:${VITRIFY_PUBLISHED_PORT:-8000}:8000
    volumes:
      - vitrify-data:/data
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: vitrify
      POSTGRES_DB: vitrify
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a passing server on the Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vitrify]
      interval: 5s
      timeout: 3s
      retries: 12

volumes:
  vitrify-data:
  postgres-data:
