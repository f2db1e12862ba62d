"""A sample is a folder named after a release: a database that it made, the keys, and what it answered."""

import contextlib
import hashlib
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from tests.api.marked import answers
from tests.harness import ROOT, Server
from tests.model_stand_in import ModelStandIn

FOLDER = Path(__file__).parent
DUMP, MANIFEST, READS = "database.sql.gz", "manifest.json", "reads.jsonl"
_FREE_TO_DIFFER = ("score", "resume_token")


def migration_digests():
    files = sorted((ROOT / "server/turnkeep_server/store/migrations").glob("*.sql"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


@contextlib.contextmanager
def serving(database, master_key):
    """Yields a server, and its embedding model, to which a dog is a puppy."""

    def meaning(text):
        return [1.0, 0.0] if "puppy" in text or "dog" in text else [0.0, 1.0]

    with ModelStandIn(embed=meaning) as model:
        flags = ("--embedding-url", model.url, "--embedding-model", "sample")
        with Server(database, *flags, env={"TURNKEEP_MASTER_KEY": master_key}) as server:
            yield server.start(), model


def answer(stub, method, fields):
    """The responses as JSON."""
    responses = answers(stub, method, **fields)
    assert isinstance(responses, list), responses
    options = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
    return _lasting([MessageToDict(response, **options) for response in responses])


def _lasting(value):
    if isinstance(value, list):
        # A reply's chunks are deleted a minute after it ends.
        return [_lasting(each) for each in value if not (isinstance(each, dict) and "chunk" in each)]
    if isinstance(value, dict):
        return {name: _lasting(each) for name, each in value.items() if name not in _FREE_TO_DIFFER}
    return value
