"""Takes several moves through their steps side by side, so that none waits for another."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.errors import RecordError, SetupError
from airflow_oozie.migration.oozie_client import Unreachable
from airflow_oozie.secrets.vault import Vault

FAULTS = (RecordError, Refusal, SetupError, OSError)
_PAUSE_SECONDS = 3
_MOST_LISTED = 40


class Waiting(str):
    """A step that says what the move is waiting for. Any other says what has been done."""


@dataclass(kw_only=True)
class CoordinatorMove:
    """One coordinator's move. Each step asks both systems first, so it can start again anywhere."""

    oozie_id: str
    dag_id: str | None = None
    plan: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    steps: Iterator[str] | None = None
    """The steps that make the move, or None if there is nothing to do."""
    error: str | None = None
    problems: list[str] = field(default_factory=list)
    """The things that Airflow lacks, if that is the error."""

    def fail(self, error: Exception) -> None:
        if isinstance(error, Unreachable):
            raise error
        self.error, self.steps = Vault().redact(str(error)), None


def listed(times: Sequence[str]) -> str:
    """Writes out a few nominal times in full, and many as their count, first and last."""
    if len(times) <= _MOST_LISTED:
        return ", ".join(times)
    return f"{len(times)} periods, from {times[0]} to {times[-1]}"


def carry_out(
    moves: Sequence[CoordinatorMove],
    say: Callable[[CoordinatorMove, str], None],
    seconds: int | None,
) -> None:
    began, waits = time.monotonic(), dict[str, str]()
    while pending := [move for move in moves if move.steps]:
        for move in pending:
            waiting = _advance(move, say)
            if waiting and waits.get(move.oozie_id) != waiting:
                say(move, waiting)
                waits[move.oozie_id] = waiting
            if waiting and seconds is not None and time.monotonic() - began > seconds:
                move.fail(RecordError(f"gave up {waiting}. Run the command again to go on"))
        if any(move.steps for move in pending):
            time.sleep(_PAUSE_SECONDS)


def _advance(move: CoordinatorMove, say: Callable[[CoordinatorMove, str], None]) -> Waiting | None:
    try:
        for step in move.steps or ():
            if isinstance(step, Waiting):
                return step
            say(move, step)
    except FAULTS as error:
        move.fail(error)
    move.steps = None
    return None
