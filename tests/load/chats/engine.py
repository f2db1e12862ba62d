"""The connection pool of the libraries that are built on SQLAlchemy."""

import asyncpg
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from tests.load.chats import CHATS_AT_ONCE


def pooled_engine(url: str) -> AsyncEngine:
    # SQLAlchemy would take the socket's folder in this URL for a host name.
    return create_async_engine(
        "postgresql+asyncpg://", async_creator=lambda: asyncpg.connect(url), pool_size=CHATS_AT_ONCE
    )
