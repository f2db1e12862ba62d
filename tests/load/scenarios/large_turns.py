"""How long one caller's 16 MiB turns hold up another's reads"""

import json
import random
import sys
import time
from functools import partial

from tests.api.calls import assistant, tool_calls, tool_result, user
from tests.load import bystander, workload
from tests.load.bench import Bench
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.history_pb2 import StreamTurnRequest
from turnkeep.v1.memory_pb2 import AppendTurnRequest, StreamContextRequest
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_OPENAI_CHAT, Turn

_BYTES = (16 << 20) - 4096


def run(bench: Bench) -> None:
    server = bench.turnkeep()
    stub = bench.keyed(server)
    workload.store(server, bystander.NAME, Writer(0).turns(10))
    command = (sys.executable, "-m", bystander.__name__, server.address, str(server.pid))
    reader = bench.spawn(*command, TURNKEEP_API_KEY=server.tenant.key)

    def worst_during(work):
        for step in (lambda: None, work):
            started = time.monotonic()
            step()
            print(file=reader.stdin, flush=True)
            if not (line := reader.stdout.readline()):
                raise BenchError("the bystander's read failed")
        return json.loads(line) | {"large call s": time.monotonic() - started}

    def read_back(request):
        if sum(len(piece.data) for piece in stub.StreamTurn(request)) < 0.99 * _BYTES:
            raise BenchError("the turn that was read back is not of 16 MiB")

    def read_context(ids, format):
        list(stub.StreamContext(StreamContextRequest(**ids, options={"format": format})))

    worst_during(partial(time.sleep, 0.5))
    rows = {"idle": worst_during(partial(time.sleep, 2))}
    for kind, turns in _conversations():
        ids = workload.owner(kind)
        steps = {
            "append": partial(stub.AppendTurn, AppendTurnRequest(**ids, turns=turns)),
            "StreamTurn": partial(read_back, StreamTurnRequest(**ids, seq=len(turns))),
            "context": partial(read_context, ids, 0),
            "formatted": partial(read_context, ids, FORMAT_ANTHROPIC),
        }
        rows |= {f"{kind}: {name}": worst_during(step) for name, step in steps.items()}
    bench.report.table(rows)
    for column in (bystander.WAIT, bystander.SERVER_CPU):
        worst = max(row[column] for row in rows.values())
        bench.report.ratio(column.removesuffix(" ms"), worst, at_most=50, unit=" ms")


def _conversations():
    """Each ends with the large turn."""
    writer, chance = Writer("large"), random.Random(0)
    prose = _filled(" ".join(writer.sentence() for _ in range(3000)), _BYTES)
    clauses = ("".join(map(chr, chance.choices(range(0x4E00, 0x5600), k=12))) for _ in range(3000))
    rows = json.dumps([{"id": number, "note": writer.sentence(), "tags": [1, 2]} for number in range(500)])
    yield "text", [user(prose)]
    yield "CJK", [user(_filled("。".join(clauses), _BYTES))]
    message = {"role": "user", "content": _filled(prose.replace("\n", " "), _BYTES)}
    yield "native JSON", [_native(FORMAT_OPENAI_CHAT, json.dumps(message, ensure_ascii=False))]
    table = ",".join([rows[1:-1]] * (_BYTES // len(rows)))
    call = '{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"save","input":{"rows":[%s]}}]}'
    yield "native JSON, many values", [user("Save them."), _native(FORMAT_ANTHROPIC, call % table)]
    yield "tool result", [user("Go."), assistant("Going."), tool_calls("1"), tool_result("1", f"[{table}]")]


def _native(format, text):
    return Turn(native={"format": format, "json": text})


def _filled(text, size):
    encoded = text.encode()
    return (encoded * (size // len(encoded) + 1))[:size].decode(errors="ignore")
