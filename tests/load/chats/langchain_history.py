"""langchain-postgres's chat history, on a connection for each chat, trimmed by estimated tokens."""

import uuid

import psycopg
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_postgres import PostgresChatMessageHistory

from tests.load.chats import BUDGET

_TABLE = "history"


def as_messages(history: list[str]) -> list[BaseMessage]:
    return [(AIMessage if at % 2 else HumanMessage)(text) for at, text in enumerate(history)]


def trim(messages: list[BaseMessage]) -> list[BaseMessage]:
    return trim_messages(
        messages, max_tokens=BUDGET, token_counter=count_tokens_approximately, start_on="human"
    )


def _stored(url: str, history: list[str]) -> str:
    session_id = str(uuid.uuid4())
    with psycopg.connect(url) as connection:
        PostgresChatMessageHistory.create_tables(connection, _TABLE)
        chat = PostgresChatMessageHistory(_TABLE, session_id, sync_connection=connection)
        chat.add_messages(as_messages(history))
    return session_id


async def connect_sync(url: str):
    async def start(history: list[str]):
        session_id = _stored(url, history)
        connection = psycopg.connect(url, autocommit=True)
        chat = PostgresChatMessageHistory(_TABLE, session_id, sync_connection=connection)

        def step(question: str, reply: str) -> int:
            chat.add_messages([HumanMessage(question)])
            prompt = trim(chat.get_messages())
            chat.add_messages([AIMessage(reply)])
            return len(prompt)

        return step

    return start


async def connect_async(url: str):
    async def start(history: list[str]):
        session_id = _stored(url, history)
        connection = await psycopg.AsyncConnection.connect(url, autocommit=True)
        chat = PostgresChatMessageHistory(_TABLE, session_id, async_connection=connection)

        async def step(question: str, reply: str) -> int:
            await chat.aadd_messages([HumanMessage(question)])
            prompt = trim(await chat.aget_messages())
            await chat.aadd_messages([AIMessage(reply)])
            return len(prompt)

        return step

    return start
