"""A spark action as a program, files and settings, which is what every Spark target takes."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from airflow_oozie.actions.base import ActionContext
from airflow_oozie.actions.launch.libraries import split_lists
from airflow_oozie.actions.launch.spark_options import FILE_LISTS, read_options
from airflow_oozie.actions.replacing.settings import SparkSettings
from airflow_oozie.actions.spark import Spark

OPTION_SETTINGS = {
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-library-path": "spark.driver.extraLibraryPath",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--num-executors": "spark.executor.instances",
    "--total-executor-cores": "spark.cores.max",
    "--packages": "spark.jars.packages",
    "--exclude-packages": "spark.jars.excludes",
    "--repositories": "spark.jars.repositories",
    "--queue": "spark.yarn.queue",
    "--principal": "spark.kerberos.principal",
    "--keytab": "spark.kerberos.keytab",
}
"""The options of `spark-submit` that only stand for a setting."""
_PLACEMENT = ("spark.master", "spark.submit.deployMode")
_CONTAINER_FOLDER = ".:./*"


@dataclass(frozen=True, kw_only=True)
class SparkJob:
    """A file is named by a URI, or by its path in the action's working folder."""

    name: str
    program: str
    java_class: str | None
    arguments: Sequence[str]
    proxy_user: str | None
    files: Mapping[str, Sequence[str]]
    """The lists of files, by the option of `spark-submit` that takes each."""
    settings: Mapping[str, str]

    @classmethod
    def of(cls, action: Spark, context: ActionContext, folder: Path, target: SparkSettings) -> Self:
        """`folder` holds the staged files. Raises `ActionError`."""
        # On YARN, Oozie gave Spark every file of the working folder.
        on_yarn = dataclasses.replace(action, master="yarn", mode=None, arguments=())
        words = on_yarn.submit_arguments(context, folder)
        given = [(k, v or "") for k, v in read_options(words[:-1])[0] if not target.ignores(k)]
        options = dict(given)
        own = {k: v for k, v in action.configuration.items() if not k.startswith("oozie.")}
        settings = {f"spark.hadoop.{k}": v for k, v in own.items() if not target.ignores(k)}
        settings.update(text.partition("=")[::2] for name, text in given if name == "--conf")
        settings |= {OPTION_SETTINGS[k]: v for k, v in options.items() if k in OPTION_SETTINGS}
        for name in ("spark.driver.extraClassPath", "spark.executor.extraClassPath"):
            if rest := settings.pop(name, "").removesuffix(_CONTAINER_FOLDER).rstrip(":"):
                settings[name] = rest
        settings = {k: v for k, v in settings.items() if not (k in _PLACEMENT or target.ignores(k))}
        settings = {**target.conf, **settings}
        files = {
            option: split_lists([settings.pop(name, ""), options.get(option, "")])
            for option, name in FILE_LISTS.items()
        }
        # Only in a YARN container is a jar on the class path just by being there.
        files["--jars"] += [entry for entry in files["--files"] if entry.endswith(".jar")]
        files["--files"] = [entry for entry in files["--files"] if not entry.endswith(".jar")]
        return cls(
            name=options.get("--name", action.job_name),
            program=words[-1],
            java_class=options.get("--class"),
            arguments=action.arguments,
            proxy_user=options.get("--proxy-user"),
            files={option: entries for option, entries in files.items() if entries},
            settings=settings,
        )

    def moved(self, move: Callable[[str], str]) -> Self:
        """The job with `move` applied to the path of each file."""

        def entry(text: str) -> str:
            path, mark, link = text.partition("#")
            return f"{move(path)}{mark}{link}"

        files = {option: list(map(entry, entries)) for option, entries in self.files.items()}
        return dataclasses.replace(self, program=entry(self.program), files=files)
