"""Questions about processes that a test has started."""

import psutil


def has_ended(process):
    """True for a zombie too: an orphan stays one wherever process 1 does not collect it."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def postmaster(folder):
    """The main process of the private cluster in a data folder."""
    return psutil.Process(int((folder / "postgres" / "postmaster.pid").read_text().split()[0]))
