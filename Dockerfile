FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY client client
COPY server server
RUN python -m venv /opt/turnkeep \
    && /opt/turnkeep/bin/pip install --no-cache-dir .

FROM python:3.13-slim-trixie
# PostgreSQL's programs, for the private cluster. The package's own cluster is not wanted.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-common \
    && echo 'create_main_cluster = false' >> /etc/postgresql-common/createcluster.conf \
    && apt-get install -y --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home turnkeep \
    && install -d -o turnkeep -g turnkeep -m 0700 /data
COPY --from=build /opt/turnkeep /opt/turnkeep

# The default data folder becomes /data/turnkeep. TURNKEEP_DATA_DIR would clash with TURNKEEP_DATABASE_URL.
# On this address, `serve` needs TLS or --allow-plaintext: the image cannot know where its port is published.
ENV PATH=/opt/turnkeep/bin:$PATH \
    XDG_DATA_HOME=/data \
    TURNKEEP_LISTEN=0.0.0.0:50051
USER 10001
VOLUME /data
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["turnkeep", "health"]
ENTRYPOINT ["turnkeep"]
CMD ["serve"]
