"""LoCoMo's conversations as turns, with the questions that its authors labelled."""

import datetime
import itertools
import json
import re
from dataclasses import dataclass

from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_USER, Turn

# These questions have no answer in the conversation.
_ADVERSARIAL = 5
_SHORT_ANSWER_WORDS = 4


@dataclass
class Question:
    text: str
    answer: str
    evidence: list  # Of turns.


@dataclass
class Conversation:
    turns: list
    questions: list

    def short_answers(self, turns):
        """The answers of a few words that `turns` state literally."""
        answers = [each.answer for each in self.questions if len(each.answer.split()) <= _SHORT_ANSWER_WORDS]
        return stated(answers, turns_text(turns))


def conversations(data):
    """Questions whose evidence names no turn are left out."""
    return [_read(sample) for sample in json.loads((data / "locomo" / "conversations.json").read_bytes())]


def turns_text(turns):
    return "\n".join(part.text for turn in turns for part in turn.parts)


def stated(answers, text):
    """The answers that `text` holds as whole words, in any case."""
    words = _words(text)
    return [answer for answer in answers if _words(answer) in words]


def newest(turns, tokens, cost):
    """As many of the last turns as `tokens` pays for."""
    fitting = sum(total <= tokens for total in itertools.accumulate(map(cost, reversed(turns))))
    return turns[len(turns) - fitting :]


def _words(text):
    return " {} ".format(" ".join(re.findall(r"\w+", text.lower())))


def _read(sample):
    chat, turns = sample["conversation"], {}
    sessions = sorted(int(name[8:]) for name in chat if re.fullmatch(r"session_\d+", name))
    for session in sessions:
        when = datetime.datetime.strptime(chat[f"session_{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for said in chat[f"session_{session}"]:
            turns[said["dia_id"]] = Turn(
                id=said["dia_id"],
                seq=len(turns) + 1,
                role=ROLE_USER if said["speaker"] == chat["speaker_a"] else ROLE_ASSISTANT,
                name=said["speaker"],
                parts=[{"text": f"{said['text']} {said.get('blip_caption', '')}".strip()}],
                created_at=when.replace(tzinfo=datetime.UTC),
            )
    questions = [
        Question(each["question"], str(each["answer"]), [turns[name] for name in each["evidence"]])
        for each in sample["qa"]
        if each["category"] != _ADVERSARIAL and each["evidence"] and turns.keys() >= set(each["evidence"])
    ]
    return Conversation(list(turns.values()), questions)
