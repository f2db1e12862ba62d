"""Draws how a context spent its budget, and says what it left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from turnkeep.v1.context_pb2 import Context, Loss, LossKind
from turnkeep_server.cli.people.screen import Screen, clipped, counted

# The fields of `SourceTokens`, in the order that a model reads them.
_COLOURS = {
    "instructions": "blue",
    "pins": "yellow",
    "summary": "magenta",
    "history": "green",
    "facts": "bright_blue",
    "recall": "cyan",
}
# What is counted, and what became of it.
_LOSSES: dict[int, tuple[str, str]] = {
    LossKind.LOSS_KIND_UNANSWERED_CALL: ("tool call", "never answered, given a stand-in result"),
    LossKind.LOSS_KIND_ORPHANED_RESULT: ("tool result", "without a call"),
    LossKind.LOSS_KIND_REASONING: ("reasoning part", "that cannot be sent again"),
    LossKind.LOSS_KIND_EXCERPT: ("tool result", "cut to a head and a tail"),
    LossKind.LOSS_KIND_UNSUPPORTED_PART: ("part", "that the format cannot carry"),
    LossKind.LOSS_KIND_CALL_ID: ("call id", "changed to suit the provider"),
    LossKind.LOSS_KIND_SYSTEM_TURNS: ("system turn", "that did not fit"),
    LossKind.LOSS_KIND_PINS: ("pin", "that did not fit"),
    LossKind.LOSS_KIND_FACTS: ("fact", "that did not fit"),
}
_WIDEST = 100
_MOST_RUNS = 4


def print_chart(screen: Screen, context: Context, budget: int, reserve: int = 0) -> None:
    used = context.token_count
    free = budget - reserve - used
    estimate = ", by estimate" if context.estimated else ""
    screen.line((f"{used:,} of {counted(budget, 'token')} used{estimate}", "bold"))
    rows = [(name, getattr(context.source_tokens, name), colour) for name, colour in _COLOURS.items()]
    rows = [row for row in (*rows, ("reserved", reserve, "dim"), ("free", free, "dim")) if row[1] > 0]
    details = {
        "history": _runs(turn.seq for turn in context.turns if turn.seq),
        "recall": _runs(context.recalled_seqs),
    }

    # Each bar starts where the one above ends, so together they span the budget.
    whole = max(budget, used + reserve)
    width = min(screen.width, _WIDEST) if screen.width < 10_000 else 80
    names, digits = max(len(name) for name, _, _ in rows), len(f"{whole:,}")
    cells = max(width - names - digits - 36, 8)
    solid, hollow, track = "█░·" if screen.unicode else "#-."
    spent = 0
    for name, tokens, colour in rows:
        start = min(round(cells * spent / whole), cells - 1)
        spent += tokens
        end = max(round(cells * spent / whole), start + 1)
        share = f"{tokens / budget:.0%}" if tokens * 100 >= budget else "<1%"
        figures = f"  {name:<{names}}  {tokens:>{digits},} {share:>4}  "
        screen.line(
            figures,
            (track * start, "dim"),
            ((hollow if colour == "dim" else solid) * (end - start), colour),
            (track * (cells - end), "dim"),
            "  " + clipped(details.get(name, ""), max(screen.width - len(figures) - cells - 2, 0)),
        )

    if context.over_budget:
        screen.paragraph(
            f"Over budget by {counted(-free, 'token')}: the system prompt, the latest user turn and the "
            "newest group always stay.",
            "red",
        )
    losses = list(_left_out(context))
    screen.line(("Left out or changed" if losses else "Nothing was left out.", "bold"))
    for loss in losses:
        screen.paragraph(loss, indent=2)


def _left_out(context: Context) -> Iterator[str]:
    if omitted := context.omitted_turns:
        if not context.source_tokens.summary:
            cover = "with no summary in this context"
        elif context.unsummarized_turns:
            cover = f"of which the summary does not cover {context.unsummarized_turns:,} yet"
        else:
            cover = "which the summary covers"
        yield f"{counted(omitted, 'turn')}, {cover}"
    by_kind: defaultdict[int, list[Loss]] = defaultdict(list)
    for loss in context.losses:
        by_kind[loss.kind].append(loss)
    for kind, losses in by_kind.items():
        if kind == LossKind.LOSS_KIND_SUMMARY:
            yield "the summary, which did not fit"
            continue
        noun, fate = _LOSSES.get(kind, ("change", "of a kind that this version does not know"))
        places = _runs(loss.seq for loss in losses if loss.seq)
        count = sum(loss.count or 1 for loss in losses)
        yield f"{counted(count, noun)} {fate}" + (f": {places}" if places else "")


def _runs(seqs: Iterable[int]) -> str:
    """Such as "#1, #40-52"."""
    runs: list[list[int]] = []
    for seq in sorted(set(seqs)):
        if runs and runs[-1][1] == seq - 1:
            runs[-1][1] = seq
        else:
            runs.append([seq, seq])
    shown = [f"#{first}" if first == last else f"#{first}-{last}" for first, last in runs]
    return ", ".join(shown if len(shown) <= _MOST_RUNS else [*shown[: _MOST_RUNS - 2], "…", shown[-1]])
