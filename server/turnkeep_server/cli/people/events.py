"""How a watched conversation's changes read in a terminal."""

from turnkeep.v1.turn_pb2 import Turn
from turnkeep.v1.watch_pb2 import Event, ReplyChunk
from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.screen import Screen
from turnkeep_server.cli.people.transcript import INDENT, heading, print_turn


class Narrator:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        # The reply that was the last thing printed, and how much of it stands there unbroken.
        self._reply: str | None = None
        self._reply_bytes = 0

    def tell(self, event: Event) -> None:
        screen = self._screen
        match event.WhichOneof("change"):
            case "chunk":
                self._continue(event.chunk)
                return
            case "appended":
                remarks = ["off the current path"] * event.off_path
                if self._is_on_screen(event.appended):
                    screen.line(*heading(event.appended, "the reply above", *remarks))
                else:
                    print_turn(screen, event.appended, *remarks)
            case "edited":
                print_turn(screen, event.edited, "edited")
            case "deleted_seq":
                screen.line((f"#{event.deleted_seq} was deleted.", "yellow"))
            case "head_seq":
                place = f"#{event.head_seq}" if event.head_seq else "the start"
                screen.line((f"The head moved to {place}.", "yellow"))
            case "updated":
                screen.line((f"The details changed. Title: {label(event.updated.title)}", "yellow"))
        self._reply = None

    def _continue(self, chunk: ReplyChunk) -> None:
        if chunk.turn_id != self._reply:
            self._reply, self._reply_bytes = chunk.turn_id, 0
            self._screen.line(("A reply goes on:" if chunk.offset else "A reply begins:", "green"))
        self._screen.flow(chunk.text, indent=INDENT)
        self._reply_bytes += len(chunk.text.encode())

    def _is_on_screen(self, turn: Turn) -> bool:
        sizes = [len(part.text.encode()) for part in turn.parts]
        return turn.id == self._reply and sizes == [self._reply_bytes]
