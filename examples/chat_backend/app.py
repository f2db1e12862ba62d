"""A chat backend that streams replies from any OpenAI-compatible endpoint, and keeps nothing itself.

docs/integrations.md says how to run it. It has NO LOGIN: see `current_user`.
"""

import json
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

import openai
import uvicorn
from fastapi import Depends, FastAPI, Header, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field

import turnkeep
from turnkeep.v1.turn_pb2 import ROLE_USER, TURN_STATUS_DELETED, TURN_STATUS_INTERRUPTED

MODEL = os.environ["CHAT_MODEL"]
PROMPT = "You are a helpful assistant."
# Turnkeep gives up on a reply that is silent for this long, so the model has a little less.
SILENCE_SECONDS = 120

memory = turnkeep.AsyncClient()
llm = openai.AsyncOpenAI(base_url=os.environ["OPENAI_BASE_URL"], timeout=SILENCE_SECONDS - 10, max_retries=0)
app = FastAPI()
app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])


async def current_user(x_user: Annotated[str, Header()]) -> str:
    """AUTHENTICATE HERE. This believes a header, so any caller can be anybody.

    A real app checks a session cookie or a token, and returns the id that it proves. Turnkeep's key opens
    every user's data and Turnkeep trusts this id, so nothing else keeps one user out of another's chats.
    """
    return x_user


User = Annotated[str, Depends(current_user)]


async def current_chat(user: User, chat_id: str) -> turnkeep.AsyncConversation:
    return memory.conversation(user, chat_id, format="openai_chat")


Chat = Annotated[turnkeep.AsyncConversation, Depends(current_chat)]


class Message(BaseModel):
    # The browser makes it up, so that a message which is sent again is stored and answered once.
    id: str = Field(min_length=1, max_length=50)
    text: str = Field(min_length=1, max_length=16_000)


async def open_reply(chat: Chat, message: Message) -> AsyncIterator[AsyncIterator[str]]:
    """A dependency, because FastAPI closes those even when the browser leaves in the middle of a reply."""
    # Under "reject", a second message is refused until this exchange ends. Under "queue", it would wait.
    await chat.create(title=message.text[:60], reply_policy="reject", exist_ok=True)
    async with chat.exchange(seconds=SILENCE_SECONDS) as held, aclosing(answer(held, message)) as events:
        # Until the model has accepted the request, a failure can still be an HTTP status.
        await anext(events)
        yield events


async def answer(chat: turnkeep.AsyncConversation, message: Message) -> AsyncGenerator[str, None]:
    context = await chat.append_and_get_context(
        message.text,
        id=f"message/{message.id}",
        instructions=PROMPT,
        token_budget=8000,
        reserve_tokens=1000,
        recall_tokens=800,
    )
    # However this block is left, even by a crash, the text that Turnkeep has received becomes a turn.
    async with (
        chat.stream_reply(id=f"reply/{message.id}", model=MODEL) as reply,
        await llm.chat.completions.create(model=MODEL, stream=True, **context.request) as chunks,
    ):
        yield ""
        complete = False
        try:
            async for chunk in chunks:
                for choice in chunk.choices:
                    complete = complete or choice.finish_reason is not None
                    await reply.write(choice.delta.content)
                    if choice.delta.content:
                        # A browser that leaves cancels this task, and with it any text still on its way.
                        await reply.flush()
                        yield event(text=choice.delta.content)
        except openai.APIError:
            complete = False
        await reply.finish(interrupted=not complete)
    yield event(done=True, interrupted=not complete)


def event(**fields: object) -> str:
    return f"data: {json.dumps(fields)}\n\n"


@app.post("/chats/{chat_id}/messages")
async def send(events: Annotated[AsyncIterator[str], Depends(open_reply)]) -> StreamingResponse:
    return StreamingResponse(events, media_type="text/event-stream")


@app.get("/chats/{chat_id}/messages")
async def list_messages(chat: Chat, page: str = "") -> dict[str, object]:
    found = await chat.list_turns(newest_first=True, page_token=page).page()
    messages = [
        {
            "role": "user" if turn.role == ROLE_USER else "assistant",
            "text": turnkeep.text_of(turn),
            "interrupted": turn.status == TURN_STATUS_INTERRUPTED,
        }
        for turn in found.turns
        if turn.status != TURN_STATUS_DELETED
    ]
    return {"messages": messages, "next_page": found.next_page_token}


@app.get("/chats")
async def list_chats(user: User, page: str = "") -> dict[str, object]:
    found = await memory.user(user).list_conversations(page_token=page).page()
    chats = [{"id": chat.conversation_id, "title": chat.title} for chat in found.conversations]
    return {"chats": chats, "next_page": found.next_page_token}


@app.delete("/chats/{chat_id}", status_code=204)
async def delete_chat(chat: Chat) -> None:
    await chat.forget()


@app.exception_handler(turnkeep.TurnkeepError)
async def memory_failed(_: Request, error: turnkeep.TurnkeepError) -> JSONResponse:
    statuses = {
        turnkeep.InvalidArgument: 400,
        turnkeep.NotFound: 404,
        turnkeep.Conflict: 409,
        turnkeep.TransientError: 503,
    }
    for kind, status in statuses.items():
        if isinstance(error, kind):
            return JSONResponse({"error": error.reason or "UNAVAILABLE"}, status)
    raise error


@app.exception_handler(openai.APIError)
async def model_failed(_: Request, error: openai.APIError) -> JSONResponse:
    return JSONResponse({"error": "MODEL_FAILED"}, 502)


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8000")))
