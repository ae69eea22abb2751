"""Waits for inputs in the triggerer, where waiting holds no worker slot."""

import dataclasses
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from airflow.sdk.exceptions import AirflowRuntimeError
from airflow.triggers.base import TaskSuccessEvent, TriggerEvent

from airflow_oozie.coordinator.availability import Availability, Chosen, InputCheck, RequiredInputs
from airflow_oozie.coordinator.missing import Missing, describe_missing
from airflow_oozie.errors import SetupError
from airflow_oozie.runtime.input_storage import InputStorage
from airflow_oozie.secrets.vault import Vault
from airflow_oozie.sensors.polling import StateTrigger, from_json, in_thread, seconds_until, to_json
from airflow_oozie.sensors.wake_up import sleep_until_written
from airflow_oozie.state import new_data
from airflow_oozie.state.airflow.worker import ApiStore
from airflow_oozie.state.entries import InputEntry
from airflow_oozie.state.ledger import Ledger, RunLedger
from airflow_oozie.state.store import LedgerError, RunId

_RELIST_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class InputWait:
    """The inputs and deadline of a sensor's wait.

    It holds no secret, and its times are absolute.
    """

    need: RequiredInputs
    user: str | None
    default_fs: str | None
    deadline: datetime
    skip_after: datetime | None
    interval: float
    found: Sequence[str] = ()
    waited_for: Mapping[str, str] | None = None
    """The digests of the inputs waited for, which the sensor is to record.

    If they are given, the trigger ends the task and spares it a launch.
    """


@dataclass(frozen=True)
class InputVerdict:
    status: Literal["READY", "TIMEDOUT", "SKIPPED", "FAILED"]
    message: str = ""
    chosen: Chosen | None = None


class InputPoller:
    """Makes one check at a time, for the sensor at first and then for its trigger."""

    def __init__(
        self,
        wait: InputWait,
        log: Any,
        record: Callable[..., object] = lambda **changes: None,
        vault: Vault | None = None,
    ) -> None:
        """`record` is given the fields of the sensor's `InputEntry` that say what is missing."""
        self._record = record
        self._redact = (vault or Vault()).redact
        self._exists = InputStorage(wait.user, wait.default_fs).exists
        self.inputs = InputCheck(wait.need, self._exists, wait.found)
        self._wait = wait
        self._log = log
        self._missing: Sequence[str] | None = None
        self._listed_at = 0.0
        self.lacking: set[str] = set()
        """The digests of the instances that were missing when all were last asked about."""

    def poll(self, *, may_skip: bool = True) -> InputVerdict | None:
        """Checks the inputs once, and gives the verdict, or None while the wait goes on."""
        wait, now = self._wait, datetime.now(UTC)
        if may_skip and wait.skip_after and now > wait.skip_after:
            return InputVerdict("SKIPPED")
        is_last = now >= wait.deadline
        try:
            finding = self._check(now, thorough=is_last)
        except SetupError as error:
            return InputVerdict("FAILED", str(error))
        except OSError as error:
            self._missing = None
            outage = f"Storage gave no answer, so the data may be there: {self._redact(str(error))}"
            self._log.error("%s", outage)
            return InputVerdict("TIMEDOUT", outage) if is_last else None
        if finding.chosen is not None:
            return InputVerdict("READY", chosen=finding.chosen)
        return (
            InputVerdict("TIMEDOUT", _listing("Missing", self._describe(finding).lines()))
            if is_last
            else None
        )

    def _check(self, now: datetime, *, thorough: bool) -> Availability:
        """Asks about every missing instance only now and then, or when there is news."""
        is_recent = time.monotonic() - self._listed_at < _RELIST_SECONDS
        if self._missing is not None and is_recent and not thorough:
            finding = self.inputs.check(now, thorough=False)
            if finding.chosen is not None or not self._has_news(finding):
                return finding
        finding = self.inputs.check(now)
        self._listed_at = time.monotonic()
        if finding.chosen is None:
            missing = self._describe(finding)
            if finding.missing != self._missing:
                self._log.info("%s", _listing("Waiting for", missing.lines()))
            self._missing = finding.missing
            markers = (marker for entry in finding.missing for marker in entry.split(" or "))
            self.lacking = {
                digest for marker in markers for digest in new_data.instances_of(marker)
            }
            shown = [self._redact(marker) for marker in finding.missing]
            self._record(missing=shown, waiting=missing, checked=now)
        return finding

    def _describe(self, finding: Availability) -> Missing:
        wait = self._wait
        return describe_missing(
            wait.need, finding.missing, wait.deadline, wait.default_fs, self._redact
        )

    def _has_news(self, quick: Availability) -> bool:
        """The quick check asks about the newest instance, and data mostly comes oldest first."""
        listed = self._missing or ()
        is_marker = len(listed) > 1 and " " not in listed[-1]
        return quick.missing[:1] != listed[:1] or (is_marker and self._exists(listed[-1]))


def _listing(heading: str, missing: Sequence[str]) -> str:
    return "\n  ".join([f"{heading}:", *missing])


class InputTrigger(StateTrigger):
    async def run(self) -> AsyncIterator[TriggerEvent]:
        wait = from_json(InputWait, self.state)
        poller = InputPoller(wait, self.log, self._record)
        while (verdict := await in_thread(poller.poll)) is None:
            seconds = seconds_until(wait.interval, wait.deadline, wait.skip_after)
            await sleep_until_written(seconds, poller.lacking)
        may_end = verdict.status == "READY" and wait.waited_for and not verdict.chosen
        passed = partial(self._record, is_passed=True, waited_for=wait.waited_for)
        if may_end and await in_thread(passed):
            self.log.info("The input is ready.")
            yield TaskSuccessEvent()
        else:
            yield TriggerEvent(to_json(verdict))

    def _record(self, **changes: Any) -> bool:
        """Changes the sensor's entry. While the task is deferred, its trigger is the one writer."""
        task = self.task_instance
        if task is None:
            return False
        try:
            ledger = RunLedger(Ledger(ApiStore()), RunId(task.dag_id, task.run_id))
            if (entry := ledger.task(InputEntry, task.task_id)) is None:
                return False
            ledger.set_task(task.task_id, dataclasses.replace(entry, **changes))
        except (AirflowRuntimeError, LedgerError) as error:
            self.log.warning("The sensor's entry in the ledger could not be written: %s", error)
            return False
        return True
