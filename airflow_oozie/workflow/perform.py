"""Runs one node that has been entered, and says how it ended."""

import dataclasses
import errno
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from airflow_oozie import el
from airflow_oozie.actions.base import Action, ActionContext, ClusterAction, Result
from airflow_oozie.actions.launch.libraries import choosing_properties
from airflow_oozie.actions.parts import map_text
from airflow_oozie.core.backend import LOST
from airflow_oozie.core.files.text import trim
from airflow_oozie.core.properties import PropertyError
from airflow_oozie.core.stop import StopSignal
from airflow_oozie.errors import ActionError, NotStarted, Outage, SecretsOutage, SetupError, Stopped
from airflow_oozie.secrets import spotting
from airflow_oozie.workflow import credentials, external_jobs, preparation
from airflow_oozie.workflow.backend import ExternalJob, control_of
from airflow_oozie.workflow.job import refuse_override
from airflow_oozie.workflow.journal import Journal
from airflow_oozie.workflow.model import Decision, End, Fork, Join, Kill, Step
from airflow_oozie.workflow.outcome import Outcome
from airflow_oozie.workflow.retries import retry_rule
from airflow_oozie.workflow.scope import Scope

JOB_FAULTS = (el.ELError, SetupError, PropertyError, OSError)
"""The errors that fail the job. An `OSError` gets this far only from an `fs:` function."""

_WORKER_FAULTS = {
    getattr(errno, name) for name in ("ENOSPC", "EDQUOT", "EIO", "ENOMEM", "EMFILE", "ENFILE")
}


def _fault_or_raise(error: Exception) -> Outcome:
    if isinstance(error, JOB_FAULTS):
        return fault(error)
    raise error


@dataclass(frozen=True)
class Attempt:
    """One try of one node, and the task or sub-workflow that it runs in."""

    name: str
    stop: StopSignal
    retries: int = 0
    follows_another: bool = False
    """Whether an earlier try may have left work running."""
    journal: Journal = field(default_factory=Journal)
    on_begin: Callable[[Outcome], None] = lambda running: None
    """Records that the work begins. With an external id, a later process can go on with it."""
    is_over: Callable[[], bool] = lambda: False
    """Whether the node's workflow, or one that called it, has ended."""
    is_marked: Callable[[], bool] = lambda: False
    """Whether someone has ended the node's task by hand."""
    crashed: Callable[[Exception], Outcome] = _fault_or_raise
    """The outcome for an error that is not the action's own."""


def fault(error: Exception) -> Outcome:
    """The outcome of a node that fails the job, taking no transition."""
    code = "EL_ERROR"
    if isinstance(error, SetupError | PropertyError):
        code = error.code if isinstance(error, SetupError) else "E0803"
    elif isinstance(error, Outage):
        code = "SECRETS_OUTAGE" if isinstance(error, SecretsOutage) else "STORAGE_OUTAGE"
    return Outcome(status="FAILED", error_code=code, error_message=str(error), ended=time.time())


def failure(step: Step, error: ActionError) -> Outcome:
    """Gives the outcome of an action that raised an error.

    Only an action's own failure takes its error transition. An outage or a fault of the worker does
    not, however deep among the causes it lies.
    """
    for cause in _causes(error):
        if isinstance(cause, Outage):
            return fault(cause)
        if isinstance(cause, OSError) and cause.errno in _WORKER_FAULTS:
            return fault(SetupError(f"The worker could not go on: {cause}", "WORKER_FAULT"))
    return Outcome(
        status="ERROR",
        transition=step.error,
        error_code=error.code,
        error_message=error.message,
        external_id=error.external_id,
        external_status=error.external_status,
        child_ids=error.child_ids,
        ended=time.time(),
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def lost(message: str) -> Outcome:
    """An action whose end is unknown. Oozie failed the job with JA017 when a launcher vanished."""
    return fault(SetupError(message, LOST))


def stopped() -> Outcome:
    return Outcome(status="KILLED", external_status="KILLED", ended=time.time())


def perform_control(
    node: End | Kill | Fork | Join | Decision, scope: Callable[[], Scope]
) -> Outcome:
    """The scope is built only for the nodes that evaluate something."""
    if isinstance(node, Kill):
        return _kill(node, scope)
    transition = None
    if isinstance(node, Decision):
        try:
            transition = _decide(node, scope())
        except JOB_FAULTS as error:
            return fault(error)
    elif not isinstance(node, End):
        transition = "*" if isinstance(node, Fork) else node.to
    return Outcome(
        status="OK", transition=transition, external_status=transition or "OK", ended=time.time()
    )


def get_ready(step: Step, scope: Scope, attempt: Attempt) -> None:
    """Checks the retry settings, and ends what an earlier try left.

    Raises `NotStarted`, or one of `JOB_FAULTS`.
    """
    retry_rule(step.retry, scope.run.site, scope.evaluate)
    try:
        for path, job in attempt.journal.jobs().items():
            control_of(job, scope.run.backend).cancel(job, log=scope.run.log)
            attempt.journal.store.set_job(path, None)
        if attempt.follows_another:
            external_jobs.cancel(attempt.name, scope)
    except Outage as error:
        raise NotStarted(str(error)) from error


def submit(step: Step, action: Action, scope: Scope, attempt: Attempt) -> Outcome:
    """Raises `NotStarted`."""
    links: list[str] = []
    context = scope.action_context(attempt.name, attempt.stop, attempt.retries)
    context = dataclasses.replace(context, link=links.append)

    def completed(outcome: Outcome) -> Outcome:
        link = links[-1] if links else None
        return dataclasses.replace(outcome, retries=attempt.retries, link=link)

    def running(job: ExternalJob) -> Outcome:
        attempt.journal.set_job(job if job.id else None)
        return completed(Outcome(status="RUNNING", external_id=job.id))

    try:
        action, context, job = _reserve(step, action, scope, context)
        attempt.on_begin(running(job))
        try:
            answer = control_of(job, scope.run.backend).submit(action, context, job)
        except OSError as error:
            raise ActionError.coded("IOException", str(error)) from error
        if not isinstance(answer, Result):
            return running(dataclasses.replace(job, id=answer))
        outcome = _success(step, answer)
    except Stopped:
        outcome = stopped()
    except ActionError as error:
        # A program that was stopped exits like one that failed.
        outcome = stopped() if attempt.stop.is_set else failure(step, error)
    except JOB_FAULTS as error:
        outcome = fault(error)
    return completed(outcome)


def poll(step: Step, scope: Scope, journal: Journal, running: Outcome) -> Outcome:
    """Gives `running` back while the external job goes on, or its backend cannot be reached.

    Raises `NotStarted`.
    """
    if (job := journal.job()) is None:
        return dataclasses.replace(lost("Its job was cancelled."), retries=running.retries)
    try:
        if (result := control_of(job, scope.run.backend).poll(job, log=scope.run.log)) is None:
            return running
        outcome = _success(step, result)
    except ActionError as error:
        outcome = failure(step, error)
    except SetupError as error:
        outcome = fault(error)
    except OSError as error:
        scope.run.log(f"`{job.id}` could not be polled, and is waited for: {error}")
        return running
    return dataclasses.replace(
        outcome, external_id=job.id, retries=running.retries, link=running.link
    )


def _kill(node: Kill, scope: Callable[[], Scope]) -> Outcome:
    try:
        message = scope().evaluate_message(node.message)
    except JOB_FAULTS as error:
        message = f"E0756: Exception parsing Kill node message [{error}]"
        return Outcome(status="ERROR", error_code="E0756", error_message=message, ended=time.time())
    return Outcome(status="OK", error_code="E0729", error_message=message, ended=time.time())


def case_answers(node: Decision, evaluate: Callable[[str], str]) -> list[str]:
    """Oozie evaluates the whole <switch> first, so an error in any case fails the job."""
    return [trim(evaluate(case.when)) for case in node.cases]


def chosen_transition(node: Decision, answers: Sequence[str]) -> str:
    return node.cases[answers.index("true")].to if "true" in answers else node.default


def _decide(node: Decision, scope: Scope) -> str:
    answers = case_answers(node, scope.evaluate)
    for case, answer in zip(node.cases, answers, strict=True):
        scope.run.log(f"{case.when} is {answer}")
    return chosen_transition(node, answers)


def _prepare(
    step: Step, action: Action, scope: Scope, context: ActionContext
) -> tuple[Action, ActionContext]:
    written = scope.with_defaults(action)
    ready = preparation.evaluated(written, scope.evaluate)
    map_text(ready, lambda text: _hide_embedded(text, context))
    is_stubbed = scope.run.backend.stands_in_for(ready, context)
    ready = preparation.with_job_xml(ready, context, scope.evaluate, may_be_absent=is_stubbed)
    names = step.credentials if credentials.are_used(ready, scope.properties, context.site) else ()
    found = credentials.resolve(names, scope.definition.credentials, scope.evaluate)
    for entry in found:
        map_text(entry.properties, lambda text: _hide_embedded(text, context))
    if scope.submitted.deployed is not None:
        deployed = preparation.evaluated(written, scope.evaluate_deployed)
        if getattr(deployed, "job_xml", ()) != getattr(ready, "job_xml", ()):
            raise refuse_override("the job-xml files", scope.run.overridden)
        allowed = preparation.with_job_xml(
            deployed, context, scope.evaluate, scope.evaluate_deployed
        ).guarded()
        for what, value in ready.guarded().items():
            if allowed.get(what) != value:
                raise refuse_override(what, scope.run.overridden)
        chosen = choosing_properties(scope.submitted.deployed)
        if isinstance(ready, ClusterAction) and chosen != choosing_properties(scope.properties):
            raise refuse_override("the libraries", scope.run.overridden)
        if found != credentials.resolve(
            names, scope.definition.credentials, scope.evaluate_deployed
        ):
            raise refuse_override("the credentials", scope.run.overridden)
    return credentials.apply(found, ready, context)


def _hide_embedded(text: str, context: ActionContext) -> str:
    for start, end in spotting.embedded_secrets(text):
        context.hide(text[start:end])
    return text


def _reserve(
    step: Step, action: Action, scope: Scope, context: ActionContext
) -> tuple[Action, ActionContext, ExternalJob]:
    """Nothing has been done so far, so a cluster that is away can be waited for."""
    backend = scope.run.backend
    try:
        action, context = _prepare(step, action, scope, context)
        job = external_jobs.describe(context.name, scope)
        reserved = control_of(job, backend).reserve(action, context, job)
        return action, context, dataclasses.replace(job, id=reserved)
    except (ActionError, *JOB_FAULTS) as error:
        outage = next((cause for cause in _causes(error) if isinstance(cause, Outage)), None)
        if outage and (isinstance(outage, SecretsOutage) or _outlives_tasks(context.name, scope)):
            raise NotStarted(str(outage)) from error
        raise


def _outlives_tasks(name: str, scope: Scope) -> bool:
    job = external_jobs.describe(name, scope)
    return control_of(job, scope.run.backend).outlives_tasks(job)


def _success(step: Step, result: Result) -> Outcome:
    return Outcome(
        status="OK",
        transition=step.ok,
        data=result.data,
        external_id=result.external_id,
        external_status=result.external_status,
        tracker_uri=result.tracker_uri,
        counters=result.counters,
        child_ids=result.child_ids,
        ended=time.time(),
    )
