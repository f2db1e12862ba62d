"""`turnkeep demo`."""

import signal
import sys

from turnkeep_server.cli.people.screen import Screen


def demo() -> None:
    """See what Turnkeep does, on a throwaway server. Nothing is kept."""
    from turnkeep import TurnkeepError
    from turnkeep_server.cli.people.story import tell_story
    from turnkeep_server.errors import StartupError
    from turnkeep_server.testing import throwaway_server

    _on_signals(_leave)
    with Screen() as screen:
        screen.line(("Starting a throwaway server and its PostgreSQL...", "dim"))
        screen.flush()
        with throwaway_server() as server, server.client() as client:
            try:
                tell_story(screen, client)
            except TurnkeepError as error:
                raise StartupError(str(error)) from None
            finally:
                _on_signals(signal.SIG_IGN)
        screen.line()
        screen.paragraph("The server and its data are gone. `turnkeep serve` starts one that lasts.", "dim")


def _leave(number: int, _: object) -> None:
    """Unwinds the stack, which deletes the server. A second Ctrl-C must not cut that short."""
    _on_signals(signal.SIG_IGN)
    sys.exit(128 + number)


def _on_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handler)
