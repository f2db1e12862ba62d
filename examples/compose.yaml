# Turnkeep with a PostgreSQL of its own. Make the two secrets once and keep the file:
#
#   cd examples
#   (umask 077; set -C; echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)
#   TURNKEEP_MASTER_KEY=$(openssl rand -base64 32)" > .env)
#   docker compose up --build --wait
#   docker compose exec turnkeep turnkeep keys create --tenant default
name: turnkeep

services:
  turnkeep:
    build: ..
    environment:
      TURNKEEP_DATABASE_URL: postgresql://turnkeep:${POSTGRES_PASSWORD:?see the top of compose.yaml}@postgres/turnkeep
      TURNKEEP_MASTER_KEY: ${TURNKEEP_MASTER_KEY:?see the top of compose.yaml}
      TURNKEEP_ALLOW_PLAINTEXT: "true"
    ports:
      # Calls are not encrypted in transit, so the port is open to this machine only.
      - 127.0.0.1:50051:50051
    depends_on:
      postgres:
        condition: service_healthy
    # Longer than the drain's 20 seconds.
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: turnkeep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, turnkeep]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
