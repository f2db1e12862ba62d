"""Blocks for `render`, made without a server."""

import json

from turnkeep_server import formats


class Block:
    def __init__(self, turns):
        self._turns = turns
        self.memo = {}
        self.reads = 0

    def turns(self):
        self.reads += 1
        return self._turns


def derived(turn):
    if turn.HasField("native"):
        formats.derive(turn, "turns[0]")
    return turn


def blocks_of(*groups):
    """Each group is a turn or a list of turns. They are numbered from 1."""
    groups = [group if isinstance(group, list) else [group] for group in groups]
    for seq, turn in enumerate((turn for group in groups for turn in group), 1):
        derived(turn).seq = seq
    return [Block(group) for group in groups]


def rendered(format, *groups, stable=None, trimmed=False):
    """The request, and its losses as (kind, seq)."""
    stable = len(groups) if stable is None else stable
    request, losses = formats.render(format, blocks_of(*groups), stable=stable, trimmed=trimmed)
    return json.loads(request), [(loss.kind, loss.seq) for loss in losses]
