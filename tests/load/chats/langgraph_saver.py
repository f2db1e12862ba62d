"""A one-node LangGraph graph on AsyncPostgresSaver, which writes one checkpoint a step."""

import uuid

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from tests.load.chats import CHATS_AT_ONCE
from tests.load.chats.langchain_history import as_messages, trim


class State(MessagesState):
    prompt_length: int


async def _answer(state: State, config: RunnableConfig) -> dict:
    prompt = trim(state["messages"])
    return {"messages": [AIMessage(config["configurable"]["reply"])], "prompt_length": len(prompt)}


async def connect(url: str):
    settings = {"autocommit": True, "row_factory": dict_row}
    pool = AsyncConnectionPool(url, max_size=CHATS_AT_ONCE, kwargs=settings, open=False)
    await pool.open()
    saver = AsyncPostgresSaver(pool)
    await saver.setup()
    graph = StateGraph(State).add_node("answer", _answer).add_edge(START, "answer").compile(saver)

    async def start(history: list[str]):
        thread = {"thread_id": uuid.uuid4().hex}
        await graph.aupdate_state({"configurable": thread}, {"messages": as_messages(history)}, "answer")

        async def step(question: str, reply: str) -> int:
            config = {"configurable": thread | {"reply": reply}}
            state = await graph.ainvoke({"messages": [HumanMessage(question)]}, config, durability="exit")
            return state["prompt_length"]

        return step

    return start
