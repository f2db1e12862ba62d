"""What a server's log says went wrong."""


def errors_in(log):
    """Warnings are for the operator's troubles, such as a lost database. An error is a bug."""
    return [line for line in log.splitlines() if '"level": "error"' in line or "Traceback" in line]
