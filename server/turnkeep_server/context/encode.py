"""Writes a layout as an encoded `Context`."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from turnkeep.v1.context_pb2 import Context, Loss, LossKind
from turnkeep_server import formats
from turnkeep_server.context.groups import Group
from turnkeep_server.context.layout import Layout
from turnkeep_server.context.quoting import Kind
from turnkeep_server.context.recipe import Recipe
from turnkeep_server.context.tail import Tail
from turnkeep_server.context.tokens import DEFAULT_ENCODING
from turnkeep_server.context.wire import header

_SEQ = attrgetter("seq")
_LISTED_LOSSES = 1000
# A section's field in SourceTokens, and how it reports what did not fit.
_ACCOUNTS: dict[Kind, tuple[str, LossKind]] = {
    "pins": ("pins", LossKind.LOSS_KIND_PINS),
    "project_facts": ("facts", LossKind.LOSS_KIND_FACTS),
    "user_facts": ("facts", LossKind.LOSS_KIND_FACTS),
    "summary": ("summary", LossKind.LOSS_KIND_SUMMARY),
}


class Recalled(NamedTuple):
    seqs: Sequence[int]
    section: Group


def encode(tail: Tail, recipe: Recipe, layout: Layout, recalled: Recalled | None) -> bytes:
    window = layout.window[:]
    for prompt in layout.later_prompts:
        window.insert(bisect_left(window, prompt.seq, key=_SEQ), prompt)
    front = [section.group(tail) for section in layout.sections if section.quotes]
    late = [layout.user_facts.group(tail)] if layout.user_facts.quotes else []
    if recalled:
        late.append(recalled.section)
    latest = tail.latest_user_turn
    cut = bisect_left(window, latest.seq if latest else 0, key=_SEQ) if late else len(window)
    stable = [*layout.prompts, *front, *window[:cut]]
    groups = [*stable, *late, *window[cut:]] if late else stable

    state = tail.state
    omitted = state.path_turns - sum([group.stored for group in groups])
    context = Context(
        version=state.version,
        head_seq=state.head_seq,
        over_budget=layout.over_budget,
        omitted_turns=omitted,
        unsummarized_turns=layout.unsummarized_turns,
        estimated=recipe.factor != 1 or recipe.overhead != 0,
    )
    losses = layout.losses + _account(context, recipe, layout, recalled)
    if recipe.format:
        revised = tail.intact_seq is None
        changed = bool(front or late or omitted or revised or (layout.losses and not layout.whole))
        request, lost = formats.render(recipe.format, groups, stable=len(stable), trimmed=changed)
        losses += lost
        pieces = [header(Context.REQUEST_JSON_FIELD_NUMBER, len(request)), request]
    else:
        pieces = [group.wire for group in groups]
    if recipe.format or recipe.encoding != DEFAULT_ENCODING:
        tail.shared.setdefault("copies", set()).add(recipe.format)
    if losses:
        context.losses.extend(_bounded(losses))
    pieces.append(context.SerializeToString())
    return b"".join(pieces)


def _account(context: Context, recipe: Recipe, layout: Layout, recalled: Recalled | None) -> list[Loss]:
    """Fills in the token counts, and returns what the sections left out."""
    losses = []
    total = layout.history_tokens
    spent: dict[str, int] = {}
    if layout.prompts and not layout.prompts[0].stored:
        spent["instructions"] = layout.prompts[0].tokens
    for section in (*layout.sections, layout.user_facts):
        if section.tokens or section.left_out:
            source, loss = _ACCOUNTS[section.kind]
            spent[source] = spent.get(source, 0) + section.tokens
            total += section.tokens
            if section.left_out:
                losses.append(Loss(kind=loss, count=section.left_out))
    if recalled:
        spent["recall"] = recalled.section.tokens
        total += recalled.section.tokens
        context.recalled_seqs.extend(recalled.seqs)
    context.token_count = history = recipe.reported(total)
    for source, tokens in spent.items():
        scaled = int(tokens * recipe.factor)
        setattr(context.source_tokens, source, scaled)
        history -= scaled
    context.source_tokens.history = history
    return losses


def _bounded(losses: list[Loss]) -> list[Loss]:
    """Past a point, losses are only counted, so that the counts of a context always fit one message."""
    counts: Counter[LossKind] = Counter()
    for loss in losses[_LISTED_LOSSES:]:
        counts[loss.kind] += loss.count
    return losses[:_LISTED_LOSSES] + [Loss(kind=kind, count=count) for kind, count in counts.items()]
