"""Sends prepared requests through ghz."""

import io
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from google.protobuf import descriptor_pb2, proto
from google.protobuf.message import Message

from tests.load.report import BenchError
from turnkeep.v1.memory_service_pb2 import DESCRIPTOR

SERVICE = DESCRIPTOR.services_by_name["MemoryService"]
INSTALL = "go install github.com/bojand/ghz/cmd/ghz@v0.121.0"


def program() -> str:
    path = os.pathsep.join([*os.get_exec_path(), str(Path.home() / "go" / "bin")])
    if found := shutil.which("ghz", path=path):
        return found
    raise BenchError(f"ghz is not on PATH or in ~/go/bin. Install it with: {INSTALL}")


def send(
    address: str, key: str, method: str, requests: Sequence[Message], in_flight: int
) -> dict[str, float]:
    """Makes one call for each request, and returns their rate and latency. All must succeed."""
    calls = len(requests)
    flags = [f"--total={calls}", f"--concurrency={min(in_flight, calls)}", "--timeout=60s"]
    result = report_of(address, key, method, requests, flags)
    if (statuses := result["statusCodeDistribution"]) != {"OK": calls}:
        errors = "; ".join(list(result["errorDistribution"])[:3])
        raise BenchError(f"{calls} calls to {method} ended as {statuses}: {errors}")
    latency = {point["percentage"]: point["latency"] / 1e6 for point in result["latencyDistribution"]}
    return {"calls/s": result["rps"], "p50 ms": latency[50], "p99 ms": latency[99]}


def report_of(address: str, key: str, method: str, requests: Sequence[Message], flags: Sequence[str]) -> dict:
    """ghz's own report of a run that cycles through `requests`."""
    encoded = io.BytesIO()
    for request in requests:
        proto.serialize_length_prefixed(request, encoded)
    with tempfile.TemporaryDirectory() as folder:
        inputs = {
            "protoset": _opaque_protoset(method),
            "binary-file": encoded.getvalue(),
            "metadata-file": json.dumps({"authorization": f"Bearer {key}"}).encode(),
        }
        for flag, content in inputs.items():
            Path(folder, flag).write_bytes(content)
        command = [
            program(),
            *(f"--{flag}={Path(folder, flag)}" for flag in inputs),
            f"--call={SERVICE.full_name}/{method}",
            *flags,
            "--insecure",
            "--disable-template-data",
            "--format=json",
            address,
        ]
        # ghz's small heap would otherwise be collected every few dozen answers, on the server's cores.
        environment = os.environ | {"GOGC": "800"}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise BenchError(f"ghz failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


def _opaque_protoset(method: str) -> bytes:
    """Declares the messages without fields, so that ghz passes their bytes through.

    Decoding a context by reflection costs ghz more than building it costs the server.
    """
    package = DESCRIPTOR.package
    opaque = f".{package}.Bytes"
    file = descriptor_pb2.FileDescriptorProto(name="opaque.proto", package=package, syntax="proto3")
    file.message_type.add(name="Bytes")
    file.service.add(name=SERVICE.name).method.add(name=method, input_type=opaque, output_type=opaque)
    return descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()
