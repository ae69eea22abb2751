"""The connections that tasks have found, on a site whose API server has a secrets backend.

Airflow answers "not found" while that backend is down, and a worker cannot ask it directly. So a
connection that was there is taken to be there still, until the scheduler has found it absent.
"""

from collections.abc import Callable
from dataclasses import dataclass

from airflow_oozie.state.ledger import Ledger
from airflow_oozie.state.store import Database

_KEY = "connections"


@dataclass(frozen=True)
class KnownConnections:
    found: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()
    """The known connections that a task has since been told are not found."""


def note_found(ledger: Ledger, connection_id: str) -> None:
    known = ledger.read(KnownConnections, _KEY)
    if known and connection_id not in known.found:
        ledger.write(_KEY, KnownConnections((*known.found, connection_id), known.doubted))


def is_in_doubt(ledger: Ledger, connection_id: str) -> bool:
    """Whether a connection that was not found is one that was known before.

    If so, the scheduler is asked to look for it.
    """
    known = ledger.read(KnownConnections, _KEY)
    if known is None or connection_id not in known.found:
        return False
    if connection_id not in known.doubted:
        ledger.write(_KEY, KnownConnections(known.found, (*known.doubted, connection_id)))
    return True


def settle_doubts(exists: Callable[[str], bool] | None, database: Database) -> None:
    """`exists` asks the secrets backends, and raises if one is down. None if the site has none."""
    ledger = Ledger(database)
    known = ledger.read(KnownConnections, _KEY)
    if exists is None:
        if known:
            database.remove_below(_KEY)
    elif known is None or known.doubted:
        known = known or KnownConnections()
        absent = {name for name in known.doubted if not exists(name)}
        ledger.write(_KEY, KnownConnections(tuple(n for n in known.found if n not in absent)))
