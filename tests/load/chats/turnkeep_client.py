"""Turnkeep's two clients with their defaults, at two calls a step. The key comes from the environment."""

import uuid

from tests.load.chats import BUDGET
from turnkeep import AsyncClient, Client
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_USER, Part, Turn

_APPEND_LIMIT = 1000


def _stored(address: str, history: list[str]) -> tuple[str, str]:
    owner = uuid.uuid4().hex, "chat"
    turns = [
        Turn(role=ROLE_ASSISTANT if at % 2 else ROLE_USER, parts=[Part(text=text)])
        for at, text in enumerate(history)
    ]
    with Client(address) as client:
        for start in range(0, len(turns), _APPEND_LIMIT):
            client.conversation(*owner).append(turns[start : start + _APPEND_LIMIT])
    return owner


async def connect_sync(address: str):
    client = Client(address)

    async def start(history: list[str]):
        chat = client.conversation(*_stored(address, history))

        def step(question: str, reply: str) -> int:
            prompt = chat.append_and_get_context(question, token_budget=BUDGET).turns
            chat.append(reply, role="assistant")
            return len(prompt)

        return step

    return start


async def connect_async(address: str):
    client = AsyncClient(address)

    async def start(history: list[str]):
        chat = client.conversation(*_stored(address, history))

        async def step(question: str, reply: str) -> int:
            prompt = (await chat.append_and_get_context(question, token_budget=BUDGET)).turns
            await chat.append(reply, role="assistant")
            return len(prompt)

        return step

    return start
