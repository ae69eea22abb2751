"""A run's workflow, or one of its sub-workflows, as an Oozie job."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import javaproperties

from airflow_oozie import el
from airflow_oozie.actions.subworkflow import SubWorkflow
from airflow_oozie.core import ids
from airflow_oozie.el.expressions import evaluate_partly
from airflow_oozie.secrets.vault import visible
from airflow_oozie.server.errors import OozieError, bad_parameter
from airflow_oozie.server.jobs import formats
from airflow_oozie.server.jobs.runs import Run
from airflow_oozie.state import run_control
from airflow_oozie.state.entries import InputEntry, NodeEntry
from airflow_oozie.state.in_task_workflows import InTaskWorkflow
from airflow_oozie.state.status import Facts, job_status, read_facts
from airflow_oozie.workflow.children import FAILED_NODES, SKIPPED_NODES
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.model import Decision, Step
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.progress import Progress
from airflow_oozie.workflow.sealing import printable

_UNDER_WAY = {"running": "RUNNING", "up_for_retry": "USER_RETRY", "deferred": "RUNNING"}


@dataclass(frozen=True)
class NodeRun:
    """A node that was entered."""

    name: str
    type: str
    status: str
    outcome: Outcome
    task_id: str
    started: datetime | None
    ended: datetime | None


class WorkflowJob:
    def __init__(self, run: Run, parent: "tuple[WorkflowJob, str] | None" = None) -> None:
        self.run = run
        self.parent = parent
        self.id: str = ids.child_id(parent[0].id, parent[1]) if parent else run.workflow_id

    @cached_property
    def layout(self) -> Layout:
        return self.parent[0].layout.groups[self.parent[1]] if self.parent else self.run.layout

    @property
    def name(self) -> str:
        return evaluate_partly(self.layout.outline.name, self.properties, el.BASIC_FUNCTIONS)

    @cached_property
    def properties(self) -> dict[str, str]:
        secrets = [*self.run.listing.secrets]
        secrets += self.run.row.conf.get(run_control.SECRETS_KEY, [])
        properties = formats.masked(self.run.properties | self._submitted_properties(), secrets)
        return {name: printable(value) for name, value in properties.items()}

    @property
    def source(self) -> str | None:
        return self.run.listing.source(
            "workflow", self.layout.outline.name if self.parent else None
        )

    @property
    def progress(self) -> Progress:
        return self.run.state.progress(self.layout)

    @property
    def has_started(self) -> bool:
        return self.run.state.has_started(self.layout)

    @cached_property
    def facts(self) -> Facts:
        run = self.run
        control = run.controls.get("status")
        return read_facts(run.row.state, run.state, self.layout, control=control)

    @property
    def status(self) -> str:
        status = job_status(self.facts)
        return "FAILED" if self.run.damage and self.run.is_over else status

    @cached_property
    def nodes(self) -> list[NodeRun]:
        if not self.has_started or self.run.controls.get("status") == "PREP":
            return []
        was_killed = WorkflowJob(self.run).facts.was_killed
        entered = filter(self.progress.enters, self.progress.entered)
        return [node for name in entered if (node := self._node(name, was_killed))]

    def children(self) -> Iterator["WorkflowJob"]:
        """The sub-workflows that are task groups, at any depth, whether or not they ran."""
        for name in self.layout.groups:
            child = WorkflowJob(self.run, (self, name))
            yield child
            yield from child.children()

    def results_in_tasks(self) -> dict[str, Mapping[str, Any]]:
        """Gives what each sub-workflow that is not a task group has done so far, by its caller."""
        found: dict[str, Mapping[str, Any]] = {}
        for node in self.nodes:
            if node.type != SubWorkflow.tag or node.name in self.layout.groups:
                continue
            if node.outcome.child:
                found[node.name] = node.outcome.child
            elif node.status in _UNDER_WAY.values() and (
                child := InTaskWorkflow.of_task(self.run.state, node.task_id)
            ):
                found[node.name] = child.result()
        return found

    def is_kept(self, node: NodeRun) -> bool:
        """Whether an action's outcome is from before the run was last cleared."""
        outcome = node.outcome
        is_action = isinstance(self.layout.graph.nodes[node.name], Step)
        has_run = outcome.ended and not outcome.is_assumed
        return bool(is_action and has_run and outcome.clear_number < self.run.row.clear_number)

    def decisions(self) -> dict[str, str]:
        """Gives the task id of each decision that was taken, by its path, as `load/check`.

        Sub-workflows that are task groups count, unless they succeeded.
        """
        found = {}
        for node in self.nodes:
            if node.type == Decision.type:
                found[node.name] = node.task_id
            elif node.name in self.layout.groups and node.status != "OK":
                inner = WorkflowJob(self.run, (self, node.name)).decisions()
                found |= {f"{node.name}/{path}": task_id for path, task_id in inner.items()}
        return found

    def summary(self) -> dict[str, Any]:
        return self.info(with_actions=False)

    def info(self, *, with_actions: bool = True) -> dict[str, Any]:
        row, properties = self.run.row, self.properties
        started, ended = row.start_date, row.end_date
        if self.parent:
            started, ended = self.parent[0].times_of(self.parent[1])
        actions = []
        if with_actions and self.nodes:
            actions = [self._start_action(started), *map(self.action_info, self.nodes)]
        return {
            "id": self.id,
            "appName": self.name,
            "appPath": properties.get("oozie.wf.application.path"),
            "externalId": None,
            "parentId": self.parent[0].id if self.parent else self.run.action_id,
            "conf": formats.configuration(properties) if with_actions else None,
            "status": self.status,
            "run": int(self.run.controls.get("reruns", "0")),
            "user": properties.get("user.name"),
            "group": properties.get("group.name"),
            "acl": properties.get("oozie.job.acl"),
            "createdTime": formats.date(started if self.parent else row.queued_at or row.run_after),
            "startTime": formats.date(None if self.status == "PREP" else started),
            "endTime": formats.date(ended),
            "lastModTime": formats.date(ended or row.last_scheduling_decision or row.queued_at),
            "consoleUrl": f"{self.run.deployment.caller.base_url}{self.run.page}/plugin/oozie-run",
            "toString": f"Workflow id[{self.id}] status[{self.status}]",
            "actions": actions,
        }

    def action_info(self, node: NodeRun) -> dict[str, Any]:
        outcome, base_url = node.outcome, self.run.deployment.caller.base_url
        is_group, nodes = node.name in self.layout.groups, self.layout.outline.nodes
        data = outcome.data and javaproperties.dumps(visible(outcome.data), timestamp=False)
        return {
            "id": f"{self.id}@{node.name}",
            "name": node.name,
            "type": node.type,
            "status": node.status,
            "transition": outcome.transition,
            "errorCode": outcome.error_code,
            "errorMessage": outcome.error_message,
            "externalId": ids.child_id(self.id, node.name)
            if is_group
            else outcome.external_id or "-",
            "externalStatus": outcome.external_status or ("OK" if node.status == "OK" else None),
            "externalChildIDs": outcome.child_ids,
            "trackerUri": outcome.tracker_uri or "-",
            "consoleUrl": outcome.link or f"{base_url}{self.run.page}/tasks/{node.task_id}",
            "data": data or None,
            "stats": None,
            "conf": "",
            "cred": None,
            "retries": 0,
            "userRetryCount": outcome.retries,
            "userRetryMax": nodes[node.name].retry_max if node.name in nodes else 0,
            "userRetryInterval": 10,
            "startTime": formats.date(node.started),
            "endTime": formats.date(node.ended),
            "toString": f"Action name[{node.name}] status[{node.status}]",
        }

    def log(self) -> str:
        lines = []
        for node in self.nodes:
            label = f"JOB[{self.id}] ACTION[{self.id}@{node.name}]"
            for event in self.run.log(node.task_id):
                if isinstance(event, dict) and event.get("timestamp"):
                    moment = event["timestamp"][:23].replace("T", " ").replace(".", ",")
                    causes = (detail["exc_value"] for detail in event.get("error_detail") or [])
                    text = " ".join([event["event"], *causes])
                    lines.append(
                        f"{moment} {event.get('level', 'info').upper():>5} {label} {text}\n"
                    )
        return "".join(lines)

    def command(self, action: str) -> None:
        if self.parent:
            raise bad_parameter(
                f"{self.id} is a sub-workflow: {action} {self.run.workflow_id} instead"
            )
        if action == "start" and self.status != "PREP":
            raise OozieError(
                "E1100", f"Command precondition does not hold, status is {self.status}"
            )
        if action == "start" or (action == "resume" and self.status == "SUSPENDED"):
            self.run.control(status=None)
        elif action == "suspend" and self.status == "RUNNING":
            self.run.control(status="SUSPENDED")
        elif action == "kill" and not self.run.is_over:
            self.run.kill()

    def tasks_to_rerun(self, properties: Mapping[str, str]) -> set[str]:
        """Gives the tasks that such a rerun clears. A node that it skips keeps its outcome."""
        if self.parent or not self.run.is_over:
            raise OozieError("E0805", f"Wrong job status [{self.status}]")
        only_failed = properties.get(FAILED_NODES, "").lower() == "true"
        skipped = {name.strip() for name in properties.get(SKIPPED_NODES, "").split(",")} - {""}
        if only_failed and skipped:
            raise OozieError("E0404", f"Only one of [{FAILED_NODES}, {SKIPPED_NODES}] is allowed")
        completed = {node.name for node in self.nodes if node.status in ("OK", "ERROR")}
        for name in sorted(skipped - {node.name for node in self.nodes}):
            raise OozieError("E0807", f"Some skip actions were not executed [{name}]")
        for name in sorted(skipped - completed):
            raise OozieError("E0806", f"Action did not complete in previous run, action [{name}]")
        if not self.has_started or not (only_failed or skipped):
            return self.run.with_downstream([self.layout.start_id])
        again = {task for task, state in self.run.state.states.items() if state == "failed"}
        # With no node to run again, the job only ends again. Airflow refuses to clear nothing.
        again.add(self.layout.end_id)
        # A node that an edit has added was skipped in this run, and a rerun reads today's files.
        again |= {task for task in self.run.deployment.tasks if self._is_new(task)}
        if only_failed:
            return self.run.with_downstream(again | self._unfinished()) - self._succeeded()
        again |= self._tasks_of(self.progress.entered)
        return self.run.with_downstream(again) - self._tasks_of(skipped)

    def _is_new(self, task_id: str) -> bool:
        return bool(self.run.deployment.layout.find(task_id) and not self.layout.find(task_id))

    def _unfinished(self) -> set[str]:
        """A kill leaves the tasks that had not started as skipped. A sub-workflow resumes too."""
        found = set()
        for name, route in self.progress.entered.items():
            if route is None or route.status != "OK":
                child = WorkflowJob(self.run, (self, name)) if name in self.layout.groups else None
                found |= (
                    child._unfinished()
                    if child and child.has_started
                    else {self.layout.entry_id(name)}
                )
        return found

    def _succeeded(self) -> set[str]:
        """Also a node that only an earlier rerun entered, or that follows the one that failed."""
        layout, states = self.layout, self.run.state.states
        done = (name for name in layout.types if states.get(layout.exit_id(name)) == "success")
        children = (WorkflowJob(self.run, (self, name)) for name in layout.groups)
        return self._tasks_of(done).union(
            *(job._succeeded() for job in children if job.has_started)
        )

    def _tasks_of(self, names: Iterable[str]) -> set[str]:
        """Of the actions and decisions. Other nodes do no work, and are simply entered again."""
        nodes = self.layout.graph.nodes
        chosen = (name for name in names if isinstance(nodes[name], Step | Decision))
        return {task for name in chosen for task in self.layout.task_ids_of(name)}

    def times_of(self, name: str) -> tuple[datetime | None, datetime | None]:
        """When a node started and ended. The ledger knows if `db clean` has deleted its tasks."""
        first_id, last_id = self.layout.entry_id(name), self.layout.exit_id(name)
        first, last = self.run.tasks.get(first_id), self.run.tasks.get(last_id)
        if first and last:
            return first.start_date, last.end_date
        entry, outcome = self.run.state.entry(NodeEntry, first_id), self.run.state.outcome(last_id)
        started, ended = (entry.started if entry else 0), (outcome.ended if outcome else 0)
        return (
            datetime.fromtimestamp(started, UTC) if started else None,
            datetime.fromtimestamp(ended, UTC) if ended else None,
        )

    def _node(self, name: str, was_killed: bool) -> NodeRun | None:
        first_id, last_id = self.layout.entry_id(name), self.layout.exit_id(name)
        states, outcome = self.run.state.states, self.progress.outcome(name)
        if outcome is None:
            if last_id not in states or (self.run.is_over and states.get(first_id) != "success"):
                return None
            is_busy = first_id != last_id and states.get(first_id) == "success"
            under_way = "RUNNING" if is_busy else _UNDER_WAY.get(states[last_id] or "", "PREP")
            status = "KILLED" if self.run.is_over else under_way
            outcome = Outcome(status="KILLED")
        elif was_killed and outcome.error_code in ("JA017", "TASK_LOST"):
            status, outcome = "KILLED", Outcome(status="KILLED", external_status="KILLED")
        else:
            status = outcome.status
        started, ended = self.times_of(name)
        started = None if status == "PREP" else started
        ended = None if status in ("PREP", "RUNNING", "USER_RETRY") else ended
        return NodeRun(name, self.layout.types[name], status, outcome, last_id, started, ended)

    def _start_action(self, started: datetime | None) -> dict[str, Any]:
        outcome = Outcome(status="OK", transition=self.layout.graph.start)
        start = NodeRun(":start:", ":START:", "OK", outcome, self.layout.start_id, started, started)
        return self.action_info(start)

    def _submitted_properties(self) -> dict[str, str]:
        """What a coordinator or a calling workflow set."""
        state, admit_id = self.run.state, self.layout.outline.submitter_id
        entry: NodeEntry | InputEntry | None = None
        if self.parent:
            entry = state.entry(NodeEntry, self.layout.start_id)
        elif admit_id:
            entry = state.entry(InputEntry, admit_id)
        inherited = self.parent[0]._submitted_properties() if self.parent else {}
        return {**inherited, **(entry.properties.actual if entry and entry.properties else {})}
