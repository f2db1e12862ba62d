"""Makes calls on either server, and records each attempt in a History."""

import asyncio
import itertools
import time
from collections import Counter

import grpc
from google.protobuf.message_factory import GetMessageClass

from tests.api import recount
from tests.api.memory_calls import SERVICE
from tests.harness import PATIENCE
from tests.robustness.history import UNSURE, Call, Change, History, Seen, marks_in
from turnkeep.v1.turn_pb2 import SOURCE_HISTORY, Source

_BACK_OFF_SECONDS = 0.05


class Clients:
    def __init__(self, deployment):
        self.history = History(exposed={"errors": b""})
        # Calls with a known outcome, apart from watches.
        self.operations = 0
        # What the run has come across, to show that the checkers had something to check.
        self.met = Counter()
        self._stubs = [node.stub for node in deployment.nodes]
        self._keys = {tenant.name: tenant.metadata for tenant in deployment.tenants}
        # One event loop makes every call, so a counter orders them exactly.
        self._clock = itertools.count(1)

    async def append(self, rng, place, turns, expected_head=None):
        sent = {turn.id: _mark_of(turn) for turn in turns}
        call = self._call("append", place, sent=sent, expected_head=expected_head)
        if answer := await self._send(rng, call, "AppendTurn", turns=turns, expected_head_seq=expected_head):
            call.version, call.head = answer.version, answer.head_seq
            call.turns = tuple(Seen(seq, *turn) for seq, turn in zip(answer.seqs, sent.items(), strict=True))
        return call

    async def edit(self, rng, place, seq, turn):
        call = self._call("edit", place, seq=seq, sent={"": _mark_of(turn)})
        if answer := await self._send(rng, call, "EditTurn", seq=seq, turn=turn):
            call.version = answer.version
        return call

    async def delete(self, rng, place, seq):
        call = self._call("delete", place, seq=seq)
        if answer := await self._send(rng, call, "DeleteTurn", seq=seq):
            call.version = answer.version
        return call

    async def forget(self, rng, *places):
        """One conversation, or else all of a user's, which is recorded once for each."""
        call = self._call("forget", places[0])
        await self._send(
            rng, call, "Forget", **{"conversation_id": None, "everything": True} if places[1:] else {}
        )
        self.history.calls += [Call("forget", place, call.start, call.end, call.code) for place in places[1:]]
        return call

    async def list(self, rng, place):
        call = self._call("list", place)
        if answer := await self._send(rng, call, "ListTurns", page_size=1000):
            assert not answer.next_page_token
            call.version, call.head, call.turns = answer.version, answer.head_seq, _seen(answer.turns)
        return call

    async def search(self, rng, place, query):
        call = self._call("search", place)
        await self._send(rng, call, "SearchTurns", query=query)
        return call

    async def context(self, rng, place, **options):
        call = self._call("context", place, budget=options["token_budget"], format=options["format"])
        if answer := await self._send(rng, call, "GetContext", options=options):
            context = answer.context
            call.version, call.head, call.over_budget = context.version, context.head_seq, context.over_budget
            call.turns = _seen(turn for turn in context.turns if turn.source == SOURCE_HISTORY)
            call.request_json = context.request_json
            call.tokens = context.token_count if call.format else recount.context_tokens(context)
            self.met.update({Source.Name(turn.source) for turn in context.turns})
        return call

    async def until_known(self, attempt):
        """Repeats a call, as a client library would, until its outcome is known."""
        deadline = time.monotonic() + PATIENCE
        while (call := await attempt()).code in UNSURE:
            assert time.monotonic() < deadline, f"the servers did not recover: {call}"
        return call

    async def watch(self, rng, place, reached):
        """Follows a place from its first version, on any server, and anew after each Forget."""
        token, watcher = "", next(self._clock)
        while True:
            start = next(self._clock)
            begin = {"resume_token": token} if token else {"after_version": 0}
            stream = self._invoke(rng, place, "WatchConversation", None, begin)
            try:
                async for response in stream:
                    token, changes = response.resume_token, tuple(map(_change, response.events))
                    call = Call("watch", place, start, watcher=watcher, changes=changes)
                    self._record(call, response)
                    if changes:
                        reached[place] = changes[-1].version
            except grpc.RpcError as error:
                self._record_failure(Call("watch", place, start, watcher=watcher), error)
                if error.code() == grpc.StatusCode.NOT_FOUND:
                    token, watcher, reached[place] = "", next(self._clock), 0
                elif token:
                    self.met["resumed watch"] += 1
                await asyncio.sleep(_BACK_OFF_SECONDS)
            finally:
                stream.cancel()

    def watcher_is_behind(self, place):
        self.history.calls.append(self._call("watch", place, code="BEHIND"))

    def _call(self, kind, place, **asked):
        return Call(kind, place, next(self._clock), **asked)

    def _invoke(self, rng, place, method, timeout, fields):
        ids = {"user_id": place.user_id, "conversation_id": place.conversation_id}
        request = GetMessageClass(SERVICE.methods_by_name[method].input_type)(**ids | fields)
        rpc = getattr(rng.choice(self._stubs), method)
        return rpc(request, metadata=self._keys[place.tenant], timeout=timeout)

    async def _send(self, rng, call, method, **fields):
        try:
            response = await self._invoke(rng, call.place, method, PATIENCE, fields)
            self._record(call, response)
        except grpc.RpcError as error:
            response = None
            self._record_failure(call, error)
        if call.code in UNSURE:
            await asyncio.sleep(_BACK_OFF_SECONDS)
        else:
            self.operations += 1
        return response

    def _record(self, call, response):
        call.end, call.marks = next(self._clock), marks_in(response.SerializeToString())
        self.history.calls.append(call)

    def _record_failure(self, call, error):
        call.end, call.code = next(self._clock), error.code().name
        self.history.calls.append(call)
        if marks_in(details := error.details().encode()):
            self.history.exposed["errors"] += details


def _mark_of(turn):
    return min(marks_in(turn.SerializeToString()), default=None)


def _seen(turns):
    return tuple(Seen(turn.seq, turn.id, _mark_of(turn)) for turn in turns)


def _change(event):
    kind = event.WhichOneof("change")
    if kind == "deleted_seq":
        return Change(event.version, "deleted", event.deleted_seq)
    turn = getattr(event, kind)
    return Change(event.version, kind, turn.seq, turn.id)
