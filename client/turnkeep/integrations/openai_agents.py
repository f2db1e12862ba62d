"""A session for the OpenAI Agents SDK.

await Runner.run(agent, "Hello", session=TurnkeepSession(client.conversation("ana", "trip")))
"""

import asyncio
import itertools
import json
import threading
from contextlib import suppress
from typing import Any, Unpack

from agents import SessionSettings, TResponseInputItem
from agents.memory import Session

from turnkeep import Aborted, Conversation, FailedPrecondition, NotFound, Turn, make_turns, text_of
from turnkeep.integrations._transcript import Budget, append, checked, newest_turns
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_RESPONSES, Role

_LARGEST_PAGE = 1000


class TurnkeepSession(Session):
    """Keeps each of a run's items as one turn of `conversation`, in the JSON of OpenAI Responses.

    With no `budget` option, reads return exactly what was added. With any, such as `token_budget=4000`, the
    history for a run is a context: trimmed, repaired, and with the summary, pins and facts.
    """

    def __init__(
        self,
        conversation: Conversation,
        *,
        session_settings: SessionSettings | None = None,
        **budget: Unpack[Budget],
    ) -> None:
        self._conversation = checked(conversation)
        self._budget = budget
        self._popping = threading.Lock()
        # The SDK resumes a paused run only in the session that has this id, so it names the user too.
        self.session_id = json.dumps([conversation.user_id, conversation.conversation_id])
        self.session_settings = session_settings

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """With a limit, always the newest items as stored: that is how the SDK checks its own writes."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        if limit is None and self._budget:
            return await asyncio.to_thread(self._context)
        return await asyncio.to_thread(self._newest, limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await asyncio.to_thread(append, self._conversation, make_turns(items, format="openai_responses"))

    async def pop_item(self) -> TResponseInputItem | None:
        """Erases the newest item, and returns it."""
        return await asyncio.to_thread(self._pop)

    async def clear_session(self) -> None:
        """Forgets the conversation."""
        await asyncio.to_thread(self._conversation.forget)

    def _context(self) -> list[TResponseInputItem]:
        try:
            context = self._conversation.get_context(format="openai_responses", **self._budget)
        except NotFound:
            return []
        return list(context.request["input"])

    def _newest(self, limit: int | None) -> list[TResponseInputItem]:
        turns = newest_turns(self._conversation, min(limit or _LARGEST_PAGE, _LARGEST_PAGE))
        return [_item(turn) for turn in itertools.islice(turns, limit and max(limit, 0))][::-1]

    def _pop(self) -> TResponseInputItem | None:
        with self._popping:
            turn = next(newest_turns(self._conversation, 1), None)
            if turn is None:
                return None
            item: TResponseInputItem = _item(turn)
            self._conversation.delete_turn(turn.seq)
            # Only so that later reads need not step over the tombstone.
            with suppress(Aborted):
                self._conversation.set_head(turn.parent_seq, expected_head_seq=turn.seq)
            return item


def _item(turn: Turn) -> Any:
    if turn.native.format == FORMAT_OPENAI_RESPONSES:
        return json.loads(turn.native.json)
    if all(part.HasField("text") for part in turn.parts):
        return {"role": Role.Name(turn.role).removeprefix("ROLE_").lower(), "content": text_of(turn)}
    raise FailedPrecondition(
        f"turn {turn.seq} holds more than text and is not an OpenAI Responses item. "
        "Give the session a token_budget, and the server converts it."
    )
