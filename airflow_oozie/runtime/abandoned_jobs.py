"""Cancels the external jobs that a run still had when it ended or was deleted.

The ledger queues this callback by its path, and a triggerer keeps it until it is done.
"""

import asyncio
import logging
from typing import Any

from asgiref.sync import sync_to_async

from airflow_oozie.backends import current_backend
from airflow_oozie.workflow.backend import ExternalJob, control_of

_LONGEST_PAUSE_SECONDS = 300
_log = logging.getLogger(__name__)


async def cancel(job: dict[str, Any]) -> None:
    def attempt() -> None:
        external = ExternalJob(**job)
        control_of(external, current_backend()).cancel(external, log=_log.info)

    pause = 5
    while True:
        try:
            return await sync_to_async(attempt, thread_sensitive=False)()
        except OSError as error:
            _log.warning("%s could not be cancelled, and will be tried again: %s", job["id"], error)
        await asyncio.sleep(pause := min(pause * 2, _LONGEST_PAUSE_SECONDS))
