"""Sorts a path's turns into groups as they arrive."""

from turnkeep.v1.context_pb2 import Loss
from turnkeep_server.context.groups import Group
from turnkeep_server.context.repair import Step, group_run
from turnkeep_server.records import REPLY, USER_TURN, StoredTurn

# Responses may put a message between a call and its result. After this many, the call is given up.
_PATIENCE = 4


class Grouping:
    """A run of turns is grouped together once nothing more can join it.

    Where a run ends depends only on the few turns before, so a server that starts reading in the middle
    of a conversation finds the same groups, after skipping to the first end that it can be sure of.
    """

    __slots__ = ("_calm", "_opener", "_run", "_sure", "closed", "has_results", "losses", "nbytes")

    def __init__(self, *, from_start: bool, opener: Group | None = None) -> None:
        self.closed: list[Group] = []
        self.losses: tuple[Loss, ...] = ()
        self.nbytes = opener.nbytes if opener else 0
        self.has_results = False
        self._opener = opener
        self._run: tuple[Step, ...] = ()
        # Turns since the last call or bare reasoning.
        self._calm = _PATIENCE if from_start else 0
        self._sure = from_start

    def copy(self) -> "Grouping":
        twin = Grouping.__new__(Grouping)
        twin._sure, twin.has_results = self._sure, self.has_results
        twin.closed, twin.losses, twin.nbytes = self.closed[:], self.losses, self.nbytes
        twin._opener, twin._run, twin._calm = self._opener, self._run, self._calm
        return twin

    def add(self, turn: StoredTurn) -> None:
        answered = bool(self._run and self._run[-1].results)
        if turn.kind == USER_TURN or (turn.kind == REPLY and (answered or self._calm >= _PATIENCE)):
            self._close_run()
            group = Group.of_stored(turn)
            if group.opens:
                self._opener = group
            else:
                group.opener = self._opener
            self.closed.append(group)
            self.nbytes += group.nbytes
            return
        step = Step(turn)
        if not step.results and (answered or self._calm >= _PATIENCE):
            self._close_run()
        self._run += (step,)
        self.has_results = self.has_results or bool(step.calls or step.results)
        self._calm = self._calm + 1 if turn.kind == REPLY else 0

    def open_groups(self) -> tuple[list[Group], list[Loss]]:
        """The groups of the run at the head, which the next turn may change."""
        return self._grouped(at_head=True)

    def drop_oldest(self, count: int) -> None:
        del self.closed[:count]
        first = self.closed[0]
        self.losses = tuple(loss for loss in self.losses if loss.seq >= first.seq)
        self.nbytes = sum(group.nbytes for group in self.closed) + (
            first.opener.nbytes if first.opener else 0
        )

    def _close_run(self) -> None:
        if self._run:
            groups, losses = self._grouped(at_head=False)
            self.closed += groups
            self.losses += tuple(losses)
            self.nbytes += sum(group.nbytes for group in groups)
            self._run = ()
        self._calm = _PATIENCE
        self._sure = True

    def _grouped(self, *, at_head: bool) -> tuple[list[Group], list[Loss]]:
        if not (self._run and self._sure):
            return [], []
        groups, losses = group_run(self._run, at_head=at_head)
        for group in groups:
            group.opener = self._opener
        return groups, losses
