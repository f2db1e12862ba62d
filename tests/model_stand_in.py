"""An OpenAI-compatible endpoint on loopback, with scripted failures and pauses.

    with ModelStandIn() as model:
        pause = Pause()
        model.script(Reply(status=429), pause, completion(""))
        ...  # Point a summariser, an embedder or a server at `model.url`.

Each request takes the script's next step. After the script, every request succeeds.
"""

import collections
import contextlib
import json
import re
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSIONS = 64


@dataclass
class Reply:
    """`body` is bytes, or a value to send as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Pause:
    """Holds one request until `resume` is set, then answers it normally."""

    def __init__(self):
        self.reached, self.resume = threading.Event(), threading.Event()


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])


def completion(content):
    return Reply({"choices": [{"message": {"role": "assistant", "content": content}}]})


def word_counts(text):
    """A vector that is near those of texts with the same words."""
    vector = [0.01] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class ModelStandIn:
    """By default the answer to the Nth request for a completion is `Summary N.`"""

    def __init__(self, complete=None, embed=word_counts):
        self.requests = []
        self._complete = complete or (lambda _: f"Summary {len(self.requests)}.")
        self._embed = embed
        self._steps = collections.deque()
        self._pauses = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def script(self, *steps):
        self._pauses += [step for step in steps if isinstance(step, Pause)]
        self._steps += steps

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for pause in self._pauses:
            pause.resume.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._steps.popleft() if self._steps else None
            reply = step if isinstance(step, Reply) else self._success(request)
        if isinstance(step, Pause):
            step.reached.set()
            step.resume.wait()
        return reply

    def _success(self, request):
        if request.path == "/v1/chat/completions":
            return completion(self._complete(request))
        if request.path == "/v1/embeddings":
            vectors = enumerate(map(self._embed, request.body["input"]))
            # Last first, because only `index` promises an order.
            return Reply({"data": [{"index": index, "embedding": row} for index, row in vectors][::-1]})
        return Reply(status=404)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body))
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        # The caller may have timed out or been killed.
        with contextlib.suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"content-length": len(content)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
