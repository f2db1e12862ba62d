"""Google ADK's DatabaseSessionService, used directly, with a limit on the events read."""

import itertools

from google.adk.events import Event
from google.adk.sessions import DatabaseSessionService
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai.types import Content, Part

from tests.load.chats import LAST_TURNS
from tests.load.chats.engine import pooled_engine

_RECENT = GetSessionConfig(num_recent_events=LAST_TURNS - 1)


def _event(author: str, text: str) -> Event:
    return Event(author=author, content=Content(role=author, parts=[Part(text=text)]))


async def connect(url: str):
    service = DatabaseSessionService(db_engine=pooled_engine(url))
    users = itertools.count()

    async def start(history: list[str]):
        owner = {"app_name": "chat", "user_id": f"user-{next(users)}"}
        created = await service.create_session(**owner)
        for at, text in enumerate(history):
            await service.append_event(created, _event("model" if at % 2 else "user", text))
        session_id = created.id

        async def step(question: str, reply: str) -> int:
            # An append needs the session, and adds the event to it, so the read comes first.
            session = await service.get_session(**owner, session_id=session_id, config=_RECENT)
            await service.append_event(session, _event("user", question))
            messages = len(session.events)
            await service.append_event(session, _event("model", reply))
            return messages

        return step

    return start
