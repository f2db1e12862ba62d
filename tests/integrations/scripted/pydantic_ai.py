from pydantic_ai import (
    Agent,
    BinaryImage,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)
from pydantic_ai.models.function import FunctionModel

from tests.integrations.scripted import CITIES, IMAGE, PROMPT, SIGNATURE, timetable
from turnkeep.integrations.pydantic_ai import TurnkeepHistory

PICTURE = BinaryImage(IMAGE, media_type="image/png")


def trains(city: str, question: str):
    return [timetable(city, question), PICTURE]


class Scripted:
    def __init__(self, client, others=(), **budget):
        self.seen, self.instructions = [], []
        # Each request takes one of these first: the parts of a reply, or an error to raise.
        self.script = []
        self.model = FunctionModel(self._answer, stream_function=self._stream)
        memory = TurnkeepHistory(lambda user: client.conversation(user, "chat"), **budget)
        self.agent = Agent(self.model, system_prompt=PROMPT, tools=[trains], capabilities=[*others, memory])

    def _answer(self, messages, info):
        self.seen.append(messages)
        self.instructions.append(info.instructions)
        if self.script and (step := self.script.pop(0)):
            if isinstance(step, Exception):
                raise step
            return ModelResponse(step)
        content = messages[-1].parts[-1].content
        question = content if isinstance(content, str) else content[0]
        if not question.startswith("look up"):
            return ModelResponse([TextPart("Done.")])
        thought = ThinkingPart("Two cities.", signature=SIGNATURE, provider_name="function")
        calls = [ToolCallPart("trains", {"city": city, "question": question}) for city in CITIES]
        return ModelResponse([thought, *calls])

    async def _stream(self, messages, info):
        self.seen.append(messages)
        for piece in ("Do", "ne."):
            yield piece

    async def say(self, user, text, image=False):
        return (await self.agent.run([text, PICTURE] if image else text, deps=user)).new_messages()

    def plain(self, messages):
        parts = [part for message in messages for part in message.parts]
        return [
            repr(vars(part) | {"timestamp": str(getattr(part, "timestamp", ""))})
            for part in parts
            if getattr(part, "content", "") != PROMPT
        ]
