"""A conversation's system and developer turns."""

from turnkeep_server.context.groups import Group
from turnkeep_server.records import LATER_SYSTEM_TURNS, StoredTurn


class Prompts:
    """Apps resend their prompt, so each content is kept once: its opening copy, or else its newest."""

    __slots__ = ("_later", "_opening", "every", "later", "nbytes", "opening")

    def __init__(self, *, keep_repeats: bool) -> None:
        self._opening: dict[object, Group] = {}
        self._later: dict[object, Group] = {}
        self.opening: list[Group] = []
        self.later: list[Group] = []
        # With the repeats, for as long as the whole conversation might fit a budget.
        self.every: list[Group] | None = [] if keep_repeats else None
        self.nbytes = 0

    def extended(self, turns: list[StoredTurn], *, keep_repeats: bool) -> "Prompts":
        new = Prompts(keep_repeats=False)
        new._opening, new._later = dict(self._opening), dict(self._later)
        groups = [Group.of_stored(turn) for turn in turns]
        for turn, group in zip(turns, groups, strict=True):
            # An edited turn has no digest, and is like no other.
            content = turn.digest or turn.seq
            if turn.token_offset == 0:
                new._opening.setdefault(content, group)
                continue
            new._later.pop(content, None)
            new._later[content] = group
            if len(new._later) > LATER_SYSTEM_TURNS:
                del new._later[next(iter(new._later))]
        new.opening = list(new._opening.values())
        new.later = [group for content, group in new._later.items() if content not in new._opening]
        if keep_repeats and self.every is not None:
            new.every = self.every + groups
        new.nbytes = sum(group.nbytes for group in new.every or (*new.opening, *new._later.values()))
        return new
