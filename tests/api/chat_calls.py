"""Short ways to page, stream a reply and watch, with raw stubs."""

import queue

from tests.api.memory_calls import call
from turnkeep.v1.conversation_pb2 import REPLY_POLICY_QUEUE, REPLY_POLICY_REJECT
from turnkeep.v1.lease_pb2 import LEASE_ACTION_KEEP, LEASE_ACTION_RELEASE, LEASE_ACTION_TAKE, Lease
from turnkeep.v1.reply_pb2 import StreamReplyRequest

POLICIES = {"reject": REPLY_POLICY_REJECT, "queue": REPLY_POLICY_QUEUE}


def take(name, seconds=0):
    return Lease(id=name, action=LEASE_ACTION_TAKE, seconds=seconds)


def keep(name):
    return Lease(id=name, action=LEASE_ACTION_KEEP)


def release(name):
    return Lease(id=name, action=LEASE_ACTION_RELEASE)


def create(stub, conversation_id="chat", user_id="ana", **fields):
    ids = {"user_id": user_id, "conversation_id": conversation_id}
    return call(stub, "CreateConversation", **ids, conversation=fields).conversation


def pages(stub, method, **fields):
    token = ""
    while True:
        page = call(stub, method, page_token=token, **fields)
        yield page
        if not (token := page.next_page_token):
            return


def list_turns(stub, **fields):
    return [turn for page in pages(stub, "ListTurns", **fields) for turn in page.turns]


def list_ids(stub, **fields):
    listed = pages(stub, "ListConversations", **fields)
    return [each.conversation_id for page in listed for each in page.conversations]


def text(turn):
    return "".join(part.text for part in turn.parts)


def path_texts(stub, **fields):
    return [text(turn) for turn in list_turns(stub, **fields)]


class Reply:
    """An open StreamReply. Each method returns once the server has answered it."""

    def __init__(self, stub, user_id="ana", conversation_id="chat", **start):
        self._outbox = queue.SimpleQueue()
        self._sent = 0
        self.send(user_id=user_id, conversation_id=conversation_id, start=start)
        self.call = stub.StreamReply(iter(self._outbox.get, None))
        self.call.add_done_callback(lambda _: self.close())
        self.turn_id = next(self.call).turn_id

    def send(self, **fields):
        self._outbox.put(StreamReplyRequest(**fields))

    def write(self, *chunks):
        for chunk in chunks:
            self.send(chunk=chunk)
        self._sent += len(chunks)
        while next(self.call).acknowledged_chunks < self._sent:
            pass
        return self

    def finish(self, **fields):
        self.send(finish=fields)
        return self.outcome()

    def close(self):
        self._outbox.put(None)

    def outcome(self):
        *_, last = self.call
        assert last.ended
        return last


class Watch:
    """An open WatchConversation, which has had its first response."""

    def __init__(self, stub, **fields):
        self.call = call(stub, "WatchConversation", **fields)
        self.events = []
        self.read()

    def read(self):
        response = next(self.call)
        self.events += response.events
        self.token = response.resume_token

    def until(self, version):
        while not (self.events and self.events[-1].version >= version):
            self.read()
        return self.events

    def take(self, count):
        while len(self.events) < count:
            self.read()
        taken, self.events = self.events[:count], self.events[count:]
        return taken
