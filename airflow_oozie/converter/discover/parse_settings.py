"""Reads the settings file's YAML, and reports its faults by line."""

import dataclasses
import functools
import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from airflow_oozie.actions import registry
from airflow_oozie.actions.replacing.settings import BadTarget, read_target
from airflow_oozie.converter import codes
from airflow_oozie.converter.discover.airflow_block import AirflowBlock, TaskControls
from airflow_oozie.converter.discover.settings import (
    FILE_NAME,
    ChosenTarget,
    Options,
    Replacement,
    Settings,
)
from airflow_oozie.coordinator.clock import parse_time
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.core import paths, rewrite
from airflow_oozie.core.diagnostics import Diagnostic, Located, Location, Refusal, Report
from airflow_oozie.core.files.configuration import Entry
from airflow_oozie.core.files.schema import suggest
from airflow_oozie.core.files.text import read_text, trim
from airflow_oozie.secrets import spotting

_ODD_BLANK = re.compile(r"^ *\t|[^\S\0-\x9f]")
_TYPED = re.compile(r"(?i:true|false|null)|-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)
_DAG_ID = re.compile(r"(?!.*\.\.)\w[\w.-]{0,199}")


def settings_folder(folder: Path, default: Path) -> Path:
    """The nearest folder at or above this one that has a settings file."""
    return next((f for f in (folder, *folder.parents) if (f / FILE_NAME).is_file()), default)


def read_settings(folder: Path, report: Report, environment: str | None = None) -> Settings:
    """`environment` is empty if none is chosen, and None for work that is the same in all."""
    file = folder / FILE_NAME
    if not file.exists():
        return _SettingsReader(file, "", report).settings(None, environment)
    try:
        # Composing keeps lines, and keeps `007`, `no` and dates as the text that they are.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        text = read_text(file)
        root = yaml.compose(_shallow(text, file), Loader=loader)
    except Refusal as refusal:
        report.include(refusal.diagnostic)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = Location(file, mark.line + 1 if mark else 1)
        problem = getattr(error, "problem", None) or "it holds a control character"
        fix = _odd_blank(text.split("\n"), where.line)
        report.add(codes.BAD_SETTINGS, where, f"the file is not valid YAML: {problem}", fix)
    else:
        return _SettingsReader(file, text, report).settings(root, environment)
    return Settings(Options(faults=tuple(report)))


def options_for_dag_file(
    dag_file: Path, dag_id: str, environment: str, own: Options | None = None
) -> Options:
    """Gives the settings of a job that is written in Python. Raises `Refusal`."""
    folder = settings_folder(dag_file.parent, dag_file.parent)
    file = folder / FILE_NAME
    content = file.read_bytes() if file.is_file() else None
    listed = _settings_once(folder, environment, content).for_file(dag_file, own)
    options = next((one for one in listed if one.dag_id == dag_id), listed[0])
    for fault in options.faults:
        raise Refusal(fault.code, fault, fault.message)
    return options


@functools.lru_cache(maxsize=2)
def _settings_once(folder: Path, environment: str, content: bytes | None) -> Settings:
    """A command runs every DAG file of an estate, and must not parse the settings for each."""
    return read_settings(folder, Report(), environment)


def _odd_blank(lines: list[str], number: int) -> str | None:
    """The likely cause of a fault on this line, since an editor shows it as a space."""
    found = _ODD_BLANK.search("".join(lines[number - 1 : number]))
    name = found and unicodedata.name(found[0][-1], "tab").lower()
    return name and f"Replace the {name} on this line with plain spaces."


def _shallow(text: str, file: Path) -> str:
    """The YAML parser recurses, so brackets far deeper than any setting are refused first."""
    if found := re.search(r"(?:[\[{][^\]}\[{]*+){64}|(?:- +){64}", text):
        where = Location(file, text.count("\n", 0, found.start()) + 1)
        raise Refusal(codes.BAD_SETTINGS, where, "the file nests too deeply")
    return text


class _SettingsReader:
    def __init__(self, file: Path, text: str, report: Report) -> None:
        self._file = file
        self._lines = text.split("\n")
        self._report = report
        self._faults: list[Diagnostic] = []
        self._arguments_read = 0
        self._common: dict[str, Callable[[yaml.Node], Any]] = {
            "properties": self._entries,
            "defaults": self._entries,
            "paths": self._prefixes,
            "rewrite": self._rewrites,
            "secrets": lambda node: self._keys(
                node,
                {
                    **dict.fromkeys(("hide", "show", "require"), self._names),
                    "variables": self._variables,
                },
            ),
            "replace": self._targets,
            "allow_overrides": self._names,
            "silence": self._names,
            "airflow": self._airflow,
            "resume": self._resume,
            "pause": self._time,
            "site": lambda node: self._existing(self._text(node), node),
        }

    def settings(self, root: yaml.Node | None, environment: str | None) -> Settings:
        readers = {**self._common, "folders": self._folders, "jobs": self._jobs}
        found = self._keys(root, {**readers, "environments": self._environments}) if root else {}
        overlays: dict[str, Settings] = found.pop("environments", {})
        if environment is not None and environment not in (overlays or [""]):
            self._refuse_environment(environment, [*overlays], root)
        settings = _settings({**found, "faults": tuple(self._faults)})
        return dataclasses.replace(settings, environment=overlays.get(environment or ""))

    def _environments(self, node: yaml.Node) -> dict[str, Settings]:
        """A fault in one stops only the jobs of that environment."""
        readers = {**self._common, "folders": self._folders, "jobs": self._jobs}
        return {
            name: _settings(self._section(value, readers)) for name, _, value in self._items(node)
        }

    def _refuse_environment(self, name: str, known: Sequence[str], root: yaml.Node | None) -> None:
        where = self._where(_followed(root, ["environments"])[1]) if root else Location(self._file)
        message = f"there is no environment `{name}`" if name else "no environment is chosen"
        fix = f"Set `[oozie] environment`, or give --environment, as one of: {', '.join(known)}."
        fix = fix if known else f"Add it under `environments` in {FILE_NAME}."
        self._faults.append(Refusal(codes.BAD_SETTINGS, where, message, fix).diagnostic)
        self._report.include(self._faults[-1])

    def _section(
        self, node: yaml.Node, readers: Mapping[str, Callable[[yaml.Node], Any]]
    ) -> dict[str, Any]:
        """Reads a folder's or job's keys. A fault among them stops only their jobs."""
        wider, self._faults = self._faults, []
        found = {**self._keys(node, readers), "faults": tuple(self._faults)}
        self._faults = wider
        return found

    def _folders(self, node: yaml.Node) -> dict[Path, Options]:
        return {
            self._subject(name, key): _options(self._section(value, self._common))
            for name, key, value in self._items(node)
        }

    def _jobs(self, node: yaml.Node) -> dict[Path, list[Options]]:
        jobs: dict[Path, list[Options]] = {}
        readers = {
            **self._common,
            "file": lambda value: self._subject(self._text(value), value),
            "dag_id": self._dag_id,
            "coordinators": self._coordinators,
            "also_run": self._times,
            "imported_from": self._text,
            "replace": self._replacements,
        }
        for item in self._list(node):
            found = self._section(item, readers)
            if "file" not in found:
                self._fault(item, "a job needs `file`: its properties file or its definition")
                continue
            same_file = jobs.setdefault(found.pop("file"), [])
            same_file.append(_options(found))
            if len(same_file) > 1 and sum(job.dag_id is None for job in same_file) > 1:
                self._fault(item, "jobs from one file need a `dag_id` each")
        return jobs

    def _coordinators(self, node: yaml.Node) -> dict[str, Options]:
        readers = {
            "properties": self._entries,
            "airflow": self._airflow,
            "resume": self._resume,
            "also_run": self._times,
            "pause": self._time,
            "dag_id": self._dag_id,
            "imported_from": self._text,
            "replace": self._replacements,
        }
        return {name: _options(self._keys(value, readers)) for name, _, value in self._items(node)}

    def _airflow(self, node: yaml.Node) -> dict[str, Any]:
        parts = {name: value for name, _, value in self._items(node)}
        block = {name: self._argument(value, ()) for name, value in parts.items()}
        try:
            AirflowBlock.model_validate(block)
        except ValidationError as error:
            first = error.errors()[0]
            names, where = _followed(node, first["loc"])
            if first["type"] == "extra_forbidden":
                known = (TaskControls if len(names) > 1 else AirflowBlock).model_fields
                fix = suggest(names[-1], known) or f"The keys here are {', '.join(known)}."
                self._fault(where, f"`{names[-1]}` is not a setting", fix)
            else:
                reason = first["msg"].removeprefix("Value error, ")
                self._fault(where, f"in `{'.'.join(['airflow', *names])}`: {reason}")
            return {}
        nodes = self._items(parts["nodes"]) if "nodes" in parts else []
        return {"airflow": block, "airflow_nodes": tuple(self._entry(key) for _, key, _ in nodes)}

    def _targets(self, node: yaml.Node) -> dict[str, Any]:
        targets = {}
        for tag, key, value in self._items(node):
            written = None
            if value.value != "keep" or registry.action_type(tag) is None:
                written = {name: self._argument(item, ()) for name, _, item in self._items(value)}
                try:
                    read_target(tag, written)
                except BadTarget as error:
                    self._fault(key, str(error))
                    continue
            targets[tag] = ChosenTarget(written, self._where(key))
        return {"targets": targets}

    def _replacements(self, node: yaml.Node) -> dict[str, Any]:
        replacements = {}
        for task_id, key, value in self._items(node):
            given = {name: item for name, _, item in self._items(value)}
            if "operator" not in given:
                self._fault(key, f"`{task_id}` needs `operator`: the import path of a class")
                continue
            operator = self._entry(given.pop("operator"))
            arguments = {name: self._argument(item, ()) for name, item in given.items()}
            replacements[task_id] = Replacement(operator, arguments)
        return {"replace": replacements}

    def _argument(self, node: yaml.Node, above: tuple[yaml.Node, ...]) -> object:
        """Unlike a property, it may be a number, a switch or null, if it has no quotes."""
        if isinstance(node, yaml.ScalarNode):
            is_typed = not node.style and _TYPED.fullmatch(node.value)
            return json.loads(node.value.lower()) if is_typed else node.value
        self._arguments_read += 1
        if node in above or self._arguments_read > len(self._lines) * 100:
            self._fault(node, "an alias here refers to itself, or expands too far")
            return None
        if isinstance(node, yaml.SequenceNode):
            return [self._argument(item, (*above, node)) for item in node.value]
        return {name: self._argument(item, (*above, node)) for name, _, item in self._items(node)}

    def _variables(self, node: yaml.Node) -> dict[str, Entry]:
        for _, _, value in self._items(node):
            if not re.fullmatch(r"\w{1,240}", self._text(value), re.ASCII):
                self._fault(value, "a Variable's name takes only letters, digits and `_`")
        return self._entries(node)

    def _keys(
        self, node: yaml.Node, readers: Mapping[str, Callable[[yaml.Node], Any]]
    ) -> dict[str, Any]:
        found = {}
        for name, key, value in self._items(node):
            if name in readers:
                found[name] = readers[name](value)
            else:
                fix = suggest(name, readers) or f"The keys here are {', '.join(readers)}."
                self._fault(key, f"`{name}` is not a setting", fix)
        return found

    def _items(self, node: yaml.Node) -> list[tuple[str, yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            if node.value != "":
                self._fault(node, "expected `name: value` lines here")
            return []
        items: dict[str, tuple[str, yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if (name := self._text(key)) in items:
                self._fault(key, f"`{name}` is given twice")
            items[name] = (name, key, value)
        return list(items.values())

    def _list(self, node: yaml.Node) -> list[yaml.Node]:
        if isinstance(node, yaml.SequenceNode):
            return list(node.value)
        if node.value != "":
            self._fault(node, "expected a list here")
        return []

    def _text(self, node: yaml.Node) -> str:
        if isinstance(node, yaml.ScalarNode):
            return trim(node.value)
        self._fault(node, "expected one value here", "Put the value in quotes.")
        return ""

    def _entries(self, node: yaml.Node) -> dict[str, Entry]:
        return {name: self._entry(value) for name, _, value in self._items(node)}

    def _entry(self, node: yaml.Node) -> Entry:
        return Entry(self._text(node), self._file, self._where(node).line)

    def _names(self, node: yaml.Node) -> frozenset[str]:
        return frozenset(map(self._text, self._list(node)))

    def _prefixes(self, node: yaml.Node) -> dict[str, Path]:
        prefixes = {}
        for prefix, key, value in self._items(node):
            if "${" in prefix or not paths.path_of(prefix).startswith("/"):
                self._fault(key, f"`{prefix}` must be a URI or an absolute path, written out")
            prefixes[paths.path_of(prefix)] = self._existing(self._text(value), value)
        return prefixes

    def _rewrites(self, node: yaml.Node) -> dict[str, str]:
        rules = {source: self._text(value) for source, _, value in self._items(node)}
        for source, key, _ in self._items(node):
            fault = rewrite.fault(source, rules[source])
            if spotting.embedded_secrets(f"{source} {rules[source]}"):
                fault = "it holds a password; put that in a connection"
            if fault:
                self._fault(key, f"this rule of `rewrite` is faulty: {fault}")
        return rules

    def _resume(self, node: yaml.Node) -> Entry:
        entry = self._entry(node)
        if entry.value not in ("start", "now") and not _is_time(entry.value):
            self._fault(node, "`resume` must be `start`, `now` or a time like 2024-05-01T00:00Z")
        return entry

    def _times(self, node: yaml.Node) -> tuple[Entry, ...]:
        return tuple(map(self._time, self._list(node)))

    def _time(self, node: yaml.Node) -> Entry:
        entry = self._entry(node)
        if not _is_time(entry.value):
            self._fault(node, f"`{entry.value}` is not a time like 2024-05-01T00:00Z")
        return entry

    def _dag_id(self, node: yaml.Node) -> str:
        if not _DAG_ID.fullmatch(dag_id := self._text(node)):
            self._fault(node, f"`{dag_id}` is no DAG id: use letters, digits, `_`, `-` and `.`")
        return dag_id

    def _existing(self, name: str, node: yaml.Node) -> Path:
        path = paths.normal(self._file.parent / name)
        if not path.exists():
            self._fault(node, f"`{name}` does not exist beside the settings file")
        return path

    def _subject(self, name: str, node: yaml.Node) -> Path:
        """Settings for what has been deleted are an error, but one that stops no other job."""
        count = len(self._faults)
        path = self._existing(name, node)
        del self._faults[count:]
        return path

    def _where(self, node: yaml.Node) -> Located:
        return Location(self._file, node.start_mark.line + 1)

    def _fault(self, node: yaml.Node, message: str, fix: str | None = None) -> None:
        where = self._where(node)
        fix = _odd_blank(self._lines, where.line) or fix
        self._faults.append(Refusal(codes.BAD_SETTINGS, where, message, fix).diagnostic)
        self._report.include(self._faults[-1])


def _is_time(text: str) -> bool:
    try:
        parse_time(text)
    except CoordinatorError:
        return False
    return True


def _settings(found: dict[str, Any]) -> Settings:
    folders, jobs = found.pop("folders", {}), found.pop("jobs", {})
    return Settings(_options(found), folders, jobs)


def _options(found: dict[str, Any]) -> Options:
    secrets = found.pop("secrets", {})
    airflow = found.pop("airflow", {})
    replace = found.pop("replace", {})
    return Options(**found, **secrets, **airflow, **replace)


def _followed(node: yaml.Node, path: Sequence[object]) -> tuple[list[str], yaml.Node]:
    """The keys of the path that the YAML has, and the last of them."""
    names, where = list[str](), node
    for step in path:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        for key, value in (pair for pair in pairs if pair[0].value == step):
            names, where, node = [*names, key.value], key, value
    return names, where
