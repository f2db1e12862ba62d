"""Finding the turns and facts that match a question."""

from turnkeep_server.context.recall.index import Index
from turnkeep_server.context.recall.texts import TextRanker

__all__ = ["Index", "TextRanker"]
