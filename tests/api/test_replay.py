"""Real conversations, replayed turn by turn. `pytest -s` shows the figures."""

import itertools
import json
from collections import Counter

import pytest

from tests import locomo
from tests.api.calls import append, get_context
from tests.api.recount import context_tokens, turn_tokens
from tests.harness import wait_until
from turnkeep.v1.context_pb2 import TRIM_FILL, TRIM_STABLE, Context
from turnkeep.v1.turn_pb2 import ROLE_TOOL, ROLE_USER, TURN_STATUS_EXCERPT, Part, Role, Turn


def neutral(message):
    turn = Turn(role=Role.Value(f"ROLE_{message['role'].upper()}"))
    if message["role"] == "tool":
        parts = [Part(text=message["content"])]
        turn.parts.add(
            tool_result={"call_id": message["tool_call_id"], "name": message["name"], "parts": parts}
        )
    elif message["content"] is not None:
        turn.parts.add(text=message["content"])
    for call in message.get("tool_calls") or ():
        turn.parts.add(tool_call={"call_id": call["id"], **call["function"]})
    return turn


class History:
    """A conversation that opens with its only system turn, and what a context of it must hold."""

    def __init__(self):
        self.turns, self.cost, self.groups, self.results = {}, {}, [], set()
        # For each turn, the user turn that opens its exchange.
        self.opener = {}

    def add(self, turn):
        seq = len(self.turns) + 1
        self.turns[seq], self.cost[seq] = turn, turn_tokens(turn)
        self.opener[seq] = seq if turn.role == ROLE_USER else self.opener.get(seq - 1, seq)
        if turn.role == ROLE_TOOL:
            self.groups[-1].add(seq)
            self.results.add(seq)
        else:
            self.groups.append({seq})

    def check(self, context, budget, trim):
        """Returns what the context exercised."""
        order = [turn.seq for turn in context.turns]
        served, head = set(order), len(self.turns)
        question = self.opener[head]
        must_stay = {1, question} | self.groups[-1]
        assert order == sorted(served) and served <= self.turns.keys(), "turns are out of order, or made up"
        assert must_stay <= served, "a turn that must stay is missing"
        assert all(group <= served or not group & served for group in self.groups), "a group is broken"
        assert all(self.opener[seq] in served for seq in served), "an exchange lacks its user turn"
        assert context.head_seq == head

        # A result that is left out would have come in as an excerpt of at most half the room.
        half = (budget - 3 - self.cost[1]) // 2
        cost, excerpts = self.cost | {seq: min(self.cost[seq], half) for seq in self.results - served}, 0
        for turn in context.turns:
            if turn.status == TURN_STATUS_EXCERPT:
                excerpts += 1
                cost[turn.seq] = turn_tokens(turn)
                assert turn.role == ROLE_TOOL and cost[turn.seq] < self.cost[turn.seq]
                crowded = 3 + sum(self.cost[seq] for seq in must_stay) > budget
                assert self.cost[turn.seq] > half or crowded, "a result was cut needlessly"
            else:
                assert turn.parts == self.turns[turn.seq].parts, "a turn was changed"

        def total(seqs):
            return 3 + sum(cost[seq] for seq in seqs)

        assert context.token_count == total(served), "the count is wrong"
        assert context.over_budget == (total(served) > budget), "over_budget is wrong"
        assert not context.over_budget or served == must_stay, "more than must stay is over budget"

        if question > 2:
            asked = {1, self.opener[question - 1], *range(question, head + 1)}
            asked |= next(group for group in self.groups if question - 1 in group)
            assert question - 1 in served or total(asked) > budget, "the turn being answered is missing"
        left_out = [group for group in self.groups if not group & served]
        if left_out or excerpts:
            assert 3 + sum(self.cost.values()) > budget, "a conversation that fits was trimmed"
        if left_out and trim == TRIM_FILL:
            further = left_out[-1] | {self.opener[min(left_out[-1])]}
            assert total(served | further) > budget, "a further group would fit"
        return Counter(
            contexts=1, trimmed=bool(left_out), over_budget=context.over_budget, excerpts=excerpts > 0
        )


@pytest.mark.timeout(400)
def test_every_context_of_an_agents_run_is_whole_and_in_budget(stub, test_data):
    settings = list(itertools.product((2000, 3000, 4000), (TRIM_STABLE, TRIM_FILL)))
    seen = {setting: Counter() for setting in settings}
    for run, line in enumerate((test_data / "tau-bench/airline.jsonl").read_text().splitlines()):
        history = History()
        for turn in map(neutral, json.loads(line)["messages"]):
            append(stub, turn, conversation_id=str(run))
            history.add(turn)
            for budget, trim in settings:
                context = get_context(stub, conversation_id=str(run), token_budget=budget, trim=trim)
                try:
                    seen[budget, trim] += history.check(context, budget, trim)
                except AssertionError as error:
                    error.add_note(f"run {run}, turn {len(history.turns)}, budget {budget}, trim {trim}")
                    raise
    for (budget, trim), counts in seen.items():
        print(f"tau-bench, {budget} tokens, {'fill' if trim == TRIM_FILL else 'stable'}: {dict(counts)}")
        assert counts["trimmed"] > 0


@pytest.mark.parametrize(
    ("served", "budget", "complaint"),
    [
        ([1, 2, 4, 5, 6], 100, "a group is broken"),
        ([2, 3, 4, 5, 6], 100, "must stay is missing"),
        ([1, 5, 6], 100, "lacks its user turn"),
        ([1, 2, 3, 4, 5, 6], 20, "over_budget is wrong"),
        ([1, 6], 25, "being answered is missing"),
        ([1, 2, 5, 6], 100, "that fits was trimmed"),
    ],
)
def test_the_replays_checker_rejects_a_wrong_context(served, budget, complaint):
    history = History()
    call = {"id": "a", "function": {"name": "f", "arguments": "{}"}}
    for message in [
        {"role": "system", "content": "rules"},
        {"role": "user", "content": "book"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "ok", "tool_call_id": "a", "name": "f"},
        {"role": "assistant", "content": "sure"},
        {"role": "user", "content": "yes"},
    ]:
        history.add(neutral(message))
    context = Context(turns=[Turn(seq=seq, parts=history.turns[seq].parts) for seq in served], head_seq=6)
    context.token_count = context_tokens(context)
    with pytest.raises(AssertionError, match=complaint):
        history.check(context, budget, TRIM_FILL)


def prefix_reuse(stub, test_data, *, summarised=False):
    """Replays LoCoMo, reading at each user turn. Returns the shares of tokens repeated and of budget used."""
    budget, prompts, sent, repeated, behind = 4000, 0, 0, 0, 0
    for number, conversation in enumerate(locomo.conversations(test_data)):
        previous, unsent = [], []
        for turn in conversation.turns:
            unsent.append(turn)
            if turn.role != ROLE_USER:
                continue
            options = {"token_budget": budget}
            context = append(stub, *unsent, conversation_id=str(number), context=options).context
            tokens = context_tokens(context)
            assert tokens == context.token_count <= budget
            if context.omitted_turns:
                pairs = zip(previous, context.turns, strict=False)
                prefix = itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)
                repeated += sum(turn_tokens(same) for same, _ in prefix)
                sent += tokens
                prompts += 1
                if summarised and context.unsummarized_turns:
                    # The replay types faster than people do, and has overtaken the job.
                    behind += 1
                    options |= {"conversation_id": str(number)}
                    wait_until(lambda asked=options: not get_context(stub, **asked).unsummarized_turns)
            previous, unsent = context.turns, []
    used = sent / (prompts * budget)
    print(f"LoCoMo, {prompts} trimmed prompts: {repeated / sent:.1%} repeated, {used:.1%} of the budget used")
    assert behind < prompts / 10
    return repeated / sent, used


def test_a_long_chats_prompts_repeat_their_prefix_and_use_their_budget(stub, test_data):
    repeated, used = prefix_reuse(stub, test_data)
    assert repeated >= 0.90 and used >= 0.80


def test_they_still_do_with_summaries(start_server, fresh_database, test_data):
    server = start_server(env={"TURNKEEP_SUMMARIES": "true"}, database=fresh_database)
    repeated, used = prefix_reuse(server.stub(fresh_database.new_tenant()), test_data, summarised=True)
    assert repeated >= 0.88 and used >= 0.75
