"""The spark action, after Oozie's `SparkMain` and `SparkArgsExtractor`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import ClassVar, TypeVar

import javaproperties

from airflow_oozie.actions import parts
from airflow_oozie.actions.base import Action, ActionContext, Result
from airflow_oozie.actions.launch.action import OPENING, Finished, LaunchedAction, failure
from airflow_oozie.actions.launch.engine_log import exception_message
from airflow_oozie.actions.launch.files import copy_application_file
from airflow_oozie.actions.launch.launcher_main import LauncherMain
from airflow_oozie.actions.launch.libraries import SPARK_COMPATIBILITY, split_lists
from airflow_oozie.actions.launch.spark_options import (
    EXTENDED,
    FILE_LISTS,
    Option,
    read_options,
    split_options,
    write_options,
)
from airflow_oozie.actions.launch.staging import split_link
from airflow_oozie.core.backend import Engine
from airflow_oozie.core.uri import Uri

SPARK = Engine(name="spark", program="spark-submit")
"""Runners add the tag to its arguments, and the queue if none is named."""
SPARK_3 = Engine(name="spark3", program="spark3-submit")
SPARK_ENGINES = (SPARK, SPARK_3)
_CONF_DIR = "oozie.action.{}.setup.hadoop.conf.dir"
_Value = TypeVar("_Value")
_CLASS_PATHS = ("spark.driver.extraClassPath", "spark.executor.extraClassPath")
_OOZIES_OWN = re.compile(r"oozie\.(?!launcher|spark).+")
_AMOUNT = re.compile(r"([\w.-]+=)?(\d+(\.\d+)?([kmgt]b?|m?s|min|h)?|true|false)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Spark(LaunchedAction):
    """Submits a jar or a Python file to Spark.

    :param master: Spark's master, such as `yarn` or `local[*]`.
    :param mode: The deploy mode: `client` or `cluster`.
    :param job_name: The name of the Spark application, which is `<name>` in the XML.
    :param java_class: The main class, for a jar.
    :param jar: The path of the application's jar or Python file.
    :param spark_opts: More options for `spark-submit`, in one string.
    :param arguments: The arguments of the application.
    """

    tag = "spark"
    schemas = tuple(f"uri:oozie:spark-action:{v}" for v in ("0.1", "0.2", "1.0"))
    grammar = f"{OPENING} master mode? name class? jar spark-opts? arg* file[0.2-]* archive[0.2-]*"
    engine = SPARK
    main_class = "SparkMain"
    keeps_archives = True
    defaults_extra: ClassVar[str] = "spark_conf_dir"
    """The connection's extra that names the folder of its `spark-defaults.conf`."""

    master: str = field(metadata=parts.text("master"))
    mode: str | None = field(default=None, metadata=parts.text("mode"))
    job_name: str = field(metadata=parts.text("name"))
    java_class: str | None = field(default=None, metadata=parts.text("class"))
    jar: str = field(metadata=parts.text("jar"))
    spark_opts: str | None = field(default=None, metadata=parts.text("spark-opts"))
    arguments: Sequence[str] = field(default=(), metadata=parts.texts("arg"))

    def as_executed(self, context: ActionContext) -> Action:
        layers = {**context.site, **context.properties, **self.configuration}
        if self.tag != "spark" or layers.get(SPARK_COMPATIBILITY, "").strip().lower() != "true":
            return self
        given = {one.name: getattr(self, one.name) for one in fields(self)}
        placement = dict(self._placement())
        given |= {"master": placement["--master"], "mode": placement.get("--deploy-mode")}
        return _SparkOnSpark3(**given)

    def run(self, context: ActionContext) -> Result:
        runner = self.runner(context, default=self.tag)
        with self.staged(context, runner) as folder:
            arguments = self.submit_arguments(context, folder)
            self.run_prepare(context)
            context.log(f"Submitting to Spark: {' '.join(f'[{word}]' for word in arguments)}")
            # The application's own properties file took the place of the installation's value.
            extended = EXTENDED.keys() - self._filed(folder).keys()
            finished = self.launch(
                context, runner, folder, arguments, extends_defaults=sorted(extended)
            )
        return self.judge(finished)

    def judge(self, finished: Finished) -> Result:
        """Oozie ran Spark in its own JVM, so it told an exception from an exit."""
        if finished.status == 1 and finished.exception:
            raise failure("JA018", exception_message(finished.exception), finished.job_id)
        return self.conclude(finished.status, job_id=finished.job_id)

    def launcher_main(self, context: ActionContext) -> LauncherMain:
        def deployed(paths: Iterable[str]) -> list[str]:
            return [path for path in paths if _is_remote(path) and context.local_copy(path)]

        elements = {
            "master": self.master,
            "mode": self.mode,
            "name": self.job_name,
            "class": self.java_class,
            "jar": self.jar,
            "spark-opts": self.spark_opts,
        }
        files = {
            "jar": deployed([split_link(self.jar)[0]]),
            "spark-opts": deployed(self._listed_files()),
        }
        defaults = {"spark-default-opts": self.defaults_extra}
        # Cloudera does not publish the names that its class reads, so it is given both spellings.
        types = dict.fromkeys(("spark", self.tag))

        def spelt(values: Mapping[str, _Value]) -> dict[str, _Value]:
            return {f"oozie.{kind}.{k}": v for kind in types for k, v in values.items()}

        conf_dir = _CONF_DIR.format(self.tag)
        copies_settings = self.configuration.get(conf_dir, context.site.get(conf_dir, "false"))
        return LauncherMain(
            name=self.main_class,
            settings=spelt(elements),
            defaults={_CONF_DIR.format(kind): copies_settings for kind in types},
            spark_defaults=spelt(defaults) if self.master.startswith("yarn") else {},
            arguments=self.arguments,
            sharelib=self.tag,
            named_files=spelt(files),
        )

    def submit_arguments(self, context: ActionContext, folder: Path) -> list[str]:
        """`folder` holds the staged files. Deployed copies of others that are named join them."""
        given, stray = read_options(split_options(self.spark_opts or ""))
        settings = self._settings(context, folder, given)
        lists = {
            option: [
                _deployed(context, folder, entry) for entry in split_lists(_all(given, option))
            ]
            for option in FILE_LISTS
        }
        program = _deployed(context, folder, self.jar)
        if self.master.startswith("yarn"):
            files, archives = self.shipped(folder)
            # Spark ships the program and --py-files itself, and refuses a name twice.
            named = {_link(entry) for entries in ([program], *lists.values()) for entry in entries}
            lists["--files"] += [name for name in files if name not in named]
            lists["--archives"] += [entry for entry in archives if _link(entry) not in named]
        merged = ("--conf", "--properties-file", "--driver-class-path", *FILE_LISTS)
        options: list[Option] = [
            *self._placement(),
            ("--name", self.job_name),
            *([("--class", self.java_class)] if self.java_class else []),
            *(("--conf", f"{name}={value}") for name, value in settings.items()),
            *((name, value) for name, value in given if name not in merged),
            *((name, ",".join(entries)) for name, entries in lists.items() if entries),
        ]
        return [*write_options(options), *stray, program, *self.arguments]

    def _placement(self) -> list[Option]:
        master, mode = self.master, self.mode
        # Spark 3 dropped these spellings, and every Spark knows the other.
        if master in ("yarn-cluster", "yarn-client"):
            master, mode = "yarn", mode or master.removeprefix("yarn-")
        return [("--master", master), *([("--deploy-mode", mode)] if mode else [])]

    def _settings(
        self, context: ActionContext, folder: Path, given: Sequence[Option]
    ) -> dict[str, str]:
        """Properties files become settings, as `--properties-file` would hide Spark's defaults."""
        for name in _all(given, "--properties-file")[-1:]:
            if not (folder / name).is_file():
                context.log(f"Going on without the absent properties file {name}, as Oozie did")
        filed = self._filed(folder)
        own = self.with_identity(context, self.configuration)
        written = {f"spark.{k}": v for k, v in own.items() if _OOZIES_OWN.fullmatch(k)}
        for text in _all(given, "--conf"):
            name, equals, value = text.partition("=")
            if not equals:
                raise failure("JA018", f"Spark config without '=': {text}")
            written[name] = value
        settings = filed | written
        for name in EXTENDED.keys() & filed.keys() & written.keys():
            settings[name] = EXTENDED[name].join([filed[name], written[name]])
        for name in _CLASS_PATHS:
            more = _all(given, "--driver-class-path") if "driver" in name else []
            paths = [settings.get(name), *more, ".", "./*"]
            settings[name] = ":".join(filter(None, paths))
        return settings

    def _filed(self, folder: Path) -> dict[str, str]:
        given, _ = read_options(split_options(self.spark_opts or ""))
        filed: dict[str, str] = {}
        for name in ["spark-defaults.conf", *_all(given, "--properties-file")[-1:]]:
            if (folder / name).is_file():
                filed |= _read_settings(folder / name)
        return filed

    def application_files(self) -> Iterable[str]:
        named = [split_link(self.jar)[0], *self._listed_files()]
        fetched = [path for path in named if _is_remote(path) or path.startswith("${")]
        # An expression that only a run can evaluate may stand for options that list files.
        unknown = re.findall(r"(?:^|--\S+[ =]\S+\s+)(\$\{\S*)", self.spark_opts or "")
        return [*fetched, *unknown, *super().application_files()]

    def _listed_files(self) -> list[str]:
        given, _ = read_options(split_options(self.spark_opts or ""))
        listed = split_lists(text for option in FILE_LISTS for text in _all(given, option))
        return [split_link(entry)[0] for entry in listed]

    def guarded(self) -> Mapping[str, object]:
        return {
            **super().guarded(),
            "the program": (self.jar, self.java_class),
            "the master": self.master,
            "Spark's options, other than amounts and the queue": list(self._code_options()),
        }

    def _code_options(self) -> Iterator[object]:
        options, stray = read_options(split_options(self.spark_opts or ""))
        yield from stray
        for name, value in options:
            is_queue = name == "--queue" or (value or "").startswith("spark.yarn.queue=")
            is_amount = _AMOUNT.fullmatch(value or "") and not re.search(
                "host|port|ssl|auth|crypt", (value or "").partition("=")[0], re.IGNORECASE
            )
            if not (is_queue or is_amount):
                yield name, value


@dataclass(frozen=True, kw_only=True)
class Spark3(Spark):
    """Submits a jar or a Python file to Spark 3, as Cloudera's `<spark3>` action does.

    The action has a sharelib and default settings of its own.
    """

    tag = "spark3"
    schemas = ("uri:oozie:spark3-action:1.0",)
    # The published schema demands <resource-manager>, which Oozie fills in from <global>.
    grammar = (
        "resource-manager? name-node? prepare? launcher? job-xml* configuration? "
        "master mode? name class? jar spark-opts? arg* file* archive*"
    )
    engine = SPARK_3
    main_class = "Spark3Main"
    defaults_extra = "spark3_conf_dir"

    def launcher_main(self, context: ActionContext) -> LauncherMain:
        return replace(super().launcher_main(context), stand_in=Spark.main_class)


@dataclass(frozen=True, kw_only=True)
class _SparkOnSpark3(Spark3):
    """A `<spark>` action in Cloudera's compatibility mode, which keeps Spark 2's defaults."""

    defaults_extra = Spark.defaults_extra


def _all(options: Sequence[Option], wanted: str) -> list[str]:
    return [value or "" for name, value in options if name == wanted]


def _link(entry: str) -> str:
    return split_link(entry)[1]


def _is_remote(entry: str) -> bool:
    """Spark takes a path with no scheme for a file on the machine that submits."""
    return Uri.parse(entry).scheme not in ("", "file", "local")


def _deployed(context: ActionContext, folder: Path, entry: str) -> str:
    """An entry that names the deployed copy of its file, if there is one. Else Spark fetches it."""
    path, mark, link = entry.partition("#")
    if not (_is_remote(path) and context.local_copy(path)):
        return entry
    copies = folder / ".named"
    copies.mkdir(exist_ok=True)
    target = copies / str(len(list(copies.iterdir()))) / Uri.parse(path).name
    target.parent.mkdir()
    try:
        copy_application_file(context, path, target)
    except FileNotFoundError as error:
        raise failure("JA018", str(error)) from error
    return f"{target.relative_to(folder)}{mark}{link}"


def _read_settings(file: Path) -> dict[str, str]:
    try:
        found = javaproperties.loads(file.read_text("utf-8", "replace"))
    except javaproperties.InvalidUEscapeError as error:
        raise failure("JA018", rf"Malformed \uxxxx encoding in {file.name}") from error
    return {name: value.strip() for name, value in found.items() if name.startswith("spark.")}
