"""Makes a test's database a Citus cluster, when the server that it is on is a coordinator."""

import contextlib
import functools
import re

from turnkeep_server.store import citus

_NODES = "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid"


@functools.cache
def nodes_of(server):
    """The host and port of the coordinator and then of each worker; none on plain PostgreSQL."""
    return [tuple(row) for row in server.query(_NODES)] if server.query(citus.SQL["installed"]) else []


def _on_node(database, host, port):
    return type(database)(re.sub(r"^(\w+://([^/?@]*@)?)[^/?]*", rf"\g<1>{host}:{port}", database.url))


@contextlib.contextmanager
def spanning_workers(server, database):
    """A database belongs to one node, so each worker needs its own, with the extension in it."""
    with contextlib.ExitStack() as stack:
        if nodes := nodes_of(server):
            database.query("CREATE EXTENSION citus")
            database.query("SELECT citus_set_coordinator_host($1, $2)", *nodes[0])
        for worker in nodes[1:]:
            node = _on_node(server, *worker)
            node.query(f"CREATE DATABASE {database.name}")
            stack.callback(node.query, f"DROP DATABASE {database.name} WITH (FORCE)")
            database.workers.append(_on_node(database, *worker))
            database.workers[-1].query("CREATE EXTENSION citus")
            database.query("SELECT citus_add_node($1, $2)", *worker)
        yield
