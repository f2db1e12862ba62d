"""Work on large values takes another route, and must come to the same."""

import json
import random

from tests.robustness.arbitrary_json import value
from turnkeep_server.formats.json_text import dump, dump_text, parse
from turnkeep_server.pacing import LARGE_BYTES, PACED, in_thread


async def test_paced_json_is_the_same_json():
    rng = random.Random(0)
    values = [value(rng, 3) for _ in range(700)]
    tree = {"many": values, "few": values[:200], "long": ['語"\n\ud800' * 100_000], "": {}}
    for work, argument in ((dump, tree), (dump_text, tree), (parse, json.dumps(tree))):
        assert await in_thread(LARGE_BYTES + 1, work, argument) == work(argument)


async def test_only_large_work_is_paced():
    assert [await in_thread(size, PACED.get) for size in (LARGE_BYTES + 1, LARGE_BYTES)] == [True, False]
