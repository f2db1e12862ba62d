"""PgBouncer in transaction mode, in front of a private cluster."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from tests.harness import PATIENCE, Database, wait_until

PROGRAM = shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
MISSING = "PgBouncer is not installed; on Debian, run `apt-get install pgbouncer`"
_SETTINGS = """
[databases]
* = host={sockets} user=turnkeep
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 5432
auth_type = any
pool_mode = transaction
max_client_conn = 500
server_login_retry = 1
log_connections = 0
log_disconnections = 0
; Whoever relies on a session meets another one at once.
server_round_robin = 1
"""


@contextlib.contextmanager
def behind_pooler(url):
    """The cluster at `url`, as a `Database` that servers reach through PgBouncer."""
    assert PROGRAM, MISSING
    host = urlsplit(url).netloc.rpartition("@")[2].partition(":")[0]
    sockets = unquote(host)
    # PgBouncer refuses root, and only the cluster's own account can enter the folder of its socket.
    owner = os.stat(sockets)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(_SETTINGS.format(sockets=sockets, folder=folder))
        for path in (folder, settings):
            os.chown(path, owner.st_uid, -1)
        with subprocess.Popen([PROGRAM, "--quiet", settings], user=owner.st_uid) as process:
            try:
                wait_until(lambda: process.poll() is not None or Path(folder, ".s.PGSQL.5432").exists())
                assert process.poll() is None, "PgBouncer did not start"
                yield Database(url, served_url=url.replace(host, quote(folder, safe="")))
            finally:
                process.kill()
                process.wait(PATIENCE)
