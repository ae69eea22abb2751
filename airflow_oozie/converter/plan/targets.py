"""Checks each action whose type the settings replace against the target that is to run it."""

import dataclasses
import functools
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata

from airflow_oozie.actions.base import Action, ConfiguredAction
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.replacing.settings import (
    BadTarget,
    OperatorSettings,
    SqlSettings,
    TargetSettings,
    read_target,
)
from airflow_oozie.actions.replacing.unhonoured import unhonoured
from airflow_oozie.converter import codes
from airflow_oozie.converter.check.application_files import local_file
from airflow_oozie.converter.check.hive_scripts import hive_statements
from airflow_oozie.converter.plan.replacements import class_fault, holds_secret
from airflow_oozie.converter.read.job_input import CheckedWorkflow, JobInput
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import read_entries, values
from airflow_oozie.core.properties import layer
from airflow_oozie.workflow import credentials
from airflow_oozie.workflow.model import Step

_SCRIPT_FIX = "Change the script, or keep its folder on the cluster."


def check_targets(job: JobInput) -> None:
    if not job.options.targets:
        return
    targets = dict(_usable_targets(job))
    for workflow in (*job.workflows, *job.undrawn):
        for name, action in workflow.actions.items():
            if target := targets.get(action.tag):
                _check_action(job, workflow, name, _with_job_xml(job, workflow, action), target)


def _usable_targets(job: JobInput) -> Iterator[tuple[str, TargetSettings]]:
    """A target that none of the job's actions needs does not have to be installed."""
    used = {a.tag for one in (*job.workflows, *job.undrawn) for a in one.actions.values()}
    for tag, chosen in job.options.targets.items():
        if chosen.written is None:
            continue
        try:
            target = read_target(tag, chosen.written)
            if holds_secret(chosen.written, job.finder):
                raise BadTarget(f"`replace.{tag}` holds a secret; put that in a connection")
            if tag in used:
                _require_installed(target, job)
        except BadTarget as error:
            job.report.add(codes.BAD_SETTINGS, chosen.where, str(error))
        else:
            yield tag, target


def _require_installed(target: TargetSettings, job: JobInput) -> None:
    if target.needs and not _is_installed(target.needs[0]):
        raise BadTarget(f"`{target.name}` needs `airflow-oozie[{target.needs[1]}]` to be installed")
    # That would import Airflow, which `run` may do only once it has a private one.
    if job.sandbox or not isinstance(target, OperatorSettings):
        return
    if fault := class_fault(target.operator):
        raise BadTarget(fault)


@functools.cache
def _is_installed(package: str) -> bool:
    return next(iter(metadata.distributions(name=package)), None) is not None


def _with_job_xml(job: JobInput, workflow: CheckedWorkflow, action: Action) -> Action:
    """The action with the settings of its local job-xml files. Only the others stay listed."""
    if not isinstance(action, ConfiguredAction):
        return action
    read = {}
    for path in action.job_xml:
        if file := local_file(job, workflow, path):
            # The check of the application's files has reported a faulty one.
            with suppress(Refusal):
                read[path] = values(read_entries(file))
    return dataclasses.replace(
        action,
        configuration=layer(*read.values(), action.configuration),
        job_xml=[path for path in action.job_xml if path not in read],
    )


def _check_action(
    job: JobInput, workflow: CheckedWorkflow, name: str, action: Action, target: TargetSettings
) -> None:
    step, where = workflow.definition.nodes[name], workflow.source.place_of_action(name)
    assert isinstance(step, Step)
    are_used = credentials.are_used(action, workflow.scope.properties, job.site)
    for found in unhonoured(target, action, has_credentials=bool(step.credentials) and are_used):
        job.report.add(codes.NOT_HONOURED, where, found.message(target), found.fix(action.tag))
    if isinstance(target, SqlSettings) and isinstance(action, Hive | Hive2):
        for location, statement in hive_statements(job, workflow, name, action):
            if statement.fault:
                message = f"`{name}` cannot run on an SQL connection: {statement.fault}"
                job.report.add(codes.NOT_HONOURED, location, message, _SCRIPT_FIX)
