"""How the limit on calls in flight follows the calls that end."""

from time import monotonic

from turnkeep_server.rpc.admission import Gate
from turnkeep_server.rpc.meters import Meter
from turnkeep_server.rpc.shedding import Shedding


async def test_the_limit_falls_only_while_most_calls_are_late_and_then_returns():
    gate, meter = Gate(2048, "calls"), Meter("GetContext")
    shedding = Shedding(gate, [meter])

    async def limit_after(*calls):
        for count, code, seconds in calls:
            for _ in range(count):
                meter.record(code, monotonic() - seconds)
        await shedding.adjust()
        return gate.max_calls

    assert await limit_after((500, "OK", 0), (100, "OK", 5), (100, "CANCELLED", 0)) == 2048
    # Quick refusals do not make the rest look healthy.
    assert await limit_after((200, "OK", 2), (2000, "RESOURCE_EXHAUSTED", 0)) == 200
    assert await limit_after((200, "OK", 0), (2000, "RESOURCE_EXHAUSTED", 0)) == 225
    assert await limit_after((300, "CANCELLED", 0)) == 64
    assert await limit_after((10, "OK", 0)) == 2048
