"""Finds the options of an action that its target cannot honour, at load and again when it runs."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from airflow_oozie.actions.base import Action, ConfiguredAction
from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.actions.launch.action import LaunchedAction
from airflow_oozie.actions.launch.libraries import split_lists
from airflow_oozie.actions.launch.spark_options import FILE_LISTS, read_options, split_options
from airflow_oozie.actions.launch.staging import split_link
from airflow_oozie.actions.replacing import templates
from airflow_oozie.actions.replacing.hive_statements import HiveSession
from airflow_oozie.actions.replacing.settings import (
    EmrServerlessSettings,
    LivySettings,
    OperatorSettings,
    SparkSubmitSettings,
    TargetSettings,
)
from airflow_oozie.actions.replacing.spark_job import OPTION_SETTINGS
from airflow_oozie.actions.spark import Spark
from airflow_oozie.core.uri import Uri

_SPARK_OPTIONS = (
    *("--conf", "--properties-file", "--driver-class-path", "--name", "--class", "--proxy-user"),
    *("--master", "--deploy-mode", "--verbose", "-v", *OPTION_SETTINGS, *FILE_LISTS),
)
_QUEUES = ("--queue", "mapred.job.queue.name", "mapreduce.job.queuename")
_KEYTABS = ("--keytab", "--principal", "spark.kerberos.keytab", "spark.yarn.keytab")
# What every target either does itself, or takes the place of.
_NOT_FOR_TEMPLATES = (
    *("name_node", "resource_manager", "launcher", "job_xml", "configuration", "prepare"),
    "capture_output",
)


class Unhonoured(NamedTuple):
    option: str
    reason: str
    can_be_ignored: bool = True

    def message(self, target: TargetSettings) -> str:
        return f"`{target.label}` cannot honour `{self.option}`: {self.reason}"

    def fix(self, tag: str) -> str:
        change = "Change the action, or keep its folder on the cluster"
        ignore = f", or list `{self.option}` under `replace.{tag}.ignore` to go without it"
        return f"{change}{ignore if self.can_be_ignored else ''}."


def unhonoured(
    target: TargetSettings, action: Action, *, has_credentials: bool
) -> list[Unhonoured]:
    """Text that only a run will know is passed over, since the run asks again."""
    found = list(_of_any_type(action, has_credentials))
    if isinstance(target, OperatorSettings):
        found += _unread(target, action)
    elif isinstance(action, Spark):
        found += _of_spark(target, action)
    elif isinstance(action, Hive | Hive2):
        options = HiveSession.of(action, {}).unknown_options
        names = [word.partition("=")[0] for word in options if word.startswith("-")] or options
        found += [Unhonoured(name, "it is an argument of Hive's client") for name in names]
    return [
        one
        for one in dict.fromkeys(found)
        if "${" not in one.option and not (one.can_be_ignored and target.ignores(one.option))
    ]


def unhonoured_spark_names(target: TargetSettings, names: Iterable[str]) -> Iterator[Unhonoured]:
    """`names` are those of options and of settings."""
    for name in names:
        is_for_yarn = name in _QUEUES or name.startswith("spark.yarn.")
        if name in _KEYTABS and not isinstance(target, SparkSubmitSettings):
            yield Unhonoured(name, "the job runs with the target's own login")
        elif name == "--proxy-user" and isinstance(target, EmrServerlessSettings):
            yield Unhonoured(name, "the job runs as the execution role")
        elif is_for_yarn and not isinstance(target, LivySettings):
            # Livy may stand before YARN, and hands these on.
            yield Unhonoured(name, "it means something only to YARN")


def _of_any_type(action: Action, has_credentials: bool) -> Iterator[Unhonoured]:
    if has_credentials:
        yield Unhonoured("cred", "no delegation token is fetched for the target")
    if isinstance(action, LaunchedAction) and action.drops_partitions:
        yield Unhonoured("<prepare>", "only Oozie's launcher deletes an `hcat://` path", False)
    for name in action.configuration if isinstance(action, ConfiguredAction) else ():
        if name.startswith("oozie.launcher."):
            yield Unhonoured(name, "no launcher is started")


def _of_spark(target: TargetSettings, action: Spark) -> Iterator[Unhonoured]:
    options, stray = read_options(split_options(action.spark_opts or ""))
    for word in stray[:1]:
        yield Unhonoured(word, "it stands in <spark-opts>, and is not an option", False)
    settings = [(text or "").partition("=")[0] for name, text in options if name == "--conf"]
    names = [*dict(options), *settings, *action.configuration]
    yield from unhonoured_spark_names(target, names)
    for name, text in options:
        if name not in _SPARK_OPTIONS:
            yield Unhonoured(name, "no setting of Spark stands for it")
        for path, link in map(split_link, split_lists([text or ""] if name == "--files" else [])):
            if link != Uri.parse(path).name and "${" not in path + link:
                reason = "only YARN renames a file of `--files`, so give it as a <file>"
                yield Unhonoured(f"#{link}", reason)
    modes = (action.mode, action.master.removeprefix("yarn-"), dict(options).get("--deploy-mode"))
    if isinstance(target, SparkSubmitSettings) and "cluster" in modes:
        yield Unhonoured("mode", "the driver runs on the Airflow worker, not in cluster mode")
    if isinstance(target, EmrServerlessSettings) and "" in action.arguments:
        yield Unhonoured("<arg>", "EMR Serverless takes no empty argument", False)


def _unread(target: OperatorSettings, action: Action) -> Iterator[Unhonoured]:
    read = templates.names_read(target.arguments)
    if "action" in read:
        return
    if read & {"files", "folder"}:
        read |= {"action.files", "action.archives"}
    for name in (field.name for field in dataclasses.fields(action)):
        is_needed = getattr(action, name) and name not in _NOT_FOR_TEMPLATES
        if is_needed and f"action.{name}" not in read:
            yield Unhonoured(name, f"no template reads `action.{name}`")
    if isinstance(action, ConfiguredAction) and "action.configuration" not in read:
        for name in action.configuration:
            if not name.startswith("oozie."):
                yield Unhonoured(name, "no template reads `action.configuration`")
