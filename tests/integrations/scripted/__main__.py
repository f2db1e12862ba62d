"""One run in a process of its own: FRAMEWORK TEXT. Prints its messages, and the model's first request."""

import asyncio
import importlib
import json
import sys

from turnkeep import Client

framework, text = sys.argv[1:]
agent = importlib.import_module(f"tests.integrations.scripted.{framework}").Scripted(Client())
messages = asyncio.run(agent.say(framework, text, image=True))
print(json.dumps({"own": agent.plain(messages), "seen": agent.plain(agent.seen[0])}))
