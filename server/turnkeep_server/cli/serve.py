"""`turnkeep serve`."""

import math
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from turnkeep_server.cli import addresses, key_files
from turnkeep_server.cli.logs import LogLevel, start_logging
from turnkeep_server.cli.settings import Settings
from turnkeep_server.cli.storage import DatabaseUrl, DataDir, data_folder, reachable_database
from turnkeep_server.errors import StartupError

_FIRST_CALL = """\
from turnkeep import Client
chat = Client().conversation("ana", "hello")
chat.append("Hello, Turnkeep!")
print(chat.get_context())"""


def serve(
    listen: Annotated[
        str,
        typer.Option(
            envvar="TURNKEEP_LISTEN", metavar="HOST:PORT", help="Where to listen. Port 0 picks a free one."
        ),
    ] = Settings.listen,
    tls_cert: Annotated[
        Path | None,
        typer.Option(
            envvar="TURNKEEP_TLS_CERT", metavar="FILE", help="The server's certificate chain, as PEM."
        ),
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(envvar="TURNKEEP_TLS_KEY", metavar="FILE", help="Its private key, as PEM.")
    ] = None,
    tls_client_ca: Annotated[
        Path | None,
        typer.Option(
            envvar="TURNKEEP_TLS_CLIENT_CA",
            metavar="FILE",
            help="Admit only clients with a certificate from these authorities.",
        ),
    ] = None,
    allow_plaintext: Annotated[
        bool,
        typer.Option(
            "--allow-plaintext", envvar="TURNKEEP_ALLOW_PLAINTEXT", help="Listen beyond loopback without TLS."
        ),
    ] = False,
    metrics_listen: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_METRICS_LISTEN", metavar="HOST:PORT", help="Where to serve Prometheus metrics."
        ),
    ] = None,
    log_level: Annotated[
        LogLevel,
        typer.Option(envvar="TURNKEEP_LOG_LEVEL", case_sensitive=False, help="debug logs every call."),
    ] = Settings.log_level,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    workers: Annotated[
        int,
        typer.Option(
            envvar="TURNKEEP_WORKERS", min=1, max=256, help="Processes on the port. Each uses one core."
        ),
    ] = 1,
    cache_mb: Annotated[
        int, typer.Option(envvar="TURNKEEP_CACHE_MB", min=0, help="Each worker's cache of recent turns.")
    ] = Settings.cache_mb,
    database_connections: Annotated[
        int,
        typer.Option(
            envvar="TURNKEEP_DATABASE_CONNECTIONS", min=2, help="Each worker's pool of connections."
        ),
    ] = Settings.database_connections,
    max_calls: Annotated[
        int,
        typer.Option(
            envvar="TURNKEEP_MAX_CALLS",
            min=1,
            max=1_000_000,
            help="Calls that a worker takes at once. Any more get RESOURCE_EXHAUSTED.",
        ),
    ] = Settings.max_calls,
    queue_seconds: Annotated[
        int,
        typer.Option(
            envvar="TURNKEEP_QUEUE_SECONDS",
            min=1,
            max=3600,
            help="How long a call may wait for a busy worker before it is dropped.",
        ),
    ] = Settings.queue_seconds,
    drain_seconds: Annotated[
        float,
        typer.Option(
            envvar="TURNKEEP_DRAIN_SECONDS",
            min=0,
            max=3600,
            help="How long calls in flight may go on after SIGTERM or Ctrl-C.",
        ),
    ] = Settings.drain_seconds,
    summaries: Annotated[
        bool,
        typer.Option(
            envvar="TURNKEEP_SUMMARIES", help="Summarise what leaves the window, in the background."
        ),
    ] = Settings.summaries,
    summary_url: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_SUMMARY_URL",
            metavar="URL",
            help="An OpenAI-compatible API to write summaries. Text is sent to it.",
        ),
    ] = Settings.summary_url,
    summary_model: Annotated[
        str | None,
        typer.Option(envvar="TURNKEEP_SUMMARY_MODEL", metavar="NAME", help="The model at --summary-url."),
    ] = Settings.summary_model,
    summary_key: Annotated[
        str | None,
        typer.Option(envvar="TURNKEEP_SUMMARY_KEY", metavar="KEY", help="Its API key. Prefer the variable."),
    ] = Settings.summary_key,
    summary_window: Annotated[
        int, typer.Option(envvar="TURNKEEP_SUMMARY_WINDOW", help="Its context length in tokens.")
    ] = Settings.summary_window,
    embedding_url: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_EMBEDDING_URL",
            metavar="URL",
            help="An OpenAI-compatible API for embeddings. Text is sent to it.",
        ),
    ] = Settings.embedding_url,
    embedding_model: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_EMBEDDING_MODEL",
            metavar="NAME",
            help="The model there, or else an ONNX model's hub name or folder.",
        ),
    ] = Settings.embedding_model,
    embedding_key: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_EMBEDDING_KEY", metavar="KEY", help="Its API key. Prefer the variable."
        ),
    ] = Settings.embedding_key,
    model_timeout_seconds: Annotated[
        float,
        typer.Option(
            envvar="TURNKEEP_MODEL_TIMEOUT_SECONDS",
            min=0.1,
            max=3600,
            help="How long a job waits for a model.",
        ),
    ] = Settings.model_timeout_seconds,
    job_lease_seconds: Annotated[
        float,
        typer.Option(
            envvar="TURNKEEP_JOB_LEASE_SECONDS",
            min=1,
            max=3600,
            help="How soon a dead server's job is taken over.",
        ),
    ] = Settings.job_lease_seconds,
) -> None:
    """Run the server.

    With --database-url, set TURNKEEP_MASTER_KEY to 32 random bytes in base64, and keep them: stored text
    cannot be read without them.
    """
    import uvloop

    from turnkeep_server.cli import certificates, lifetime, metrics, supervisor

    start_logging(log_level)
    lifetime.exit_on_signals()
    supervised = workers > 1
    if supervised and sys.platform != "linux":
        raise StartupError("--workers needs Linux: only there are a port's connections spread over processes")
    if math.isnan(drain_seconds):
        raise typer.BadParameter("it must be a number", param_hint="--drain-seconds")
    tls = certificates.server_credentials(tls_cert, tls_key, tls_client_ca)
    if not (tls or allow_plaintext or addresses.is_loopback(listen)):
        raise StartupError(
            f"on {listen}, keys and text would cross the network unencrypted. "
            "Set --tls-cert and --tls-key, or --allow-plaintext if something else protects them"
        )
    folder = data_folder(data_dir, database_url)

    def announce(address: str) -> None:
        # The sample call could not know which authority to trust.
        rest = " with TLS" if tls else f"\n\n{_invitation(address, folder)}\n"
        print(f"listening on {address}{rest}", flush=True)

    with ExitStack() as stack:
        if supervised:
            listen = stack.enter_context(addresses.claimed(listen, for_workers=True))
        else:
            # One process binds the port for itself, and not every system lets it do so beside a claim.
            with addresses.claimed(listen):
                pass
        totals = stack.enter_context(metrics.exported(metrics_listen)) if metrics_listen else None
        settings = Settings(
            master_key=key_files.master_key(folder),
            master_key_file=key_files.master_key_file(folder),
            database_url=stack.enter_context(reachable_database(data_dir, database_url)),
            listen=listen,
            share_port=supervised,
            tls_cert=tls_cert,
            tls_key=tls_key,
            tls_client_ca=tls_client_ca,
            metrics_listen=metrics_listen,
            log_level=log_level,
            cache_mb=cache_mb,
            database_connections=database_connections,
            max_calls=max_calls,
            queue_seconds=queue_seconds,
            drain_seconds=drain_seconds,
            summaries=summaries,
            summary_url=summary_url,
            summary_model=summary_model,
            summary_key=summary_key,
            summary_window=summary_window,
            embedding_url=embedding_url,
            embedding_model=embedding_model,
            embedding_key=embedding_key,
            model_timeout_seconds=model_timeout_seconds,
            job_lease_seconds=job_lease_seconds,
        )
        if folder:
            uvloop.run(key_files.ensure_api_key(folder, settings.database_url))
        if supervised:
            uvloop.run(supervisor.supervise(settings, workers, announce, totals))
        else:
            uvloop.run(lifetime.serve_until_stopped(settings, announce, totals.publish if totals else None))


def _invitation(address: str, folder: Path | None) -> str:
    """A first call to paste into a shell. It fetches its key and never shows it."""
    python = shlex.quote(sys.executable)
    if folder:
        heading = "Try it from another terminal:"
        key = f"cat {shlex.quote(str(key_files.api_key_path(folder)))}"
    else:
        heading = "Try it from another terminal, with TURNKEEP_DATABASE_URL set:"
        key = f"{python} -m turnkeep_server keys create --tenant default"
    variables = f'TURNKEEP_ADDRESS={shlex.quote(addresses.dialable(address))} TURNKEEP_API_KEY="$({key})"'
    return f"{heading}\n\n{variables} \\\n{python} -c '\n{_FIRST_CALL}'"
