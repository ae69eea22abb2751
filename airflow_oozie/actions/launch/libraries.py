"""Chooses the library folders and sharelibs that a launched action is given."""

import re
from collections.abc import Iterable, Mapping

from airflow_oozie.actions.base import ActionContext
from airflow_oozie.actions.launch.files import library_files

_LIBPATH = "oozie.libpath"
PARENTS_LIBRARIES = "oozie.wf.application.lib"
"""The property in which a workflow passes its libraries on to its sub-workflows.

Oozie listed files there, and this plugin lists folders.
"""
SPARK_COMPATIBILITY = "oozie.action.spark.compatibility"
"""Cloudera's switch that runs a `<spark>` action as a `<spark3>` one."""
_INHERIT = "oozie.wf.subworkflow.classpath.inheritance"
_INHERIT_BY_DEFAULT = "oozie.subworkflow.classpath.inheritance"
_USE_SYSTEM = "oozie.use.system.libpath"
_LAUNCHER_SHARELIB = "oozie.launcher.sharelib"
_SHARELIB_FOR = "oozie.action.sharelib.for."


def split_lists(lists: Iterable[str]) -> list[str]:
    return [entry.strip() for text in lists for entry in text.split(",") if entry.strip()]


def library_folders(
    app_folder: str, properties: Mapping[str, str], site: Mapping[str, str]
) -> list[str]:
    """A workflow's library folders, strongest first (`WorkflowAppService`)."""
    inherits = properties.get(_INHERIT, site.get(_INHERIT_BY_DEFAULT, "")).lower() == "true"
    return [
        f"{app_folder}/lib" if app_folder else "lib",
        *named_folders(properties.get(_LIBPATH, ""), properties),
        *split_lists([properties.get(PARENTS_LIBRARIES, "")] if inherits else []),
    ]


def actions_folders(configuration: Mapping[str, str], properties: Mapping[str, str]) -> list[str]:
    lists = [configuration.get(name, "") for name in (_LIBPATH, f"oozie.launcher.{_LIBPATH}")]
    return named_folders(",".join(lists), properties)


def named_folders(text: str, properties: Mapping[str, str]) -> list[str]:
    """Lists the library folders that a property names.

    A relative one is in the user's home, unlike a relative `<file>`.
    """
    home = f"/user/{properties.get('user.name', '')}"
    is_whole = re.compile(r"/|\$\{|[\w+.-]+:/").match
    return [entry if is_whole(entry) else f"{home}/{entry}" for entry in split_lists([text])]


def workflows_libraries(context: ActionContext) -> list[str]:
    named = named_folders(context.properties.get(_LIBPATH, ""), context.properties)
    return [
        file
        for folder in library_folders("", context.properties, context.site)
        for file in library_files(context, folder, is_implied=folder not in named)
    ]


def actions_libraries(context: ActionContext, configuration: Mapping[str, str]) -> list[str]:
    folders = actions_folders(configuration, context.properties)
    return [file for folder in folders for file in library_files(context, folder)]


def sharelibs(
    context: ActionContext, configuration: Mapping[str, str], tag: str, default: str | None = None
) -> list[str]:
    """The names that the application chose, in the order of Oozie's `SharelibResolver`."""
    switch = {**context.site, **context.properties, **configuration}.get(_USE_SYSTEM, "")
    if switch.strip().lower() != "true":
        return []
    choices = [
        values.get(name, "")
        for values in (configuration, context.properties)
        for name in (_LAUNCHER_SHARELIB, _SHARELIB_FOR + tag)
    ]
    choices += [context.site.get(_SHARELIB_FOR + tag, ""), default or ""]
    return split_lists([next(filter(None, choices), "")])


def choosing_properties(properties: Mapping[str, str]) -> dict[str, str]:
    """The job's properties that decide which libraries its actions load."""
    names = (
        *(_LIBPATH, _USE_SYSTEM, _LAUNCHER_SHARELIB, _SHARELIB_FOR, _INHERIT, PARENTS_LIBRARIES),
        SPARK_COMPATIBILITY,
    )
    return {name: value for name, value in properties.items() if name.startswith(names)}
