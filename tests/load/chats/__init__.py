"""One chat step in each library: store the question, get the prompt, store the reply.

A contender is an async function that takes where to connect and returns `start`. `await start(history)`
stores a new chat's first turns, which alternate from the user's, and returns `step`.
`step(question, reply)`, blocking or async, returns how many messages its prompt had.

All but `turnkeep_client` run in an environment of their own, made from `requirements.txt`.
"""

BUDGET = 4000
# For libraries that cannot trim by tokens: as many of the generated turns as fit the budget on average.
LAST_TURNS = 72
CHATS_AT_ONCE = 16
