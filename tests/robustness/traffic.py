"""Seeded traffic, and the faults that go with it. A seed fixes the choices; timing still varies."""

import asyncio
import itertools
import random
import time
from collections import Counter, defaultdict
from functools import partial

from tests.api.calls import assistant, tool_calls, tool_result, user
from tests.harness import PATIENCE
from tests.robustness.clients import Clients
from tests.robustness.history import UNSURE, Place, mark_text
from turnkeep.v1.turn_pb2 import FORMAT_UNSPECIFIED, Format, Turn

_ROUNDS_AT_ONCE = 3
_CLIENTS_PER_ROUND = 4
_STEPS_PER_CLIENT = 80
_TOPICS = ("invoice", "flight", "garden", "server", "wedding")
_STEPS = {
    "append": 36, "append_again": 4, "context": 28, "list": 10, "search": 4, "edit": 4, "delete": 3,
    "stranger": 4, "forget": 1, "forget_user": 0.4,
}  # fmt: skip


class Round:
    """A few clients that race on three conversations, whose ids differ as little as they can."""

    def __init__(self, clients, marks, seed, number):
        self._clients, self._marks, self._seed = clients, marks, f"{seed} {number}"
        name = f"user-{number}"
        self._places = [Place("north", name, "a"), Place("north", name, "b"), Place("south", name, "a")]
        self._strangers = [Place("south", name, "b"), Place("north", f"{name}-guest", "a")]
        self._heads = defaultdict(int)
        self._sent = defaultdict(list)

    async def play(self):
        reached = defaultdict(int)
        async with asyncio.TaskGroup() as tasks:
            watchers = [
                tasks.create_task(self._clients.watch(self._rng(place), place, reached))
                for place in self._places
            ]
            await asyncio.gather(*(self._client(self._rng(number)) for number in range(_CLIENTS_PER_ROUND)))
            for place in self._places:
                await self._wait_for_watcher(place, reached)
            for watcher in watchers:
                watcher.cancel()

    async def audit(self):
        rng = self._rng("audit")
        return [await self._clients.until_known(partial(self._clients.list, rng, p)) for p in self._places]

    async def _wait_for_watcher(self, place, reached):
        read = partial(self._clients.list, self._rng("wait"), place)
        deadline = time.monotonic() + PATIENCE / 2
        while reached[place] != ((await self._clients.until_known(read)).version or 0):
            if time.monotonic() > deadline:
                return self._clients.watcher_is_behind(place)
            await asyncio.sleep(0.2)
        return None

    def _rng(self, name):
        return random.Random(f"{self._seed} {name}")

    async def _client(self, rng):
        for step in rng.choices(list(_STEPS), list(_STEPS.values()), k=_STEPS_PER_CLIENT):
            call = await getattr(self, f"_{step}")(rng, rng.choice(self._places))
            if call.head is not None:
                self._heads[call.place] = call.head

    def _text(self, rng):
        mark = next(self._marks)
        return f"We decided that the {rng.choice(_TOPICS)} is called {mark_text(mark)} from day {mark % 28}."

    def _turns(self, rng):
        question, answer = user(self._text(rng)), assistant(self._text(rng))
        call = tool_calls(f"call_{next(self._marks)}", arguments=f'{{"about": "{self._text(rng)}"}}')
        result = tool_result(call.parts[0].tool_call.call_id, self._text(rng))
        turns = rng.choice(([question], [answer], [question, answer], [question, call, result, answer]))
        for turn in turns:
            turn.id = f"turn-{next(self._marks)}"
        return turns

    async def _append(self, rng, place):
        turns, expected = self._turns(rng), self._heads[place] if rng.random() < 0.3 else None
        self._sent[place].append(turns)
        attempt = partial(self._clients.append, rng, place, turns, expected)
        match rng.randrange(5):
            case 0:
                return (await asyncio.gather(attempt(), attempt()))[0]
            case 1:
                return await attempt()
            case _:
                return await self._clients.until_known(attempt)

    async def _append_again(self, rng, place):
        """A very late retry, whose turns may have been edited or forgotten since, with new ones beside it."""
        old = rng.choice(self._sent[place] or [[]])
        return await self._clients.append(rng, place, old + self._turns(rng))

    async def _context(self, rng, place):
        return await self._clients.context(
            rng,
            place,
            token_budget=rng.choice((500, 500, 4000)),
            recall_tokens=rng.choice((0, 0, 150)),
            format=rng.choice(Format.values()) if rng.random() < 0.4 else FORMAT_UNSPECIFIED,
        )

    async def _list(self, rng, place):
        return await self._clients.list(rng, place)

    async def _search(self, rng, place):
        return await self._clients.search(rng, place, rng.choice(_TOPICS))

    async def _edit(self, rng, place):
        turn = Turn(parts=[{"text": self._text(rng)}])
        return await self._clients.edit(rng, place, rng.randint(1, self._heads[place] + 1), turn)

    async def _delete(self, rng, place):
        return await self._clients.delete(rng, place, rng.randint(1, self._heads[place] + 1))

    async def _stranger(self, rng, _):
        step = rng.choice((self._context, self._list, self._search, self._edit, self._delete))
        return await step(rng, rng.choice(self._strangers))

    async def _forget(self, rng, place):
        return await self._clients.until_known(partial(self._clients.forget, rng, place))

    async def _forget_user(self, rng, _):
        return await self._clients.until_known(partial(self._clients.forget, rng, *self._places[:2]))


class Run:
    """Traffic goes on until it has made its operations and every fault has been suffered."""

    def __init__(self, deployment, seed):
        self.clients = Clients(deployment)
        self.faults = Counter()
        self._deployment, self._seed = deployment, seed
        self._rounds = []
        self._marks = itertools.count(1)

    async def play(self, operations, faults, *, spare_after=None):
        """The second server is not killed after `spare_after` operations, so that it can show a leak."""
        async with asyncio.TaskGroup() as tasks:
            faulting = tasks.create_task(self._inject(operations, faults, spare_after or operations))
            for _ in range(_ROUNDS_AT_ONCE):
                tasks.create_task(self._play_rounds(faulting))
        for each in self._rounds:
            await each.audit()
        self.clients.history.exposed |= await asyncio.to_thread(self._deployment.exposed)
        return self.clients.history

    def unsure_appends(self):
        """Of the appends with an unknown outcome and no retry, how many were seen later, and how many not."""
        outcomes = Counter()
        for conversation in self.clients.history.conversations.values():
            shown = frozenset().union(*(call.marks for call in conversation.calls))
            for append in conversation.appends:
                mark = max(append.sent.values())
                if append.code in UNSURE and conversation.senders[mark] == [append]:
                    outcomes["seen" if mark in shown else "not seen"] += 1
        return outcomes

    async def _play_rounds(self, faulting):
        while not faulting.done():
            self._rounds.append(Round(self.clients, self._marks, self._seed, len(self._rounds)))
            await self._rounds[-1].play()

    async def _inject(self, operations, faults, spare_after):
        rng, names = random.Random(self._seed), []
        nodes = self._deployment.nodes
        for number in range(faults):
            await self._reach(max(operations * (number + 1) // (faults + 1), self.clients.operations + 50))
            if not names:
                names = list(self._deployment.faults(nodes[0]))
                rng.shuffle(names)
            name, node = names.pop(), rng.choice(nodes)
            if name == "kill server" and self.clients.operations > spare_after:
                node = nodes[0]
            await self._deployment.faults(node)[name]()
            self.faults[name] += 1
        await self._reach(operations)

    async def _reach(self, operations):
        while self.clients.operations < operations:
            await asyncio.sleep(0.01)
