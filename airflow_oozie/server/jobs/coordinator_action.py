"""One run of a coordinator, as an Oozie coordinator action."""

from functools import cached_property
from typing import Any

from airflow_oozie.coordinator.clock import Clock, instant
from airflow_oozie.server.jobs import formats
from airflow_oozie.server.jobs.runs import Run
from airflow_oozie.server.jobs.workflow_job import WorkflowJob
from airflow_oozie.state.entries import InputEntry
from airflow_oozie.state.status import job_status, read_facts, reasons_for_giving_up


class CoordinatorAction:
    def __init__(self, run: Run) -> None:
        assert run.record.nominal_time and run.action_id
        self.job_id = run.coordinator_id
        self.run = run
        self.workflow = WorkflowJob(run)
        self.nominal_time = instant(run.record.nominal_time)
        clock = Clock.of_time(run.deployment.coordinator.schedule["start"])
        self.nominal_text = clock.format(self.nominal_time)
        self.number = run.record.number
        self.id = run.action_id

    @cached_property
    def why_not_started(self) -> str | None:
        reasons = reasons_for_giving_up(self.run.state, self.run.coordinator)
        return next((found.message for found in reasons if found.status == self.status), None)

    @cached_property
    def status(self) -> str:
        run = self.run
        facts = read_facts(
            run.row.state,
            run.state,
            run.layout,
            control=run.controls.get("status"),
            coordinator=run.coordinator,
        )
        status = job_status(facts)
        return "FAILED" if run.damage and run.is_over else status

    @cached_property
    def missing(self) -> list[str]:
        return [uri for entry in self.waiting_sensors.values() for uri in entry.missing]

    @cached_property
    def waiting_sensors(self) -> dict[str, InputEntry]:
        """Gives the last finding of each sensor that has not passed, by its task id."""
        if self.status not in ("WAITING", "TIMEDOUT") or self.run.row.state == "queued":
            return {}
        sensors = {**self.run.coordinator.sensors, **self.run.deployment.coordinator.sensors}
        state = self.run.state
        waiting = (t for t in sensors if state.states.get(t) not in (None, "success", "removed"))
        return {task: entry for task in waiting if (entry := state.ledger.task(InputEntry, task))}

    def info(self) -> dict[str, Any]:
        row = self.run.row
        has_started = row.state != "queued" and self.workflow.has_started
        pushed = [uri for uri in self.missing if uri.startswith("hcat:")]
        return {
            "id": self.id,
            "coordJobId": self.job_id,
            "actionNumber": self.number,
            "nominalTime": formats.date(self.nominal_time),
            "createdTime": formats.date(row.queued_at or row.start_date),
            "lastModifiedTime": formats.date(
                row.end_date or row.last_scheduling_decision or row.queued_at
            ),
            "status": self.status,
            "externalId": self.workflow.id if has_started else None,
            "externalStatus": None,
            "missingDependencies": "#".join(uri for uri in self.missing if uri not in pushed),
            "pushMissingDependencies": "#".join(pushed),
            "errorCode": None,
            "errorMessage": self.why_not_started if self.status == "FAILED" else None,
            "consoleUrl": f"{self.run.deployment.caller.base_url}{self.run.page}/plugin/oozie-run",
            **dict.fromkeys(("type", "createdConf", "runConf", "trackerUri")),
            "toString": f"CoordinatorAction name[{self.id}] status[{self.status}]",
        }
