import os

import pytest

# Child processes inherit these, so no framework reports to its maker from any of them.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    DO_NOT_TRACK="1",
)


@pytest.fixture
def chat(client):
    """The conversation that the scripted agents keep for the user `ana`."""
    return client.conversation("ana", "chat")
