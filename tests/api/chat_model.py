"""What a conversation should hold, in the plainest terms, for the stateful test."""

from dataclasses import dataclass, field

from turnkeep.v1.turn_pb2 import TURN_STATUS_COMPLETE, TURN_STATUS_DELETED


@dataclass
class ModelTurn:
    seq: int
    parent_seq: int
    id: str
    role: int
    text: str
    pinned: bool = False
    status: int = TURN_STATUS_COMPLETE
    edited: bool = False

    @property
    def deleted(self):
        return self.status == TURN_STATUS_DELETED

    @property
    def facts(self):
        return self.seq, self.parent_seq, self.id, self.role, self.text, self.pinned, self.status


def facts_of(turn):
    text = "".join(part.text for part in turn.parts)
    return turn.seq, turn.parent_seq, turn.id, turn.role, text, turn.pinned, turn.status


@dataclass
class Model:
    title: str = ""
    metadata: dict = field(default_factory=dict)
    rejects: bool = False
    version: int = 0
    head: int = 0
    turns: dict = field(default_factory=dict)
    # (version, kind of event, seq)
    log: list = field(default_factory=list)

    def path(self):
        path, seq = [], self.head
        while seq:
            path.append(self.turns[seq])
            seq = path[-1].parent_seq
        return path[::-1]

    def children(self, seq):
        return [turn for turn in self.turns.values() if turn.parent_seq == seq]

    def leaf(self, seq):
        while children := self.children(seq):
            seq = children[-1].seq
        return seq

    def change(self, kind, seq=0):
        self.version += 1
        self.log.append((self.version, kind, seq))

    def append(self, turns, parent):
        """`turns` holds each one's id, role, text and any further fields."""
        self.version += 1
        if parent not in (None, self.head):
            self.head = parent
            self.log.append((self.version, "head_seq", parent))
        for values in turns:
            turn = ModelTurn(len(self.turns) + 1, self.head, *values)
            self.turns[turn.seq], self.head = turn, turn.seq
            self.log.append((self.version, "appended", turn.seq))
