"""A capability for Pydantic AI.

memory = TurnkeepHistory(lambda deps: client.conversation(deps.user_id, deps.chat_id))
agent = Agent(model, deps_type=Caller, capabilities=[memory])
"""

import asyncio
import copy
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, SystemPromptPart

from turnkeep import Conversation, Turn
from turnkeep.integrations import _transcript as transcript
from turnkeep.integrations._pydantic_messages import to_messages, to_turns
from turnkeep.integrations._transcript import Budget

__all__ = ["TurnkeepHistory", "load_messages"]


def load_messages(conversation: Conversation, **budget: Unpack[Budget]) -> list[ModelMessage]:
    """The context as a `message_history`, which a run needs to resume deferred tool calls. It blocks."""
    return to_messages(transcript.append_and_read(transcript.checked(conversation), [], budget))


class TurnkeepHistory(AbstractCapability[Any]):
    """Stores a run's messages, and before each request makes the conversation's context its history.

    `conversation_for` gets the `deps` of each run, and says whose conversation it continues. List this
    capability after any that redacts the history, so that it stores what they leave.
    """

    def __init__(self, conversation_for: Callable[[Any], Conversation], **budget: Unpack[Budget]) -> None:
        self._conversation_for = conversation_for
        self._budget = budget
        # The ids of the stored turns that this run has met.
        self._stored: set[str] = set()

    @classmethod
    def get_serialization_name(cls) -> None:
        """An agent's spec cannot hold a function."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy.copy(self)
        own._stored = set()
        return own

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        return await asyncio.to_thread(self._step, ctx.deps, messages)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await asyncio.to_thread(self._finish, ctx.deps, result.all_messages())
        return result

    def _step(self, deps: Any, messages: list[ModelMessage]) -> list[ModelMessage]:
        conversation = transcript.checked(self._conversation_for(deps))
        prompt, messages = _split_system_prompt(messages)
        new = self._unstored(conversation, messages)
        turns = transcript.append_and_read(conversation, new, self._budget)
        history = to_messages(turns)
        if isinstance(request := messages[-1], ModelRequest):
            # The run's own request carries its instructions, which are not stored.
            parts = history.pop().parts if history and isinstance(history[-1], ModelRequest) else []
            history.append(replace(request, parts=parts))  # type: ignore[arg-type]
        self._stored.update(turn.id for turn in (*new, *turns, *to_turns(history[-1])))
        # After the first step the prompt ends with the conversation's own system turns, read again here.
        stored_prompt = {part.content for part in _split_system_prompt(history)[0]}
        prompt = [part for part in prompt if part.content not in stored_prompt]
        if isinstance(first := history[0], ModelRequest):
            return [replace(first, parts=[*prompt, *first.parts]), *history[1:]]
        return [ModelRequest(prompt), *history] if prompt else history

    def _finish(self, deps: Any, messages: list[ModelMessage]) -> None:
        conversation = transcript.checked(self._conversation_for(deps))
        transcript.append(conversation, self._unstored(conversation, _split_system_prompt(messages)[1]))

    def _unstored(self, conversation: Conversation, messages: list[ModelMessage]) -> list[Turn]:
        """What follows the last request. The messages before it are a context, which is never stored."""
        backwards: list[Turn] = []
        for message in reversed(messages):
            turns = to_turns(message)
            backwards += [turn for turn in reversed(turns) if turn.id not in self._stored]
            if any(turn.id in self._stored for turn in turns):
                break
        new = list({turn.id: turn for turn in reversed(backwards)}.values())
        return new if self._stored else transcript.past_known_history(conversation, new)


def _split_system_prompt(messages: list[ModelMessage]) -> tuple[list[Any], list[ModelMessage]]:
    """A run with no `message_history` opens with the agent's prompt, so storing it would pile up copies."""
    if not messages or not isinstance(first := messages[0], ModelRequest):
        return [], messages
    prompt = list(itertools.takewhile(lambda part: isinstance(part, SystemPromptPart), first.parts))
    return prompt, [replace(first, parts=first.parts[len(prompt) :]), *messages[1:]]
