import json
import uuid

from agents import Agent, Runner, ToolOutputImage, ToolOutputText, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseReasoningItem

from tests.integrations.scripted import CITIES, IMAGE_BASE64, PROMPT, SIGNATURE, timetable
from turnkeep.integrations.openai_agents import TurnkeepSession

IMAGE_URL = f"data:image/png;base64,{IMAGE_BASE64}"


@function_tool
def trains(city: str, question: str):
    return [ToolOutputText(text=timetable(city, question)), ToolOutputImage(image_url=IMAGE_URL)]


class Scripted:
    def __init__(self, client, **budget):
        self.seen = []
        self.session = lambda user: TurnkeepSession(client.conversation(user, "chat"), **budget)
        self.model = ScriptedModel([ModelStep.respond(self._answer)] * 100)
        self.agent = Agent("trains", instructions=PROMPT, model=self.model, tools=[trains])

    def _answer(self, call):
        self.seen.append(call.input)
        content, tag = call.input[-1].get("content", ""), uuid.uuid4().hex
        question = content if isinstance(content, str) else content[0]["text"]
        if not question.startswith("look up"):
            return [assistant_message("Done.", item_id=f"msg_{tag}")]
        thought = ResponseReasoningItem(
            id=f"rs_{tag}", type="reasoning", summary=[], encrypted_content=SIGNATURE
        )
        arguments = {city: json.dumps({"city": city, "question": question}) for city in CITIES}
        return [thought, *(function_call("trains", arguments[city], call_id=city + tag) for city in CITIES)]

    async def say(self, user, text, image=False):
        files = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": IMAGE_URL}]
        asked = [{"role": "user", "content": files if image else text}]
        result = await Runner.run(self.agent, asked, session=self.session(user))
        return asked + [item.to_input_item() for item in result.new_items]

    def plain(self, messages):
        return list(messages)
