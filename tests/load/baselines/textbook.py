"""A conversation store as a competent engineer would first write it.

It counts real tokens, orders turns under a row lock and ignores a repeated turn id. It has an index for
each query, prepared statements and a pool. It does not authenticate, encrypt, cache or batch.

python -m tests.load.baselines.textbook DATABASE_URL
"""

import sys

import asyncpg
import grpc
import uvloop

from tests.load.baselines.serving import serve
from turnkeep.v1.context_pb2 import Context
from turnkeep.v1.memory_pb2 import (
    AppendTurnRequest,
    AppendTurnResponse,
    GetContextRequest,
    GetContextResponse,
)
from turnkeep.v1.turn_pb2 import SOURCE_HISTORY, TURN_STATUS_COMPLETE
from turnkeep_server.context.tokens import CONTEXT_OVERHEAD, DEFAULT_ENCODING, count_turn, encoding

SCHEMA = """
CREATE TABLE conversations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id text NOT NULL,
    name text NOT NULL,
    head_seq bigint NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    UNIQUE (user_id, name)
);
CREATE TABLE turns (
    conversation bigint NOT NULL,
    id text NOT NULL,
    seq bigint NOT NULL,
    role smallint NOT NULL,
    body text NOT NULL,
    tokens integer NOT NULL,
    tokens_before bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation, id)
);
CREATE INDEX ON turns (conversation, tokens_before);
"""
FIND = "SELECT id, head_seq, tokens FROM conversations WHERE user_id = $1 AND name = $2"
LOCK = FIND + " FOR UPDATE"
CREATE = "INSERT INTO conversations (user_id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING"
EARLIER = "SELECT seq FROM turns WHERE conversation = $1 AND id = $2"
INSERT = """
INSERT INTO turns (conversation, id, seq, role, body, tokens, tokens_before)
VALUES ($1, $2, $3, $4, $5, $6, $7)
"""
ADVANCE = "UPDATE conversations SET head_seq = $2, tokens = $3 WHERE id = $1"
WINDOW = """
SELECT id, seq, role, body, tokens, date_part('epoch', created_at)::bigint
FROM turns WHERE conversation = $1 AND tokens_before >= $2 ORDER BY tokens_before
"""


class Textbook:
    def __init__(self, pool: asyncpg.Pool) -> None:
        self._pool = pool

    async def append(self, request: AppendTurnRequest, call: grpc.aio.ServicerContext) -> AppendTurnResponse:
        """Four statements for one turn: lock, look for its id, insert, and move the head."""
        owner = request.user_id, request.conversation_id
        counts = [count_turn(turn) for turn in request.turns]
        response = AppendTurnResponse()
        async with self._pool.acquire() as connection, connection.transaction():
            while not (row := await connection.fetchrow(LOCK, *owner)):
                await connection.execute(CREATE, *owner)
            conversation, head, tokens = row
            for turn, count in zip(request.turns, counts, strict=True):
                if not (seq := await connection.fetchval(EARLIER, conversation, turn.id)):
                    seq = head = head + 1
                    text = turn.parts[0].text
                    await connection.execute(
                        INSERT, conversation, turn.id, seq, turn.role, text, count, tokens
                    )
                    tokens += count
                response.seqs.append(seq)
            await connection.execute(ADVANCE, conversation, head, tokens)
        response.version = response.head_seq = head
        if request.HasField("context"):
            await self._read(owner, request.context.token_budget, response.context)
        return response

    async def get(self, request: GetContextRequest, call: grpc.aio.ServicerContext) -> GetContextResponse:
        response = GetContextResponse()
        await self._read(
            (request.user_id, request.conversation_id), request.options.token_budget, response.context
        )
        return response

    async def _read(self, owner: tuple[str, str], budget: int, context: Context) -> None:
        async with (
            self._pool.acquire() as connection,
            connection.transaction(isolation="repeatable_read", readonly=True),
        ):
            conversation, head, tokens = await connection.fetchrow(FIND, *owner)
            rows = await connection.fetch(WINDOW, conversation, tokens - budget + CONTEXT_OVERHEAD)
        total = CONTEXT_OVERHEAD
        for turn_id, seq, role, body, count, created_at in rows:
            turn = context.turns.add(
                id=turn_id,
                role=role,
                seq=seq,
                parent_seq=seq - 1,
                token_count=count,
                status=TURN_STATUS_COMPLETE,
                source=SOURCE_HISTORY,
            )
            turn.parts.add(text=body)
            turn.created_at.seconds = created_at
            total += count
        context.token_count = total
        context.version = context.head_seq = head
        context.omitted_turns = head - len(rows)


async def _no_reset(connection: asyncpg.Connection) -> None:
    """The pool's default sends a query on every release, to clear session state that is never set here."""


async def main(database_url: str) -> None:
    encoding(DEFAULT_ENCODING)
    async with asyncpg.create_pool(database_url, reset=_no_reset) as pool:
        await pool.execute(SCHEMA)
        textbook = Textbook(pool)
        unary = grpc.unary_unary_rpc_method_handler
        await serve(
            {
                "AppendTurn": unary(
                    textbook.append, AppendTurnRequest.FromString, AppendTurnResponse.SerializeToString
                ),
                "GetContext": unary(
                    textbook.get, GetContextRequest.FromString, GetContextResponse.SerializeToString
                ),
            }
        )


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
