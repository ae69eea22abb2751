"""Keeps an action's result on its worker, for when Airflow's API is away until the task is killed.

The file is sealed as any entry of the ledger is. It lies with the logs, which every worker can
write, and which workers often share.
"""

import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from airflow_oozie.state.entries import NodeEntry
from airflow_oozie.state.ledger import Ledger
from airflow_oozie.state.store import LedgerError

_LONGEST_WAIT_SECONDS = 120


class ResultFile:
    def __init__(self, ledger: Ledger, log_folder: Path, attempt_id: str) -> None:
        self._ledger = ledger
        self._id = uuid.UUID(attempt_id).hex
        self._file = log_folder / "oozie-attempts" / f"{self._id}.entry"
        # An action begins in one thread, and may be stopped from another.
        self._lock = FileLock(self._file.with_suffix(".lock"), thread_local=False)

    def begin(self, running: NodeEntry) -> None:
        with suppress(OSError):
            self._lock.acquire()
            self._write(running)

    def end(self, ended: NodeEntry) -> None:
        self._write(ended)
        self._lock.release()

    def read(self) -> NodeEntry | None:
        """Gives the entry that the attempt left, once its process is gone.

        The result is None if this worker cannot tell.
        """
        try:
            # A scheduler that restarts gives a task up while its process is still alive.
            with self._lock.acquire(timeout=_LONGEST_WAIT_SECONDS):
                return self._ledger.opened(NodeEntry, self._id, self._file.read_text())
        except (OSError, ValueError, LedgerError):
            return None

    def remove(self) -> None:
        for file in (self._file, self._file.with_suffix(".lock")):
            with suppress(OSError):
                file.unlink()

    def _write(self, entry: NodeEntry) -> None:
        """A file that cannot be written must not go on saying that the action is unfinished."""
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(self._ledger.sealed(self._id, entry))
        except OSError:
            self.remove()
