"""Today's server opens the database of each release, and serves what that release served."""

import gzip
import json

import pytest

from tests.api.calls import append, get_context, texts, user
from tests.api.chat_calls import list_turns, text
from tests.api.marked import command
from tests.harness import Tenant, wait_until
from tests.samples.sample import DUMP, FOLDER, MANIFEST, READS, answer, migration_digests, serving
from turnkeep.v1.turn_pb2 import TURN_STATUS_INTERRUPTED
from turnkeep_server import __version__

RELEASES = sorted({__version__, *(file.parent.name for file in FOLDER.glob(f"*/{MANIFEST}"))})


@pytest.fixture(params=RELEASES)
def sample(request):
    folder = FOLDER / request.param
    assert folder.is_dir(), "this release has no sample yet: run `make sample-database`"
    return folder


def shaped_like(expected, actual):
    """`actual` without the fields that were added to the API since."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {name: shaped_like(expected[name], actual[name]) for name in expected if name in actual}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return list(map(shaped_like, expected, actual))
    return actual


def test_no_migration_has_changed_since_a_release_applied_it(sample):
    applied, today = json.loads((sample / MANIFEST).read_text())["migrations"], migration_digests()
    changed = [name for name, digest in applied.items() if today.get(name) != digest]
    assert not changed, f"add a migration instead, or if {sample.name} is unreleased, `make sample-database`"


def test_a_sample_is_served_as_it_was_and_can_be_added_to(sample, fresh_database):
    manifest = json.loads((sample / MANIFEST).read_text())
    fresh_database.restore(gzip.decompress((sample / DUMP).read_bytes()))
    with serving(fresh_database, manifest["master_key"]) as (server, model):
        stubs = {role: server.stub(Tenant("sample", key)) for role, key in manifest["api_keys"].items()}
        for read in map(json.loads, (sample / READS).read_text().splitlines()):
            actual = answer(stubs[read["role"]], read["method"], read["fields"])
            assert shaped_like(read["responses"], actual) == read["responses"], read["method"]
        assert not [request for request in model.requests if "puppy" in str(request.body)]
        for line, output in manifest["commands"].items():
            assert command(fresh_database, *line.split()).stdout == output

        stub = stubs["service"]
        last_seq = list_turns(stub, all_branches=True)[-1].seq
        repeated = user("We adopted a puppy.", id="puppy", name="Ana")
        assert append(stub, repeated, user("And now?")).seqs == [2, last_seq + 1]
        assert texts(get_context(stub))[-1] == "And now?"
        (reply,) = wait_until(lambda: list_turns(stub, user_id="cut off")[1:], "the open reply to be ended")
        assert (text(reply), reply.status) == ("Still being written", TURN_STATUS_INTERRUPTED)
