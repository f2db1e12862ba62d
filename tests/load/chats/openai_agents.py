"""The OpenAI Agents SDK's SQLAlchemySession, used directly, with a limit on the items read."""

import uuid

from agents.extensions.memory import SQLAlchemySession

from tests.load.chats import LAST_TURNS
from tests.load.chats.engine import pooled_engine


async def connect(url: str):
    engine = pooled_engine(url)

    async def start(history: list[str]):
        session = SQLAlchemySession(uuid.uuid4().hex, engine=engine, create_tables=True)
        await session.add_items(
            [{"role": "assistant" if at % 2 else "user", "content": text} for at, text in enumerate(history)]
        )

        async def step(question: str, reply: str) -> int:
            await session.add_items([{"role": "user", "content": question}])
            prompt = await session.get_items(limit=LAST_TURNS)
            await session.add_items([{"role": "assistant", "content": reply}])
            return len(prompt)

        return step

    return start
