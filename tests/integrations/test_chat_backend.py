"""The example backend, started as the manual says, on a real server and a stand-in for the model."""

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest

from tests.harness import PATIENCE, ROOT, environment, wait_until
from tests.manual import output_of, shell_blocks

START, CALLS = shell_blocks("docs/integrations.md", "")
STOP, HANG_UP, REFUSE = object(), object(), object()


class Model(BaseHTTPRequestHandler):
    """Streams what the test puts in the next queue of `server.replies`, as it is put there."""

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        steps = self.server.replies.get(timeout=PATIENCE)
        step = steps.get(timeout=PATIENCE)
        self.send_response(429 if step is REFUSE else 200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            while isinstance(step, str):
                self.send_event({"delta": {"content": step}})
                step = steps.get(timeout=PATIENCE)
            if step is STOP:
                self.send_event({"delta": {}, "finish_reason": "stop"})
            if step is not HANG_UP:
                self.wfile.write(b"0\r\n\r\n")

    def send_event(self, choice):
        event = f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        model.requests, model.replies = [], queue.Queue()
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        yield model
        model.shutdown()


def script(model, *steps):
    """Returns the reply's queue, for more steps."""
    reply = queue.Queue()
    for step in steps:
        reply.put(step)
    model.replies.put(reply)
    return reply


@pytest.fixture(scope="module")
def start_backend(shared_servers, database, model, tmp_path_factory):
    variables = environment(
        PATH=os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
        TURNKEEP_ADDRESS=shared_servers[0].address,
        TURNKEEP_API_KEY=database.new_tenant().key,
        OPENAI_BASE_URL=f"http://127.0.0.1:{model.server_port}/v1",
        OPENAI_API_KEY="unused",
        CHAT_MODEL="stand-in",
        PORT="0",
    )

    def start():
        log = tmp_path_factory.mktemp("backend") / "log"
        with log.open("w") as output:
            process = subprocess.Popen(START.split(), cwd=ROOT, env=variables, stdout=output, stderr=output)
        stack.enter_context(process)
        stack.callback(process.kill)
        wait_until(lambda: process.poll() is not None or "running on" in log.read_text(), "the backend")
        assert process.poll() is None, log.read_text()
        url = re.search(r"running on (http://127\.0\.0\.1:\d+)", log.read_text())[1]
        return SimpleNamespace(process=process, url=url, log=log)

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def backend(start_backend):
    return start_backend()


@pytest.fixture
def browser(backend, request):
    with httpx.Client(
        base_url=backend.url, headers={"x-user": request.node.name}, timeout=PATIENCE, trust_env=False
    ) as browser:
        yield browser
    assert "Traceback" not in backend.log.read_text(), backend.log.read_text()


def send(browser, id, text):
    return browser.post("/chats/trip/messages", json={"id": id, "text": text})


@contextlib.contextmanager
def sending(browser, id, text, url=""):
    with browser.stream("POST", f"{url}/chats/trip/messages", json={"id": id, "text": text}) as response:
        yield events(response)


def events(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)


def stored(browser):
    messages = browser.get("/chats/trip/messages").json()["messages"]
    return [message["text"] + "…" * message["interrupted"] for message in reversed(messages)]


def test_the_manuals_calls_work(backend, model):
    script(model, "Noted.", STOP)
    output = output_of(CALLS.replace("http://127.0.0.1:8000", backend.url), no_proxy="*")
    assert 'data: {"text": "Noted."}' in output
    assert '"text":"I live in Lisbon."' in output


def test_a_reply_streams_alone_and_the_next_request_remembers_it(browser, model):
    reply = script(model, "Not")
    with sending(browser, "1", "I live in Lisbon.") as stream:
        assert next(stream) == {"text": "Not"}
        second = send(browser, "2", "Hello?")
        assert (second.status_code, second.json()) == (409, {"error": "REPLY_IN_PROGRESS"})
        reply.put("ed.")
        reply.put(STOP)
        assert list(stream) == [{"text": "ed."}, {"done": True, "interrupted": False}]
    script(model, "Lisbon.", STOP)
    assert send(browser, "3", "Where?").status_code == 200
    sent = [message["content"] for message in model.requests[-1]["messages"]]
    assert sent == ["You are a helpful assistant.", "I live in Lisbon.", "Noted.", "Where?"]


def test_a_message_is_stored_and_answered_once_however_often_it_is_sent(browser, model):
    script(model, REFUSE)
    script(model, "Hi.", STOP)
    assert [send(browser, "1", "Hello").status_code for _ in range(3)] == [502, 200, 409]
    assert stored(browser) == ["Hello", "Hi."]


@pytest.mark.parametrize("ending", [HANG_UP, None], ids=["cut off", "no finish reason"])
def test_a_model_that_breaks_off_leaves_an_interrupted_reply(browser, model, ending):
    script(model, "Once upon", ending)
    assert list(events(send(browser, "1", "A story?")))[-1] == {"done": True, "interrupted": True}
    assert stored(browser) == ["A story?", "Once upon…"]


def test_a_browser_that_leaves_keeps_its_text_and_frees_the_chat(browser, model):
    reply = script(model, "Once upon")
    with sending(browser, "1", "A story?") as stream:
        next(stream)
    script(model, "A time.", STOP)
    wait_until(lambda: send(browser, "2", "Go on.").status_code == 200, "the chat to be free")
    reply.put(HANG_UP)
    assert stored(browser) == ["A story?", "Once upon…", "Go on.", "A time."]


def test_another_backend_goes_on_where_a_killed_one_stopped(browser, start_backend, model):
    doomed, reply = start_backend(), script(model, *"x" * 100)
    with sending(browser, "1", "A story?", doomed.url) as stream:
        for _ in range(100):
            next(stream)
        doomed.process.kill()
    script(model, "A time.", STOP)
    wait_until(lambda: send(browser, "2", "Go on.").status_code == 200, "the chat to be free")
    reply.put(HANG_UP)
    assert re.fullmatch(r"A story\? x+… Go on\. A time\.", " ".join(stored(browser)))


def test_a_chat_is_its_users_alone_until_it_is_deleted(browser, model):
    script(model, "Hi.", STOP)
    send(browser, "1", "Hello")
    other = {"x-user": "somebody else"}
    assert browser.get("/chats", headers=other).json()["chats"] == []
    assert browser.get("/chats/trip/messages", headers=other).status_code == 404
    browser.delete("/chats/trip", headers=other)
    assert browser.get("/chats").json()["chats"] == [{"id": "trip", "title": "Hello"}]
    assert browser.delete("/chats/trip").status_code == 204
    assert browser.get("/chats/trip/messages").status_code == 404


def test_bad_requests_store_nothing(browser):
    assert send(browser, "1", "").status_code == 422
    assert browser.post(f"/chats/{'x' * 300}/messages", json={"id": "1", "text": "Hi"}).status_code == 400
    assert browser.get("/chats", params={"page": "nonsense"}).status_code == 400
    assert browser.get("/chats", headers={"host": "example.com"}).status_code == 400
    assert browser.get("/chats").json()["chats"] == []
