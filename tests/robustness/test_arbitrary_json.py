"""Whatever JSON the parsers are given, they refuse it by name or make something usable of it."""

import json
import random
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC

import pytest
from google.protobuf.json_format import MessageToDict

from tests.api.calls import get_context
from tests.api.chat_calls import list_ids, list_turns
from tests.api.memory_calls import call
from tests.robustness.arbitrary_json import damaged, messages, written
from tests.robustness.arbitrary_messages import Arbitrary, furnish
from tests.robustness.seeds import SEEDS
from tests.sequence_rules import HISTORY_KEYS
from tests.unit.formats.blocks import Block
from turnkeep.v1.transfer_pb2 import ExportUserRequest
from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server import formats
from turnkeep_server.cli.import_files import Parcel, Reader
from turnkeep_server.cli.json_values import read_values
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory.intake import take_in


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format", HISTORY_KEYS)
async def test_native_json_is_refused_or_can_be_sent_to_every_provider(format, seed):
    rng, outcomes = random.Random(f"{format} {seed}"), Counter()
    for _ in range(150):
        turns = []
        for body in messages(rng, format):
            native = {"format": format, "json": written(damaged(rng, body, rng.randrange(4)))}
            outcomes["sent"] += 1
            with suppress(InvalidArgument):
                turns.append(Turn.FromString((await take_in([Turn(native=native)])).bodies[0]))
                outcomes["taken"] += 1
        for target in HISTORY_KEYS:
            blocks = [Block([turn]) for turn in turns]
            request, _ = formats.render(target, blocks, stable=len(blocks) // 2, trimmed=rng.random() < 0.5)
            assert HISTORY_KEYS[target] in json.loads(request.decode(), parse_constant=pytest.fail)
    assert 0.2 < outcomes["taken"] / outcomes["sent"] < 0.95


def saved_chats(rng):
    for number, (format, key) in enumerate(HISTORY_KEYS.items()):
        history = [each | {"created_at": 1_700_000_000} for each in messages(rng, format)]
        yield {"id": number, "title": "A chat", "metadata": {"a": 1}, "created_at": 1.6e9, key: history}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_file_to_import_gives_problems_or_conversations_that_can_be_read(seed, stub, tmp_path):
    rng, outcomes, file = random.Random(seed), Counter(), tmp_path / "import.json"
    furnish(stub)
    export = [
        MessageToDict(record, preserving_proto_field_name=True)
        for response in stub.ExportUser(ExportUserRequest(user_id="ana"))
        for record in response.records
    ]
    for number in range(40):
        values = json.loads(json.dumps(export)) if number % 2 else list(saved_chats(rng))
        damaged(rng, values, rng.randrange(1, 8))
        content = (written(values) if rng.random() < 0.2 else "\n".join(map(written, values))).encode()
        file.write_bytes(Arbitrary(rng).garbled(content) if rng.random() < 0.2 else content)
        user_id = f"importer-{number}"
        with closing(Reader(user_id, None, rng.choice((UTC, None)))) as reader:
            for item in reader.parcels(read_values(file, lambda _: None)):
                if isinstance(item, Parcel):
                    refusals = call(stub, "ImportRecords", user_id=user_id, records=item.records).refusals
                    outcomes["refused" if refusals else "stored"] += 1
                else:
                    outcomes["unread"] += 1
        for name in list_ids(stub, user_id=user_id):
            ids = {"user_id": user_id, "conversation_id": name}
            stored = [turn.seq for turn in list_turns(stub, **ids, all_branches=True)]
            assert stored == list(range(1, len(stored) + 1))
            assert json.loads(get_context(stub, **ids, format=rng.choice(list(HISTORY_KEYS))).request_json)
    assert outcomes.keys() == {"stored", "refused", "unread"}
