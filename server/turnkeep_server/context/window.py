"""Where the window of verbatim turns starts."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from turnkeep_server.context.groups import Group
from turnkeep_server.context.recipe import Recipe
from turnkeep_server.context.tail import ShortTail


class Windows:
    """The windows that end at the last of `groups`.

    One that starts inside an exchange also holds that exchange's user turn, so that an answer such as
    "Yes, go ahead" arrives with the question before it.
    """

    def __init__(self, groups: list[Group], costs: list[int], recipe: Recipe, *, from_start: bool) -> None:
        self._groups = groups
        self._recipe = recipe
        self._from_start = from_start
        # The cost of the newest group, of the newest two, and so on.
        self._totals = list(accumulate(reversed(costs)))

    def cost(self, start: int) -> int:
        return self._totals[len(self._groups) - start - 1] + self._recipe.cost(self._groups[start].opener)

    def cost_with_last_reply(self) -> int:
        """Of the shortest window that holds the group before the latest user turn."""
        latest = self._groups[-1].opener or self._groups[-1]
        return self.cost(max(bisect_left(self._groups, latest.seq, key=lambda group: group.seq) - 1, 0))

    def start(self, room: int, step: int) -> int:
        """Never past the newest group. A `step` of 0 fills the room."""
        fullest = self._fullest(room)
        if not (step and self._recipe.stable and fullest):
            return fullest
        groups = self._groups
        mark = (groups[fullest - 1].offset // step + 1) * step
        stepped = self._at_user_turn(bisect_right(groups, mark - 1, fullest, key=lambda group: group.offset))
        if stepped >= len(groups) or self.cost(stepped) * 2 < room:
            return fullest
        # A step may not drop the reply that the latest user turn answers.
        latest = groups[-1].opener or groups[-1]
        return fullest if groups[fullest].seq < latest.seq <= groups[stepped].seq else stepped

    def _fullest(self, room: int) -> int:
        newest = len(self._groups) - 1
        start = min(newest + 1 - bisect_right(self._totals, room), newest)
        while start < newest and self.cost(start) > room:
            start += 1
        if start:
            return self._at_user_turn(start)
        if not self._from_start:
            raise ShortTail
        return 0

    def _at_user_turn(self, start: int) -> int:
        """Skips what came before the first user turn, if there is one."""
        groups = self._groups
        if groups[-1].opens or groups[-1].opener:
            while start < len(groups) and not (groups[start].opens or groups[start].opener):
                start += 1
        return start
