"""The ceiling: a handler that parses nothing and returns the bytes of a file.

python -m tests.load.baselines.fixed FILE
"""

import sys
from pathlib import Path

import grpc
import uvloop

from tests.load.baselines.serving import serve


async def main(answer: bytes) -> None:
    async def reply(request: bytes, context: grpc.aio.ServicerContext) -> bytes:
        return answer

    handler = grpc.unary_unary_rpc_method_handler(reply)
    await serve({"GetContext": handler, "AppendTurn": handler})


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]).read_bytes()))
