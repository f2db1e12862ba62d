"""The part of a conversation that contexts are built from."""

from typing import Any

from turnkeep_server.context.grouping import Grouping
from turnkeep_server.context.groups import Group
from turnkeep_server.context.notes import Notes, Quote
from turnkeep_server.context.prompts import Prompts
from turnkeep_server.context.quoting import spoken_text
from turnkeep_server.records import REPEATED_SYSTEM, SYSTEM, TOMBSTONE, State, StoredTail, StoredTurn

_QUESTION_CHARACTERS = 4000
_SMALL_USES = 16


class ShortTail(Exception):
    """The context reaches further back than this tail."""


class Tail:
    """The newest groups of the path, its system turns and its notes, as of one stamp.

    A change makes a new tail, so a reader can keep this one across an `await` or in a thread.
    """

    __slots__ = (
        "_cut_at",
        "_grouping",
        "_open_bytes",
        "answers",
        "from_start",
        "groups",
        "intact_seq",
        "losses",
        "notes",
        "prompts",
        "shared",
        "span",
        "state",
    )

    def __init__(
        self,
        state: State,
        span: int,
        grouping: Grouping,
        prompts: Prompts,
        notes: Notes,
        turns: list[StoredTurn],
        *,
        from_start: bool,
        before: "Tail | None" = None,
    ) -> None:
        self.state = state
        # The most tokens that a caller's budget has asked for.
        self.span = span
        self.from_start = from_start
        self._grouping = grouping
        # Encoded contexts, by what they were built from.
        self.answers: dict[object, bytes] = {}
        # What outlives a stamp: the sections last built, and the formats that the groups hold copies in.
        self.shared: dict[object, Any] = before.shared if before else {}

        systems = []
        intact: int | None = before.intact_seq if before else 0
        for turn in turns:
            if turn.kind == TOMBSTONE:
                continue
            intact = turn.seq if turn.digest and turn.parent_seq == intact else None
            if turn.kind in (SYSTEM, REPEATED_SYSTEM):
                systems.append(turn)
            else:
                grouping.add(turn)
        # The last turn, if those up to it are the whole path as it was written, with no edit or delete.
        self.intact_seq: int | None = intact
        keep_repeats = state.path_tokens <= span
        if systems or (prompts.every is not None and not keep_repeats):
            prompts = prompts.extended(systems, keep_repeats=keep_repeats)
        self.prompts = prompts
        self.notes = notes

        self._cut_at: int = before._cut_at if before else 0
        if len(grouping.closed) >= self._cut_at:
            if before and not keep_repeats:
                self._cut()
            self._cut_at = len(grouping.closed) * 5 // 4 + 4
        groups, losses = grouping.open_groups()
        self.groups = grouping.closed + groups if groups else grouping.closed
        self.losses = (*grouping.losses, *losses) if losses else grouping.losses
        # The open run is held parsed as well.
        self._open_bytes = 2 * sum(group.nbytes for group in groups) if groups else 0

    @classmethod
    def of_stored(cls, stored: StoredTail, span: int) -> "Tail":
        from_start = stored.start_offset <= 0
        turns, opener = [], None
        for turn in stored.turns:
            if turn.token_offset <= stored.start_offset and turn.kind not in (SYSTEM, REPEATED_SYSTEM):
                opener = Group.of_stored(turn)
            else:
                turns.append(turn)
        return cls(
            stored.state,
            span,
            Grouping(from_start=from_start, opener=opener),
            Prompts(keep_repeats=True),
            Notes.of_stored(stored),
            turns,
            from_start=from_start,
        )

    def extended(self, state: State, turns: list[StoredTurn]) -> "Tail":
        """The tail after `turns` were appended to it."""
        notes = self.notes
        if pins := [Quote(turn, turn.seq) for turn in turns if turn.pinned]:
            notes = Notes([*notes.pins, *pins], notes.checkpoints, notes.off_path_facts)
        grouping = self._grouping.copy()
        return Tail(
            state, self.span, grouping, self.prompts, notes, turns, from_start=self.from_start, before=self
        )

    @property
    def latest_user_turn(self) -> Group | None:
        newest = self.groups[-1] if self.groups else None
        return newest if newest is None or newest.opens else newest.opener

    @property
    def has_results(self) -> bool:
        return self._grouping.has_results

    def question(self) -> str:
        """What the user last said."""
        group = self.latest_user_turn
        text = spoken_text(group.turns()[0]) if group else ""
        half = _QUESTION_CHARACTERS // 2
        return text if len(text) <= _QUESTION_CHARACTERS else f"{text[:half]} {text[-half:]}"

    def outgrows(self, room: int) -> bool:
        """Counts a use. True once the large budget that it was read for has not been seen for a while."""
        small = self.span > 4 * room + 16_000 and len(self.groups) > 500
        self.shared["small uses"] = uses = self.shared.get("small uses", 0) + 1 if small else 0
        return uses > _SMALL_USES

    @property
    def nbytes(self) -> int:
        turns = self._grouping.nbytes + self._open_bytes + self.prompts.nbytes
        answers = sum(map(len, self.answers.values())) if self.answers else 0
        return turns * (1 + len(self.shared.get("copies", ()))) + self.notes.nbytes + answers + 1500

    @property
    def largest(self) -> int:
        """At least the size of its largest turn."""
        return max(self.prompts.nbytes, self.notes.nbytes, *[len(group.wire) for group in self.groups])

    def _cut(self) -> None:
        """Lets go of groups that no budget reaches. A large group may be served as a small excerpt."""
        groups = self._grouping.closed
        left, largest = self.span, self.span // 8
        for index in range(len(groups) - 1, 0, -1):
            left -= min(groups[index].tokens, largest)
            if left < 0:
                self._grouping.drop_oldest(index)
                self.from_start = False
                return
