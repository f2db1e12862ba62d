"""How far behind the background jobs are."""

from turnkeep_server.store.database import Database
from turnkeep_server.store.statements import statements

SQL = statements("backlog")


async def job_lag(database: Database) -> float:
    """The seconds for which the oldest job that could run has been waiting."""
    return float(await database.fetchval(SQL["job_lag"]))
