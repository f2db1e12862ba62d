"""Finding the turns and facts that match a question.

`Index` needs numpy, which is loaded when the name is first used. Write `recall.Index()` where one is
built, and a server that never recalls does not pay for it.
"""

from typing import TYPE_CHECKING

from turnkeep_server.context.recall.texts import TextRanker

__all__ = ["Index", "TextRanker"]

if TYPE_CHECKING:
    from turnkeep_server.context.recall.index import Index
else:

    def __getattr__(name):
        if name != "Index":
            raise AttributeError(name)
        from turnkeep_server.context.recall.index import Index

        return Index
