"""Decides what a context holds. It depends only on the tail, the facts and the options, so servers agree."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from turnkeep.v1.context_pb2 import Loss, LossKind
from turnkeep_server.context.groups import Group
from turnkeep_server.context.notes import Checkpoint, Facts
from turnkeep_server.context.recipe import Recipe
from turnkeep_server.context.sections import Section, fit, frame_cost, summary_cost
from turnkeep_server.context.tail import ShortTail, Tail
from turnkeep_server.context.tokens import DEFAULT_ENCODING
from turnkeep_server.context.window import Windows

# Shares of the room that the turns which must stay, and recall, leave.
PINS_SHARE = 0.25
FACTS_SHARE = 0.10
SUMMARY_SHARE = 0.20
# Of the room beside the opening prompt, what one group's tool results may take.
RESULTS_SHARE = 0.5
_SMALLEST_EXCERPT = 64
_SUMMARY_TOKENS = range(32, 2001)
_SEQ = attrgetter("seq")


class SummaryWish(NamedTuple):
    tokens: int
    # How much of the path's end the summary should leave alone.
    spare_tokens: int


class RecallRoom(NamedTuple):
    tokens: int
    before_seq: int
    # Older turns that the context holds already.
    exclude: set[int]


@dataclass(slots=True)
class Layout:
    """A context's parts, in the order in which they are sent."""

    prompts: list[Group]
    sections: list[Section]
    window: list[Group]
    # Those that sit in the window.
    later_prompts: list[Group]
    # Just before the latest user turn, with what is recalled.
    user_facts: Section
    # Of all stored turns and repairs.
    history_tokens: int
    whole: bool = False
    over_budget: bool = False
    unsummarized_turns: int = 0
    losses: list[Loss] = field(default_factory=list)
    recall: RecallRoom | None = None
    wish: SummaryWish | None = None


class Front(NamedTuple):
    """What moves to the front of a context once it has left the window, and the project's facts."""

    prompts: list[Group]
    prompts_left_out: int
    pins: Section
    project_facts: Section
    tokens: int


class Planner:
    def __init__(
        self, tail: Tail, recipe: Recipe, instructions: Group | None, user_facts: Facts, project_facts: Facts
    ) -> None:
        if tail.span < recipe.room or not (tail.groups or tail.from_start):
            raise ShortTail
        self._tail, self._recipe = tail, recipe
        self._user_facts, self._project_facts = user_facts, project_facts
        self._instructed = instructions is not None
        self._opening = [instructions] if instructions else tail.prompts.opening
        self._later = [] if instructions else tail.prompts.later
        self._opening_tokens = instructions.tokens if instructions else sum(recipe.costs(self._opening))
        # The room beside the opening prompt is the same from call to call, so whatever must hold still
        # for a provider's prompt cache is measured from it.
        self._base = recipe.room - self._opening_tokens

    def layout(self) -> Layout:
        return self._whole() or self._trimmed()

    def _whole(self) -> Layout | None:
        """The conversation untouched, if it fits."""
        tail, recipe = self._tail, self._recipe
        if self._instructed:
            prompts, later, tokens = self._opening, [], self._opening_tokens
        elif tail.state.path_tokens > recipe.room:
            return None
        elif tail.prompts.every is None:
            raise ShortTail
        else:
            every = tail.prompts.every
            prompts = [group for group in every if group.offset == 0]
            later, tokens = every[len(prompts) :], sum(recipe.costs(every))
        if not tail.from_start or (tokens := tokens + sum(recipe.costs(tail.groups))) > recipe.room:
            return None
        must = sum(recipe.costs(self._later[-1:])) + self._newest_cost(tail.groups)
        rest = self._steady(self._base, self._base - must)
        front = self._front(int(rest * PINS_SHARE), 0, 0, [])
        facts = self._facts(int(rest * FACTS_SHARE))
        if tokens + front.tokens + facts.tokens > recipe.room:
            return None
        layout = Layout(
            prompts, [front.pins, front.project_facts], tail.groups, later, facts, tokens, whole=True
        )
        layout.losses += tail.losses
        layout.wish = self._wish(self._base - recipe.recall_tokens)
        return layout

    def _trimmed(self) -> Layout:
        tail, recipe = self._tail, self._recipe
        newest_prompt = self._later[-1:]
        room = self._base - sum(recipe.costs(newest_prompt))
        groups = self._served(room)
        spare = room - self._newest_cost(groups)
        if not groups:
            front = self._front(int(max(spare, 0) * PINS_SHARE), 0, 0, [])
            tokens = recipe.room - room
            sections = [front.pins, front.project_facts]
            facts = self._facts(int(spare * FACTS_SHARE))
            return Layout(self._opening, sections, [], newest_prompt, facts, tokens, over_budget=spare < 0)

        recall = max(min(recipe.recall_tokens, spare), 0)
        base = self._base - recipe.recall_tokens
        rest = self._steady(base, spare - recall)
        facts = self._facts(int(rest * FACTS_SHARE))
        checkpoints = self._fitting_checkpoints(int(rest * SUMMARY_SHARE))
        room -= recall + (int(rest * FACTS_SHARE) if facts.left_out and facts.quotes else facts.tokens)
        costs = recipe.costs(groups)
        # Set aside whichever checkpoint is used, so that the window does not depend on the choice.
        summary_room = max((summary_cost(each, recipe.encoding) for each in checkpoints), default=0)
        between = self._charge_between(
            groups, costs, room - self._newest_cost(groups) - int(rest * PINS_SHARE) - summary_room
        )
        windows = Windows(groups, costs, recipe, from_start=tail.from_start)
        step = max(int(base * (1 - SUMMARY_SHARE if checkpoints else 1)) // 4, 0)
        if summary_room and room - summary_room < windows.cost_with_last_reply() <= room:
            checkpoints, summary_room = [], 0
        room -= summary_room

        # What leaves the window takes room at the front, which can push more out of the window.
        set_aside = 0
        while True:
            start = windows.start(room - set_aside, step)
            first, opener = groups[start], groups[start].opener
            in_place = [group for group in between if group.seq > first.seq]
            left = [group for group in self._later[:-1] if group not in in_place]
            front = self._front(int(rest * PINS_SHARE), first.seq, opener.seq if opener else 0, left)
            if front.tokens <= set_aside:
                break
            set_aside = front.tokens

        moved = front.prompts + [group for group in newest_prompt if group.seq < first.seq]
        layout = Layout(
            self._opening + moved,
            [front.pins, front.project_facts],
            [opener, *groups[start:]] if opener else groups[start:],
            in_place + [group for group in newest_prompt if group.seq > first.seq],
            facts,
            self._opening_tokens + windows.cost(start) + sum(recipe.costs(front.prompts + newest_prompt)),
            over_budget=spare < 0,
            wish=self._wish(base),
        )
        self._report(layout, groups, start, front)
        if start:
            self._summarise(layout, checkpoints, groups, start)
            if recall:
                then = self._first_when_asked(groups, costs, room - set_aside, step)
                held = {quote.seq for quote in front.pins.quotes if quote.is_turn}
                held |= {group.seq for group in (opener, then.opener) if group}
                layout.recall = RecallRoom(recall, min(then.seq, first.seq), held)
        return layout

    def _served(self, room: int) -> list[Group]:
        """The tail's groups, with oversized tool results as excerpts."""
        stored = self._tail.groups
        if not self._tail.has_results:
            return stored
        limit = max(int(self._base * RESULTS_SHARE), _SMALLEST_EXCERPT)
        groups = [group if group.result_tokens <= limit else group.excerpt(limit) for group in stored]
        if groups and groups[-1].result_tokens and (excess := self._newest_cost(groups) - room) > 0:
            tighter = groups[-1].result_tokens - excess - 16
            if tighter >= _SMALLEST_EXCERPT:
                groups[-1] = stored[-1].excerpt(tighter)
        return groups

    def _newest_cost(self, groups: list[Group]) -> int:
        """The newest group and the latest user turn."""
        return self._recipe.cost(groups[-1]) + self._recipe.cost(groups[-1].opener) if groups else 0

    @staticmethod
    def _steady(base: int, rest: int) -> int:
        """`rest` rounded down to a tenth of `base`, so that shares do not follow each question's length."""
        tenth = max(base // 10, 1)
        return max(rest - rest % tenth, 0)

    def _charge_between(self, groups: list[Group], costs: list[int], spare: int) -> list[Group]:
        """Adds each system turn between the opening and the newest to the cost of the group before it."""
        charged = []
        for prompt in self._later[-2::-1]:
            index, cost = bisect_left(groups, prompt.seq, key=_SEQ) - 1, self._recipe.cost(prompt)
            if index == len(groups) - 1:
                # That group stays whatever it costs.
                if cost > spare:
                    continue
                spare -= cost
            if index >= 0:
                costs[index] += cost
                charged.append(prompt)
        return charged[::-1]

    def _front(self, share: int, first_seq: int, opener_seq: int, left_prompts: list[Group]) -> Front:
        encoding, shared = self._recipe.encoding, self._project_facts.quotes
        # However many pins there are, the project's facts can have half of the share.
        promised = fit("project_facts", shared, share // 2, encoding)
        left = share - promised.tokens
        prompts: list[Group] = []
        for prompt in reversed(left_prompts):
            if (cost := self._recipe.cost(prompt)) <= left:
                left -= cost
                prompts.insert(0, prompt)
        quotes = self._tail.notes.pins
        if quotes:
            sent = {opener_seq, *map(_SEQ, self._opening + self._later)}
            quotes = [q for q in quotes if not q.is_turn or (q.seq < first_seq and q.seq not in sent)]
        pins = fit("pins", quotes, left, encoding)
        left += promised.tokens - pins.tokens
        project_facts = fit("project_facts", shared, left, encoding) if promised.left_out else promised
        return Front(
            prompts,
            len(left_prompts) - len(prompts),
            pins,
            project_facts,
            share - left + project_facts.tokens,
        )

    def _facts(self, share: int) -> Section:
        facts, encoding = self._user_facts, self._recipe.encoding
        if not facts.quotes:
            return Section("user_facts")
        hidden = facts.named(self._tail.notes.off_path_facts)
        quotes = [quote for quote in facts.quotes if quote not in hidden] if hidden else facts.quotes
        section = fit("user_facts", quotes, share, encoding)
        if section.left_out and section.quotes:
            ranked = facts.by_relevance(self._recipe.query or self._tail.question())
            section = fit(
                "user_facts", quotes, share, encoding, [quote for quote in ranked if quote not in hidden]
            )
        return section

    def _fitting_checkpoints(self, share: int) -> list[Checkpoint]:
        encoding = self._recipe.encoding
        return [each for each in self._tail.notes.checkpoints if summary_cost(each, encoding) <= share]

    def _summarise(
        self, layout: Layout, checkpoints: list[Checkpoint], groups: list[Group], start: int
    ) -> None:
        state = self._tail.state
        before = state.path_turns - state.path_system_turns - sum([group.stored for group in groups[start:]])
        covered_seq = 0
        if checkpoints:
            # The oldest that covers enough, so that the summary changes only when the window steps.
            last_seq = groups[start - 1].last_seq
            used = next(
                (each for each in checkpoints if each.summary.through_seq >= last_seq), checkpoints[-1]
            )
            layout.sections.append(
                Section("summary", [used.quote], summary_cost(used, self._recipe.encoding))
            )
            before -= used.summary.covered_turns
            covered_seq = used.summary.through_seq
        elif self._tail.notes.checkpoints:
            layout.sections.append(Section("summary", left_out=1))
        opener = groups[start].opener
        layout.unsummarized_turns = max(before - (opener is not None and opener.seq > covered_seq), 0)

    def _wish(self, base: int) -> SummaryWish | None:
        """Asks for a summary while the turns that the next step drops are still in the window."""
        head, known = self._tail.state.head_offset, self._tail.notes.checkpoints
        if head <= 0.7 * base:
            return None
        # Short of the share, which shrinks with a long question.
        share = int(base * SUMMARY_SHARE * 0.8)
        tokens = min(share - frame_cost("summary", self._recipe.encoding), _SUMMARY_TOKENS[-1])
        if self._recipe.encoding != DEFAULT_ENCODING:
            # Summarisers count in the default encoding, which needs fewer tokens for most scripts.
            tokens = tokens * 2 // 3
        if tokens not in _SUMMARY_TOKENS:
            return None
        for each in known:
            # A caller's own summary is not shortened.
            usable = each.summary.from_caller or summary_cost(each, self._recipe.encoding) <= share * 1.1
            if usable and head - each.summary.through_offset <= 0.6 * base:
                return None
        return SummaryWish(tokens, base // 20)

    def _first_when_asked(self, groups: list[Group], costs: list[int], room: int, step: int) -> Group:
        """Where the window started when the latest user turn was the newest: recall ignores the tool loop."""
        latest = groups[-1].opener or groups[-1]
        end = bisect_right(groups, latest.seq, key=_SEQ)
        if not end or sum(costs[end:]) > room + self._recipe.recall_tokens:
            return latest
        windows = Windows(groups[:end], costs[:end], self._recipe, from_start=self._tail.from_start)
        return groups[windows.start(room, step)]

    def _report(self, layout: Layout, groups: list[Group], start: int, front: Front) -> None:
        first_seq = groups[start].seq if start else 0
        layout.losses += [loss for loss in self._tail.losses if loss.seq >= first_seq]
        if groups is not self._tail.groups:
            cut = [seq for group in groups[start:] for seq in group.memo.get("cut_seqs", ())]
            layout.losses += [Loss(kind=LossKind.LOSS_KIND_EXCERPT, seq=seq, count=1) for seq in cut]
        if front.prompts_left_out:
            layout.losses.append(Loss(kind=LossKind.LOSS_KIND_SYSTEM_TURNS, count=front.prompts_left_out))
