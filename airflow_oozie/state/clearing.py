"""The meaning of "cleared". Only a user's clear lets a node that has ended run again.

Airflow also resets a task when it restores it to a DAG or makes its row anew, and it tries a task
again for reasons of its own. None of these is a clear.
"""

from collections.abc import Iterable, Mapping

from airflow_oozie.state.entries import Clears, TaskEntry, TryStamp
from airflow_oozie.state.ledger import RunLedger


def was_cleared(then: TryStamp, now: TryStamp, retries: int, reset_at: int) -> bool:
    """Whether a task was cleared between two of its tries.

    `reset_at` is the task's number in `Clears`. A clear sets `max_tries` to the tries so far plus
    the retries, and nothing else changes it. It comes out the same only if an edit has lowered
    `retry-max` meanwhile.
    """
    if now.try_number <= then.try_number:
        # Either that very try goes on, or the task's row was deleted and its counts began again.
        return reset_at > then.clear_number
    could_be_reset = now.max_tries >= then.try_number + retries
    return now.max_tries != then.max_tries or (
        could_be_reset and now.clear_number != then.clear_number
    )


def still_counts(entry: TaskEntry, task_id: str, clears: Clears) -> bool:
    """Whether others may believe the entry of a task that Airflow will not launch again.

    A task that was cleared, and then marked or skipped before it started, still has its old one.
    """
    return entry.stamp.clear_number >= clears.tasks.get(task_id, 0)


def note_clear(
    run: RunLedger, clear_number: int, states: Mapping[str, str | None], also: Iterable[str] = ()
) -> None:
    """Records which tasks are reset. Whoever first sees the run after a clear calls it."""
    clears = run.clears() if clear_number else Clears()
    if clears.clear_number < clear_number:
        reset = [*also, *(task for task, state in states.items() if state in (None, "restarting"))]
        tasks = {**clears.tasks, **dict.fromkeys(reset, clear_number)}
        run.set_clears(Clears(clear_number=clear_number, tasks=tasks))
