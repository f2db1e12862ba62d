"""Puts the operations together from the store, the cache and the models."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from turnkeep_server.cli.models import embedder_of, summariser_of
from turnkeep_server.cli.settings import Settings
from turnkeep_server.failures import repeat
from turnkeep_server.idle_cache import SWEEP_SECONDS, IdleCache
from turnkeep_server.jobs.embedding import Embedding
from turnkeep_server.jobs.runner import Runner
from turnkeep_server.jobs.summarising import Summarising
from turnkeep_server.memory.appending import Appending
from turnkeep_server.memory.auditing import Auditing
from turnkeep_server.memory.browsing import Browsing
from turnkeep_server.memory.contexts import Contexts
from turnkeep_server.memory.conversations import Conversations
from turnkeep_server.memory.endings import Endings
from turnkeep_server.memory.exporting import Exporting
from turnkeep_server.memory.fact_cache import FactCache
from turnkeep_server.memory.facts import FactKeeping
from turnkeep_server.memory.forgetting import Forgetting
from turnkeep_server.memory.importing import Importing
from turnkeep_server.memory.indexes import Embeddings, Indexes
from turnkeep_server.memory.leasing import Leasing
from turnkeep_server.memory.notes import Noting
from turnkeep_server.memory.projects import Sharing
from turnkeep_server.memory.replying import Replying
from turnkeep_server.memory.revising import Revising
from turnkeep_server.memory.searching import Searching
from turnkeep_server.memory.support import SupportView
from turnkeep_server.memory.tails import Tails
from turnkeep_server.memory.wakeups import POLL_SECONDS, ROLL_CALL_SECONDS, Wakeups
from turnkeep_server.memory.watching import Watching
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.rpc.roles import Roles
from turnkeep_server.store.appends import Appends
from turnkeep_server.store.audit import AuditLog
from turnkeep_server.store.catalog import Catalog
from turnkeep_server.store.database import Database
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.exports import Exports
from turnkeep_server.store.fact_imports import FactImports
from turnkeep_server.store.facts import UserFacts
from turnkeep_server.store.history import History
from turnkeep_server.store.imports import Imports
from turnkeep_server.store.jobs import EMBEDDINGS, SUMMARY, Job, JobQueue
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.locks import Locks
from turnkeep_server.store.pins import Pins
from turnkeep_server.store.projects import Projects
from turnkeep_server.store.reads import Reads
from turnkeep_server.store.replies import Replies
from turnkeep_server.store.retention import Retention
from turnkeep_server.store.revisions import Revisions
from turnkeep_server.store.search import SearchData
from turnkeep_server.store.summaries import Summaries
from turnkeep_server.store.watches import Watches


class Parts(NamedTuple):
    operations: list[object]
    # Each runs until it is cancelled.
    background: list[Callable[[], Coroutine[None, None, None]]]
    cache: IdleCache
    contexts: Contexts
    runner: Runner
    roles: Roles


@asynccontextmanager
async def wired(
    settings: Settings, database: Database, keyring: Keyring, erasure: Erasure
) -> AsyncIterator[Parts]:
    summariser, embedder = summariser_of(settings), embedder_of(settings)
    locks = Locks(database, keyring)
    reads = Reads(database, keyring)
    appends = Appends(database, keyring, erasure)
    summaries = Summaries(database, keyring, locks)
    facts = UserFacts(database, keyring, locks)
    projects = Projects(database, keyring, locks)
    search_data = SearchData(database, keyring, locks)
    catalog = Catalog(database, keyring, erasure)
    history = History(database, keyring)
    replies = Replies(database, keyring)
    watches = Watches(database)
    retention = Retention(database)
    queue = JobQueue(database)
    cache = IdleCache(settings.cache_mb << 20)

    steps: dict[str, Callable[[Job], Awaitable[None]]] = {}
    embeddings = None
    if summariser:
        steps[SUMMARY] = Summarising(summariser, reads, summaries, queue).step
    if embedder:
        embedding = Embedding(embedder, search_data, queue, cache)
        steps[EMBEDDINGS], embeddings = embedding.step, Embeddings(embedder.name, embedding.of_query)
    wishes = Wishes(steps)
    # An endpoint's work is mostly waiting, while local work competes with calls.
    at_once = 4 if settings.summary_url or settings.embedding_url else 1
    runner = Runner(queue, wishes, steps, lease_seconds=settings.job_lease_seconds, at_once=at_once)

    tails = Tails(reads, cache)
    searching = Searching(reads, search_data, Indexes(reads, search_data, cache, wishes, embeddings))
    contexts = Contexts(reads, cache, tails, FactCache(facts, projects, cache), searching, wishes)
    wakeups = Wakeups(watches)
    endings = Endings(replies, wakeups)
    leasing = Leasing(replies, endings)
    conversations = Conversations(catalog, wakeups)
    watching = Watching(history, catalog, wakeups)
    noting = Noting(Pins(locks), summaries)
    auditing = Auditing(AuditLog(database))
    masked_cache = IdleCache(settings.cache_mb << 18)
    support = SupportView(database, keyring, masked_cache, conversations, noting, watching)
    operations = [
        contexts,
        searching,
        Appending(appends, tails, contexts, leasing, wakeups, wishes),
        conversations,
        Browsing(history),
        Revising(Revisions(database), history, leasing, wakeups, cache),
        leasing,
        Replying(replies, leasing, endings, wakeups),
        watching,
        Forgetting(erasure, keyring, cache),
        noting,
        auditing,
        FactKeeping(facts),
        Sharing(projects),
        Exporting(Exports(database, keyring, catalog), history, facts),
        Importing(Imports(database, keyring, erasure), FactImports(database, keyring, locks)),
    ]
    background = [
        partial(repeat, cache.sweep, SWEEP_SECONDS),
        partial(repeat, masked_cache.sweep, SWEEP_SECONDS),
        partial(repeat, keyring.cache.sweep, SWEEP_SECONDS),
        partial(repeat, erasure.purge_abandoned, 10),
        partial(repeat, retention.sweep, 1),
        partial(repeat, retention.tend_policies, 60),
        partial(repeat, wakeups.poll, POLL_SECONDS),
        partial(repeat, wakeups.roll_call, ROLL_CALL_SECONDS),
        partial(repeat, watches.drop_expired, 60),
        partial(repeat, endings.sweep, 1),
    ]
    try:
        yield Parts(operations, [*background, runner.run], cache, contexts, runner, Roles(support, auditing))
    finally:
        await asyncio.gather(*(model.aclose() for model in (summariser, embedder) if model))
