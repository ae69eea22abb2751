"""Looks for the scripts and other files that a workflow's actions will read."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from airflow_oozie.actions.base import ClusterAction, ConfiguredAction
from airflow_oozie.actions.launch.files import is_pointer
from airflow_oozie.actions.launch.libraries import actions_folders, library_folders
from airflow_oozie.converter import codes
from airflow_oozie.converter.read import known_properties
from airflow_oozie.converter.read.job_input import CheckedWorkflow, JobInput
from airflow_oozie.converter.read.static_scope import is_known
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import Location, Refusal
from airflow_oozie.core.files.configuration import read_entries, values
from airflow_oozie.core.uri import Uri
from airflow_oozie.workflow.scope import APP_PATH


def note_files(job: JobInput, workflow: CheckedWorkflow, node: str) -> None:
    """Records the action's local files for `convert`, and warns of those that are absent."""
    action, where = workflow.actions[node], workflow.source.nodes[node]
    folder = _folder(workflow)
    app_folder = paths.application_folder(workflow.scope.properties.get(APP_PATH, ""))
    job_xml = action.job_xml if isinstance(action, ConfiguredAction) else ()
    if isinstance(action, ClusterAction):
        note_libraries(job, workflow, action.configuration)
    for path in dict.fromkeys([*job_xml, *action.application_files()]):
        if not is_known(path):
            job.needs.folders.add(folder)
            job.needs.any_path = True
            continue
        local = job.locator.locate_file(path, paths.resolve(app_folder, "/"), folder)
        if local is None or (local.is_file() and os.access(local, os.R_OK) and is_pointer(local)):
            state = (
                "is only a pointer to the file" if local else "is not in the application's folder"
            )
            message = f"`{path}` {state}, so `{node}` will read it from storage"
            if node in workflow.may_be_entered:
                job.needs.in_storage.add(str(Uri.parse(app_folder).resolve(path)))
                job.report.add(codes.FILE_NOT_LOCAL, where, message, _fix(path, app_folder))
            continue
        remote = paths.resolve(path, paths.resolve(app_folder, "/"))
        _note(job, local, remote, {paths.resolve(app_folder, "/"): folder})
        if path in job_xml:
            _protect_job_xml(job, local, remote)


def note_libraries(
    job: JobInput, workflow: CheckedWorkflow, configuration: Mapping[str, str]
) -> None:
    """Records the local library folders of an action, or those that a child may inherit."""
    properties, folder = workflow.scope.properties, _folder(workflow)
    app_folder = paths.resolve(paths.application_folder(properties.get(APP_PATH, "")), "/")
    folders = library_folders("", properties, job.site) + actions_folders(configuration, properties)
    for path in filter(is_known, folders):
        if local := job.locator.locate_file(path, app_folder, folder):
            _note(job, local, paths.resolve(path, app_folder), {app_folder: folder})


def local_file(job: JobInput, workflow: CheckedWorkflow, path: str) -> Path | None:
    """The readable local copy of a file that an action names, if there is one."""
    app_folder = paths.application_folder(workflow.scope.properties.get(APP_PATH, ""))
    if not is_known(path):
        return None
    local = job.locator.locate_file(path, paths.resolve(app_folder, "/"), _folder(workflow))
    is_readable = local and local.is_file() and os.access(local, os.R_OK)
    return local if local and is_readable and not is_pointer(local) else None


def _folder(workflow: CheckedWorkflow) -> Path:
    return workflow.definition.folder or workflow.source.root.file.parent


def _note(job: JobInput, local: Path, remote: str, own_folder: Mapping[str, Path]) -> None:
    job.needs.files.add(local)
    job.needs.copies[remote] = local
    if paths.local_counterpart(remote, own_folder) != local:
        job.needs.outside_own_folder.add(remote)


def _fix(path: str, app_folder: str) -> str | None:
    """A copy in the application's folder stands only for a path under the application's."""
    own_folder = paths.resolve(app_folder, "/")
    remote = PurePosixPath(paths.resolve(path, own_folder))
    if remote.is_relative_to(own_folder) or not paths.path_of(path).startswith("/"):
        return None
    return (
        f"Make sure that it is in storage, or map `{remote.parent}` under `paths` in the settings."
    )


def _protect_job_xml(job: JobInput, file: Path, remote: str) -> None:
    try:
        entries = read_entries(file)
    except Refusal as refusal:
        job.report.include(refusal.diagnostic)
        return
    settings = values(entries)
    for name, known in known_properties.diagnosed(settings, "action").items():
        known_properties.report_property(name, known, entries[name], job.report)
    protected = job.finder.protect(settings, file.stem, Location(file))
    if protected != settings:
        job.needs.job_xml[remote] = file, protected
