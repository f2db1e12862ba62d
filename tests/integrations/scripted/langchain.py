import uuid
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

from tests.integrations.scripted import CITIES, IMAGE_BASE64, PROMPT, SIGNATURE, timetable
from turnkeep.integrations.langchain import TurnkeepMiddleware

IMAGE_BLOCK = {"type": "image", "base64": IMAGE_BASE64, "mime_type": "image/png"}


@tool
def trains(city: str, question: str):
    """The timetable."""
    return [{"type": "text", "text": timetable(city, question)}, IMAGE_BLOCK]


class Model(BaseChatModel):
    answer: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=self.answer(messages))])


class Scripted:
    def __init__(self, client, others=(), checkpointer=None, **budget):
        self.seen = []
        # Each request takes one of these first: a reply to give, or an error to raise.
        self.script = []
        self.model = Model(answer=self._answer)
        memory = TurnkeepMiddleware(lambda user: client.conversation(user, "chat"), **budget)
        self.agent = create_agent(
            self.model,
            [trains],
            system_prompt=PROMPT,
            middleware=[memory, *others],
            checkpointer=checkpointer,
        )

    def _answer(self, messages):
        self.seen.append(messages)
        if self.script and (step := self.script.pop(0)):
            if isinstance(step, Exception):
                raise step
            return step
        question = messages[-1].text
        if not question.startswith("look up"):
            return AIMessage("Done.")
        return AIMessage(
            [{"type": "thinking", "thinking": "Two cities.", "signature": SIGNATURE}],
            additional_kwargs={"thought_signature": b"\xff\x00"},
            response_metadata={"model_provider": "anthropic", "model_name": "scripted"},
            tool_calls=[
                {"name": "trains", "args": {"city": city, "question": question}, "id": uuid.uuid4().hex}
                for city in CITIES
            ],
        )

    async def say(self, user, text, image=False):
        asked = HumanMessage([{"type": "text", "text": text}, IMAGE_BLOCK] if image else text)
        return (await self.agent.ainvoke({"messages": [asked]}, context=user))["messages"]

    def plain(self, messages):
        return [repr(message.model_dump()) for message in messages if message.content != PROMPT]
