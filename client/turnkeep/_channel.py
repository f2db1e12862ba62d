"""Which server to call, with which key, over what kind of channel."""

import json
import os
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import grpc
import platformdirs

from turnkeep.errors import ConfigurationError

LOCAL_ADDRESS = "127.0.0.1:50051"
MAX_REQUEST_BYTES = 32 * 2**20

SERVICE_CONFIG = (resources.files("turnkeep") / "service_config.json").read_text()
RETRIED_METHODS = frozenset(
    name["method"] for config in json.loads(SERVICE_CONFIG)["methodConfig"] for name in config["name"]
)

_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\]):\d+")
_OPTIONS = {
    "grpc.service_config": SERVICE_CONFIG,
    # By default gRPC stops retrying a request that is larger than 256 KiB.
    "grpc.per_rpc_retry_buffer_size": 2 * MAX_REQUEST_BYTES,
    "grpc.max_receive_message_length": -1,
    # By default the pause between attempts to reconnect grows to two minutes.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    # In spite of its name, this is how long one attempt to connect may take.
    "grpc.min_reconnect_backoff_ms": 5000,
    # Without pings, a watch would wait for ever on a server that has vanished.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
    # A connection reaches one worker, so clients that shared one could not spread their load.
    "grpc.use_local_subchannel_pool": 1,
}


@dataclass(frozen=True, kw_only=True)
class TLS:
    """Paths of PEM files. Without `ca`, public authorities are trusted. `cert` and `key` make it mutual."""

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if bool(self.cert) != bool(self.key):
            raise ConfigurationError("mutual TLS needs both `cert` and `key`")
        try:
            pems = [Path(path).read_bytes() if path else None for path in (self.ca, self.key, self.cert)]
        except OSError as error:
            raise ConfigurationError(f"cannot read {error.filename}: {error.strerror}") from None
        return grpc.ssl_channel_credentials(*pems)


class Endpoint:
    """A client's arguments, completed from the environment and checked."""

    def __init__(self, address: str | None, api_key: str | None, tls: TLS | bool) -> None:
        self.address = address or os.environ.get("TURNKEEP_ADDRESS") or LOCAL_ADDRESS
        if self.address.startswith(("http://", "https://")):
            raise ConfigurationError("the address must be HOST:PORT, not a URL. For TLS, pass tls=True.")
        local = _LOOPBACK.fullmatch(self.address) is not None
        if api_key is None:
            api_key = os.environ.get("TURNKEEP_API_KEY") or (_local_key() if local else "")
        api_key = api_key.strip()
        # gRPC would refuse other characters with an error that quotes the key.
        if not re.fullmatch(r"[!-~]+", api_key):
            raise ConfigurationError(
                f"no valid API key for {self.address}. Pass api_key or set TURNKEEP_API_KEY; "
                "`turnkeep keys create` makes one."
            )
        self.metadata = (("authorization", f"Bearer {api_key}"),)
        self._credentials = (TLS() if tls is True else tls).credentials() if tls else None
        # gRPC sends even loopback calls, and so the local key, through the host in `http_proxy`.
        self._options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not local))]

    def sync_channel(self) -> grpc.Channel:
        if self._credentials:
            return grpc.secure_channel(self.address, self._credentials, self._options)
        return grpc.insecure_channel(self.address, self._options)

    def async_channel(self) -> grpc.aio.Channel:
        if self._credentials:
            return grpc.aio.secure_channel(self.address, self._credentials, self._options)
        return grpc.aio.insecure_channel(self.address, self._options)


def _local_key() -> str:
    folder = os.environ.get("TURNKEEP_DATA_DIR") or platformdirs.user_data_path("turnkeep")
    path = Path(folder).expanduser() / "api.key"
    try:
        return path.read_text()
    except OSError as error:
        raise ConfigurationError(
            f"no API key: cannot read {path} ({error.strerror}). "
            "Run `turnkeep serve`, which writes it, or set TURNKEEP_API_KEY."
        ) from None
