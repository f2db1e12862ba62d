"""Random calls of every conversation RPC, spread over two servers, must agree with a simple model."""

import random

import pytest
from grpc import StatusCode

from tests.api.calls import append, forget, get_context, words
from tests.api.chat_calls import POLICIES, Reply, Watch, create, list_ids, pages, release, take
from tests.api.chat_model import Model, facts_of
from tests.api.memory_calls import call
from tests.harness import Server, refused
from turnkeep.v1.context_pb2 import TRIM_FILL
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_SYSTEM,
    ROLE_USER,
    TURN_STATUS_COMPLETE,
    TURN_STATUS_DELETED,
    TURN_STATUS_INTERRUPTED,
    Turn,
)

STEPS = 160
# A few of these fill a cache of 1 MiB.
BALLAST = {"ballast": "x" * 40_000}
WEIGHTS = {
    "append": 12, "branch": 3, "retry": 1, "edit": 3, "delete": 2, "set_head": 5, "stream": 2, "update": 1,
    "lease": 1, "forget": 0.15, "check_turns": 2, "check_one": 2, "check_list": 1, "check_watch": 1,
}  # fmt: skip


@pytest.fixture(scope="module")
def small_caches(database):
    with Server(database, "--cache-mb", 1) as tiny, Server(database, "--cache-mb", 0) as off:
        tiny.launch()
        off.launch()
        yield tiny.wait_ready(), off.wait_ready()


class Driver:
    def __init__(self, stubs, rng):
        self.stubs, self.rng = stubs, rng
        # Least recently active first.
        self.models = {}

    @property
    def stub(self):
        return self.rng.choice(self.stubs)

    def call(self, method, **fields):
        return call(self.stub, method, conversation_id=self.name, **fields)

    def step(self):
        self.name = self.rng.choices("ab", (4, 1))[0]
        if self.name not in self.models:
            with refused(StatusCode.NOT_FOUND):
                self.call("GetConversation")
            model = self.models[self.name] = Model(title=self.fresh(), rejects=self.rng.random() < 0.5)
            create(self.stub, self.name, title=model.title, reply_policy=POLICIES["reject"] * model.rejects)
        model = self.model = self.models[self.name]
        version = model.version
        action = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0] if model.turns else "append"
        getattr(self, action)()
        if model.version != version:
            self.models[self.name] = self.models.pop(self.name)
        if self.name in self.models:
            self.check_state()

    def fresh(self):
        return f"{self.rng.getrandbits(40):x}"

    def any_turn(self):
        return self.rng.choice(list(self.model.turns.values()))

    def near_seq(self):
        last = len(self.model.turns)
        return self.rng.choice((self.rng.randint(0, last), max(0, last - self.rng.randrange(6))))

    def append(self, parent=None):
        new = []
        for role in self.rng.choices((ROLE_USER, ROLE_ASSISTANT, ROLE_SYSTEM), k=self.rng.randint(1, 4)):
            text = f"Prompt {self.rng.randrange(2)}" if role == ROLE_SYSTEM else self.fresh() + words(30)
            new.append((self.fresh(), role, text, role == ROLE_USER and self.rng.random() < 0.1))
        turns = [Turn(id=i, role=role, parts=[{"text": text}], pinned=pin) for i, role, text, pin in new]
        turns[0].metadata.update(BALLAST)
        response = append(
            self.stub, *turns, conversation_id=self.name, parent_seq=parent, expected_head_seq=self.model.head
        )
        self.model.append(new, parent)
        assert (response.seqs[-1], response.version) == (self.model.head, self.model.version)

    def branch(self):
        self.append(self.near_seq())

    def retry(self):
        old = self.any_turn()
        text = "what it first said" if old.edited or old.deleted else old.text
        turn = Turn(id=old.id, role=old.role or ROLE_USER, parts=[{"text": text}])
        assert append(self.stub, turn, conversation_id=self.name, parent_seq=old.parent_seq).seqs == [old.seq]

    def edit(self):
        turn, text = self.any_turn(), self.fresh() + words(self.rng.choice((0, 60)))
        if turn.deleted:
            with refused(StatusCode.FAILED_PRECONDITION):
                self.call("EditTurn", seq=turn.seq, turn={"parts": [{"text": text}]})
            return
        turn.text = text if turn.role != ROLE_SYSTEM else text[:10]
        turn.edited, turn.status = True, TURN_STATUS_COMPLETE
        self.model.change("edited", turn.seq)
        response = self.call("EditTurn", seq=turn.seq, turn={"parts": [{"text": turn.text}]})
        assert response.version == self.model.version

    def delete(self):
        turn = self.model.turns[self.near_seq() or 1]
        if not turn.deleted:
            turn.role, turn.text, turn.pinned, turn.status = 0, "", False, TURN_STATUS_DELETED
            self.model.change("deleted_seq", turn.seq)
        assert self.call("DeleteTurn", seq=turn.seq).version == self.model.version

    def set_head(self):
        seq, to_leaf = self.near_seq(), self.rng.random() < 0.5
        head = self.model.leaf(seq) if to_leaf else seq
        if head != self.model.head:
            self.model.head = head
            self.model.change("head_seq", head)
        response = self.call("SetHead", seq=seq, to_leaf=to_leaf)
        assert (response.head_seq, response.version) == (head, self.model.version)

    def stream(self):
        parent, stopped = self.rng.choice((None, self.near_seq())), self.rng.random() < 0.3
        chunks = [self.fresh() for _ in range(3)]
        reply = Reply(self.stub, conversation_id=self.name, parent_seq=parent).write(*chunks)
        status = TURN_STATUS_INTERRUPTED if stopped else TURN_STATUS_COMPLETE
        self.model.append([(reply.turn_id, ROLE_ASSISTANT, "".join(chunks), False, status)], parent)
        assert reply.finish(interrupted=stopped).seq == self.model.head

    def update(self):
        name, value = self.rng.choice([("title", self.fresh()), ("metadata", {"k": self.rng.choice("xy")})])
        setattr(self.model, name, value)
        self.model.change("updated")
        self.call("UpdateConversation", conversation={name: value}, update_mask={"paths": [name]})

    def lease(self):
        name = self.fresh()
        self.call("UpdateLease", lease=take(name))
        assert self.call("GetConversation").conversation.replying == self.model.rejects
        if self.model.rejects:
            with refused(StatusCode.ABORTED):
                self.append()
        self.call("UpdateLease", lease=release(name))

    def forget(self):
        assert forget(self.stub, conversation_id=self.name)
        del self.models[self.name]

    def check_turns(self):
        back, everything = self.rng.random() < 0.5, self.rng.random() < 0.5
        options = {"newest_first": back, "all_branches": everything, "page_size": self.rng.randint(3, 20)}
        listed = list(pages(self.stub, "ListTurns", conversation_id=self.name, **options))
        expected = (list(self.model.turns.values()) if everything else self.model.path())[
            :: -1 if back else 1
        ]
        assert [facts_of(turn) for page in listed for turn in page.turns] == [turn.facts for turn in expected]
        forked = [turn.seq for turn in expected if len(self.model.children(turn.parent_seq)) > 1]
        assert [seq for page in listed for seq in page.forked_seqs] == forked

    def check_one(self):
        turn = self.any_turn()
        whole = Turn.FromString(b"".join(piece.data for piece in self.call("StreamTurn", seq=turn.seq)))
        assert whole == self.call("GetTurn", seq=turn.seq).turn and facts_of(whole) == turn.facts
        listed = list(
            pages(self.stub, "ListAlternatives", conversation_id=self.name, seq=turn.seq, page_size=2)
        )
        siblings = self.model.children(turn.parent_seq)
        assert [facts_of(each) for page in listed for each in page.turns] == [each.facts for each in siblings]
        current = [each.seq for each in siblings if each in self.model.path()]
        assert [page.current_seq for page in listed if page.current_seq] == current

    def check_list(self):
        wanted = self.rng.choice(({}, {"k": "x"}))
        expected = [name for name, model in self.models.items() if wanted.items() <= model.metadata.items()]
        assert list_ids(self.stub, page_size=1, metadata=wanted) == expected[::-1]

    def check_watch(self):
        start = self.rng.randrange(self.model.version)
        expected = [entry for entry in self.model.log if entry[0] > start]
        watch = Watch(self.stub, conversation_id=self.name, after_version=start)
        while len(events := [event for event in watch.events if not event.HasField("chunk")]) < len(expected):
            watch.read()
        watch.call.cancel()
        for event, (version, kind, seq) in zip(events, expected, strict=True):
            assert (event.version, event.WhichOneof("change")) == (version, kind)
            if kind in ("appended", "edited"):
                assert facts_of(getattr(event, kind)) == self.model.turns[seq].facts
            elif kind != "updated":
                assert getattr(event, kind) == seq
        erased = {turn.id for turn in self.model.turns.values() if turn.edited or turn.deleted}
        assert not erased & {event.chunk.turn_id for event in watch.events}

    def check_state(self):
        model, found = self.model, self.call("GetConversation").conversation
        path = [turn for turn in model.path() if not turn.deleted]
        assert (found.version, found.head_seq, found.turn_count) == (model.version, model.head, len(path))
        assert (found.title, found.metadata, found.replying) == (model.title, model.metadata, False)
        if self.rng.random() < 0.5:
            whole = get_context(self.stub, conversation_id=self.name, token_budget=50_000)
            assert [facts_of(turn) for turn in whole.turns] == [turn.facts for turn in path]
            assert sum(turn.token_count for turn in whole.turns) == found.token_count
            assert (whole.version, whole.head_seq) == (model.version, model.head)
        options = {"conversation_id": self.name, "token_budget": 400, "trim": TRIM_FILL}
        first, second = (get_context(stub, **options) for stub in self.stubs)
        assert first == second
        assert {facts_of(turn) for turn in first.turns if turn.seq} <= {turn.facts for turn in path}
        assert first.omitted_turns == len(path) - sum(1 for turn in first.turns if turn.seq)


@pytest.mark.parametrize(("cache", "seed"), [("on", 1), ("on", 2), ("tiny", 3), ("off", 4)])
def test_two_servers_agree_with_a_simple_model(two_servers, small_caches, tenant, database, cache, seed):
    other = {"on": two_servers[1], "tiny": small_caches[0], "off": small_caches[1]}[cache]
    driver = Driver([two_servers[0].stub(tenant), other.stub(tenant)], random.Random(seed))
    for step in range(STEPS):
        driver.step()
        if step % 20 == 0:
            assert not database.query(WRONG_MARKS, tenant.name)


# Of the copies of a later system turn on the path, all but the newest are marked as repeats.
WRONG_MARKS = """
    SELECT FROM (
        SELECT kind, digest, row_number() OVER (PARTITION BY conversation_id, digest ORDER BY seq DESC) AS age
        FROM turnkeep.turns WHERE tenant = $1 AND on_path AND kind IN (4, 5) AND token_offset > 0) copies
    WHERE (kind = 5) <> (digest IS NOT NULL AND age > 1)
"""
