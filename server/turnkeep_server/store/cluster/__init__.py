"""A PostgreSQL cluster of Turnkeep's own, run from the machine's programs and kept in a data folder."""

from turnkeep_server.store.cluster.programs import postgres_program
from turnkeep_server.store.cluster.sharing import has_cluster, private_cluster

__all__ = ["has_cluster", "postgres_program", "private_cluster"]
