"""What a server process needs to know, once flags, variables and the data folder have been read."""

from dataclasses import dataclass, field
from pathlib import Path

from turnkeep_server.cli.logs import LogLevel


@dataclass(frozen=True, kw_only=True)
class Settings:
    database_url: str = field(repr=False)
    master_key: bytes = field(repr=False)
    # Where a rotation adds its key, if the master key came from a file.
    master_key_file: Path | None = None
    listen: str = "127.0.0.1:50051"
    # Only a server's own workers may share its port.
    share_port: bool = False
    # A descriptor of the memory in which those workers count tenants' calls.
    shared_memory: int | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    metrics_listen: str | None = None
    log_level: LogLevel = LogLevel.info
    cache_mb: int = 256
    database_connections: int = 10
    max_calls: int = 2048
    queue_seconds: int = 2
    drain_seconds: float = 20.0
    summaries: bool = True
    summary_url: str | None = field(default=None, repr=False)
    summary_model: str | None = None
    summary_key: str | None = field(default=None, repr=False)
    summary_window: int = 8000
    # Without a URL, the model is a local one.
    embedding_url: str | None = field(default=None, repr=False)
    embedding_model: str | None = None
    embedding_key: str | None = field(default=None, repr=False)
    model_timeout_seconds: float = 120.0
    job_lease_seconds: float = 30.0
