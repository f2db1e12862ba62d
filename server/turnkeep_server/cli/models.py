"""Chooses the summariser and the embedder that the settings ask for."""

from turnkeep_server.cli.settings import Settings
from turnkeep_server.errors import StartupError
from turnkeep_server.jobs.embedders import Embedder, EndpointEmbedder, LocalEmbedder
from turnkeep_server.jobs.summarisers import EndpointSummariser, ExtractiveSummariser, Summariser


def summariser_of(settings: Settings) -> Summariser | None:
    url, model = settings.summary_url, settings.summary_model
    if bool(url) != bool(model):
        raise StartupError("--summary-url and --summary-model go together; set both or neither")
    if not settings.summaries:
        return None
    if url and model:
        return EndpointSummariser(
            url, model, settings.summary_key, settings.summary_window, settings.model_timeout_seconds
        )
    return ExtractiveSummariser()


def embedder_of(settings: Settings) -> Embedder | None:
    url, model = settings.embedding_url, settings.embedding_model
    if not model:
        if url:
            raise StartupError("--embedding-url needs --embedding-model")
        return None
    if url:
        return EndpointEmbedder(url, model, settings.embedding_key, settings.model_timeout_seconds)
    return LocalEmbedder(model)
