"""Other people's text, made safe for a terminal.

A character that a terminal would obey is written as its JSON escape, so escaped JSON keeps its meaning.
"""

import json
import re

# Control codes, direction marks and overrides, line separators, surrogates, and the invisible copy of ASCII.
_OBEYED = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff\U000e0000-\U000e007f]"
)


def inert(text: str) -> str:
    """One line that a terminal can only display."""
    return text if text.isprintable() else _OBEYED.sub(lambda match: _escape(match[0]), text)


def label(name: str) -> str:
    """An id or a name. It is quoted unless it is one visible word, so two that differ never look alike."""
    if name and name.isprintable() and not {" ", '"'} & set(name):
        return name
    return '"{}"'.format("".join(c if c.isprintable() and c not in '"\\' else _escape(c) for c in name))


def _escape(character: str) -> str:
    return json.dumps(character)[1:-1]
