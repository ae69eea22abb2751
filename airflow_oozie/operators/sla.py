"""Tasks that watch an SLA beside the work, and mail its contacts when it is missed.

An alert that cannot be sent turns its task red, and leaves the run's state.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NoReturn, Unpack

from airflow.sdk import BaseOperator, Context, TriggerRule
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from airflow_oozie import el
from airflow_oozie.coordinator import sla as rules
from airflow_oozie.coordinator.clock import instant
from airflow_oozie.coordinator.model import Sla
from airflow_oozie.operators.arguments import TaskArguments
from airflow_oozie.operators.coordinator_task import CoordinatorTask, keep_watching
from airflow_oozie.operators.spare_tries import MarkerOperator
from airflow_oozie.operators.workflow import Workflow, current_workflow, workflow_of
from airflow_oozie.runtime import notifiers
from airflow_oozie.runtime.coordinator_run import FAULTS, CoordinatorRun
from airflow_oozie.runtime.task_run import TaskRun, is_in_process
from airflow_oozie.runtime.workflow_run import WorkflowRun
from airflow_oozie.sensors.polling import check_interval, from_json
from airflow_oozie.sensors.sla_trigger import SlaTrigger, Watch
from airflow_oozie.timetable import CoordinatorTimetable
from airflow_oozie.workflow.job import JobRun
from airflow_oozie.workflow.layout import Layout
from airflow_oozie.workflow.scope import Call, bind_to

_MISSES = ("START_MISS", "END_MISS", "DURATION_MISS")


@dataclass(frozen=True, kw_only=True)
class _Subject:
    """The job or action whose SLA it is."""

    name: str
    kind: str
    id: str
    first_task_id: str
    last_task_id: str
    run: JobRun
    evaluate: Callable[[str], str]


class _Watcher:
    def __init__(self, task: BaseOperator, sla: Sla, subject: _Subject, run: TaskRun) -> None:
        self._task = task
        self._sla = sla
        self._subject = subject
        self._run = run
        self._context = run.context

    def proceed(self, event: dict[str, Any] | None) -> None:
        watch = self._begin() if event is None else from_json(Watch, event)
        for miss in watch.missed:
            self._alert(miss, watch)
        if not watch.tracker.ended:
            self._task.defer(trigger=SlaTrigger.of(watch), method_name="execute")
        if watch.phase == "dropped":
            raise AirflowSkipException(f"`{self._subject.name}` did not run.")
        self._task.log.info("Missed: %s.", ", ".join(watch.tracker.reported) or "nothing")

    def _begin(self) -> Watch:
        subject, dag_run = self._subject, self._context["dag_run"]
        targets = rules.Targets.of(self._sla, subject.evaluate, subject.run.site)
        if is_in_process(self._context):
            raise AirflowSkipException("An SLA is watched only under a scheduler.")
        created = instant(dag_run.start_date or datetime.now(UTC))
        if self._is_catching_up(targets, created):
            raise AirflowSkipException("No alerts are sent for a run that is catching up.")
        sent = [miss for miss in _MISSES if self._run.has_sent(f"missed_{miss}")]
        watch = Watch(
            dag_id=dag_run.dag_id,
            run_id=dag_run.run_id,
            first_task_id=subject.first_task_id,
            last_task_id=subject.last_task_id,
            interval=check_interval(),
            tracker=rules.Tracker(targets=targets, since=created, reported=sent),
        )
        watch.check()
        return watch

    def _is_catching_up(self, targets: rules.Targets, created: datetime) -> bool:
        timetable, dag_run = self._context["dag"].timetable, self._context["dag_run"]
        if not isinstance(timetable, CoordinatorTimetable):
            return False
        due = instant(dag_run.logical_date or dag_run.run_after)
        nominal = due if dag_run.run_type == "scheduled" else timetable.schedule.nominal_time(due)
        return rules.is_catching_up(
            targets,
            nominal_time=nominal,
            following=timetable.schedule.after(nominal),
            created=created,
            settings={**self._subject.run.site, **self._subject.run.submitted.actual},
        )

    def _alert(self, miss: str, watch: Watch) -> None:
        subject, run = self._subject, self._subject.run

        def text(written: str | None) -> str:
            return run.vault.redact(subject.evaluate(written or ""))

        self._task.log.warning("SLA %s: `%s` is %s.", miss, subject.name, watch.phase)
        to, others = rules.contacts(text(self._sla.alert_contact))
        for other in others:
            self._task.log.error("The contact `%s` is not a mail address.", other)
        details = {
            "App Type": subject.kind,
            "Job ID": subject.id,
            "Job Status": watch.phase.upper(),
            "Job URL": getattr(self._context["ti"], "log_url", "").partition("/tasks/")[0],
            "Notification Message": text(self._sla.notification_msg),
            "Upstream Apps": text(self._sla.upstream_apps),
        }
        # Each is sent once, and whether or not the other can be.
        with ExitStack() as afterwards:
            afterwards.callback(self._notify, miss, details)
            if others and not to:
                raise AirflowFailException(
                    f"SLA {miss}, but no alert was sent. Correct <alert-contact>."
                )
            if to and not self._run.has_sent(f"mailed_{miss}"):
                message = rules.alert(
                    miss, watch.tracker, to=to, name=subject.name, details=details
                )
                run.backend.send_mail(message, site=run.site, log=run.log)
                self._run.note_sent(f"mailed_{miss}")
        self._run.note_sent(f"missed_{miss}")

    def _notify(self, miss: str, details: Mapping[str, str]) -> None:
        subject = self._subject
        workflow = workflow_of(self._task.dag)
        if workflow and workflow.airflow.on_sla_miss:
            cause = "\n".join(f"{name}: {value}" for name, value in details.items() if value)
            summary = f"{self._task.dag_id} missed its SLA: {miss} of {subject.name}"
            notifiers.notify(workflow.airflow.on_sla_miss, self._run, miss, summary, cause)


def _keep_out_of_run_state(task: BaseOperator, name: str) -> None:
    """Only leaves decide a run's state, so the task gets one that always succeeds.

    A teardown would need none, but with one pending, Airflow turns a run marked failed green.
    """
    task.trigger_rule = TriggerRule.ALL_DONE
    over = MarkerOperator(task_id=f"{name}.over", trigger_rule=TriggerRule.ALL_DONE)
    task.set_downstream(over)


class SlaOperator(BaseOperator):
    """Watches the `<sla:info>` of the enclosing workflow, or of one of its actions.

    :param task_id: The id of the watching task, which is not a node.
    :param sla: The times to watch for, and whom to alert.
    :param node: The name of the action to watch. The default is the whole workflow.
    :param kwargs: Airflow's own arguments, such as `pool` and `retries`.
    """

    ui_color = CoordinatorTask.ui_color

    def __init__(
        self, *, task_id: str, sla: Sla, node: str | None = None, **kwargs: Unpack[TaskArguments]
    ) -> None:
        if "trigger_rule" in kwargs:
            raise TypeError(f"The task `{task_id}` cannot take a `trigger_rule`. Remove it.")
        super().__init__(task_id=task_id, **kwargs)
        self.service_level = sla
        self.node = node
        self.workflow = current_workflow()
        self.workflow.watchers.append(self)
        keep_watching(self)
        _keep_out_of_run_state(self, task_id)

    def execute(self, context: Context, event: dict[str, Any] | None = None) -> None:
        deployed = self.workflow.top.deployed
        task_run = TaskRun(context)
        try:
            run = WorkflowRun(deployed, task_run, takes_snapshot=False)
            found = run.layout.find(self.workflow.end_id)
            if found is None or (self.node and self.node not in found[0].types):
                raise AirflowSkipException(
                    "The SLA's action or workflow was added after the run began."
                )
            if event is None and not run.state.has_started(found[0]):
                raise AirflowSkipException("The workflow was not started.")
            _Watcher(self, self.service_level, self._subject(run, found[0]), task_run).proceed(
                event
            )
        except FAULTS as error:
            raise AirflowFailException(task_run.vault.redact(str(error))) from None

    def _subject(self, run: WorkflowRun, workflow: Layout) -> _Subject:
        scope, node = run.scope(workflow), self.node
        variables = {**scope.properties, **el.CONSTANTS, **rules.CONSTANTS}
        functions = bind_to(Call(scope, scope.properties, in_xml=False))

        def evaluate(text: str) -> str:
            return el.evaluate(text, variables, functions)

        if node is None and workflow.caller:
            # A child's `end` is skipped when it fails. The calling node's task says how it ended.
            first, last = workflow.start_id, workflow.caller[0].exit_id(workflow.caller[1])
        elif node is None:
            first, last = workflow.start_id, workflow.end_id
        else:
            first, last = workflow.entry_id(node), workflow.exit_id(node)
        return _Subject(
            name=run.vault.redact(evaluate(workflow.definition.name)),
            kind="WORKFLOW_ACTION" if node else "WORKFLOW_JOB",
            id=f"{scope.id}@{node}" if node else scope.id,
            first_task_id=first,
            last_task_id=last,
            run=run.job_run,
            evaluate=evaluate,
        )


class CoordinatorSlaOperator(CoordinatorTask):
    """The `<sla:info>` of a coordinator's action. It covers the wait for input too."""

    def __init__(self, *, workflow: Workflow, sla: Sla, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.service_level = sla
        self._watched = (workflow.start_id, workflow.end_id)
        _keep_out_of_run_state(self, kwargs["task_id"])

    def execute(self, context: Context, event: dict[str, Any] | None = None) -> None:
        with self.running(context) as run:
            action, name = run.action, run.coordinator.name
            if rules.is_disabled(action.scope.properties, name, action.number, action.nominal_time):
                raise AirflowSkipException("The job's properties turn this run's alerts off.")
            subject = _Subject(
                name=name,
                kind="COORDINATOR_ACTION",
                id=action.id,
                first_task_id=self._watched[0],
                last_task_id=self._watched[1],
                run=run.job,
                evaluate=lambda text: action.scope.evaluate(
                    text, action.functions, rules.CONSTANTS
                ),
            )
            _Watcher(self, self.service_level, subject, run.task).proceed(event)

    def on_fault(self, run: CoordinatorRun, error: Exception) -> NoReturn:
        raise AirflowFailException(run.vault.redact(str(error))) from None
