"""Named statements from the `.sql` files in `queries/`."""

import re
from importlib import resources


def statements(topic: str) -> dict[str, str]:
    text = (resources.files(__package__) / "queries" / f"{topic}.sql").read_text(encoding="utf-8")
    _, *pieces = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))
