"""Lists the files under a folder that could belong to applications, and says what each is."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from pathspec import GitIgnoreSpec

from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.files.configuration import read_entries
from airflow_oozie.core.files.text import decode, read_text
from airflow_oozie.core.files.xml import first_tag

Kind = Literal["workflow", "coordinator", "bundle"]

APP_PATH_KEYS: dict[str, Kind] = {
    "oozie.wf.application.path": "workflow",
    "oozie.coord.application.path": "coordinator",
    "oozie.bundle.application.path": "bundle",
}
APP_PATH_KEY_OF: dict[str, str] = {kind: key for key, kind in APP_PATH_KEYS.items()}
_NEVER_JOBS = {"config-default.xml", "coord-config-default.xml", "oozie-site.xml"}
_NEVER_ENTERED = {
    *(".git", ".hg", ".svn", "__pycache__", "__MACOSX", ".ipynb_checkpoints", "lost+found")
}
_IGNORE_FILE = ".airflowignore"
# Git-sync and Kubernetes' volumes keep their files in such a folder, and a link to it beside it.
_CHECKOUT = re.compile(r"\.worktrees|(rev-)?[0-9a-f]{40,64}|\.\.(data|[\d_.]+)")
_HEAD_BYTES = 65_536
_JOB_SUFFIXES = (".xml", ".properties")
_MAKES_A_JOB = re.compile(
    r"^[ \t]*+(from|import)[ \t]++airflow_oozie(\.(operators|elements)\b|[ \t]++import\b)", re.M
)

Rule = Callable[[Path, bool], bool | None]
"""Whether a file or folder is ignored, or None if this ignore file doesn't mention it."""


def candidate_files(
    folder: Path, root: Path, syntax: str = "glob", suffixes: tuple[str, ...] = _JOB_SUFFIXES
) -> Iterator[Path]:
    """Files in name order, less those that an `.airflowignore` excludes.

    A folder is entered only when its turn comes, so the first files of a large estate cost little.
    A folder that cannot be listed, or its ignore file that cannot be read, is given in the place of
    that folder's files, so that it is reported as a broken job.
    """
    above = [parent for parent in reversed(folder.parents) if parent.is_relative_to(root)]
    rules = [rule for parent in above if (rule := _rule(parent, root, syntax))]
    pending: list[tuple[Path, str, list[Rule], set[Path]]] = [(folder, "", rules, set())]
    while pending:
        parent, name, rules, ancestors = pending.pop()
        current = parent / name
        # A link to a folder above would never end.
        if (name and _ignored(current, True, rules)) or (real := current.resolve()) in ancestors:
            continue
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield current
            continue
        if any(entry.name == _IGNORE_FILE for entry in entries):
            if (rule := _rule(current, root, syntax)) is None:
                yield current / _IGNORE_FILE
                continue
            rules = [*rules, rule]
        inner, ancestors = [], ancestors | {real}
        for entry in entries:
            if entry.is_dir() and entry.name not in _NEVER_ENTERED:
                if not (_CHECKOUT.fullmatch(entry.name) and any(e.is_symlink() for e in entries)):
                    inner.append((current, entry.name, rules, ancestors))
            elif _is_candidate(entry.name, suffixes) and entry.is_file():
                path = Path(entry.path)
                if not _ignored(path, False, rules):
                    yield path
        pending += reversed(inner)


def definition_kind(file: Path) -> Kind | None:
    """Gives the kind of job that a file defines or evidently tries to, judged by its beginning."""
    if file.suffix.lower() != ".xml":
        return None
    try:
        with file.open("rb") as stream:
            tag, attributes = first_tag(decode(_whole_lines(stream.read(_HEAD_BYTES))))
    except OSError:
        tag, attributes = "", ""
    for kind in APP_PATH_KEYS.values():
        misnamed = f"uri:oozie:{kind}:" in attributes and tag not in ("datasets", "configuration")
        if tag == f"{kind}-app" or misnamed or (not tag and file.stem == kind):
            return kind
    return None


def names_application(file: Path) -> bool:
    """Whether this is a job's properties file, in either format. A broken one may still be."""
    if file.name in _NEVER_JOBS:
        return False
    try:
        text = read_text(file)
    except Refusal:
        is_locked = not os.access(file, os.R_OK) and file.suffix.lower() != ".xml"
        return is_locked or file.is_dir() or file.name in ("job.properties", _IGNORE_FILE)
    if not any(key in text for key in APP_PATH_KEYS):
        return False
    if file.suffix.lower() == ".xml" and first_tag(text)[0] != "configuration":
        return False
    try:
        entries = read_entries(file)
    except Refusal:
        return True
    return any(key in entries and entries[key].value for key in APP_PATH_KEYS)


def is_converted(file: Path) -> bool:
    """Whether it is Python that imports our operators or elements. No other file is ever run."""
    try:
        return file.suffix == ".py" and bool(_MAKES_A_JOB.search(read_text(file)))
    except Refusal:
        return False


def is_file(file: Path) -> bool:
    # Unlike `Path.is_file`, this takes an over-long name or a locked folder as a plain no.
    return os.path.isfile(file)  # noqa: PTH113


def _whole_lines(head: bytes) -> bytes:
    """Cutting a character in half would make the rest look like another encoding."""
    return head if len(head) < _HEAD_BYTES else head[: head.rfind(b">") // 2 * 2 + 2]


def _is_candidate(name: str, suffixes: tuple[str, ...]) -> bool:
    # `._name` is the resource fork that macOS leaves beside a copied file.
    return name.lower().endswith(suffixes) and not name.startswith("._")


def _ignored(path: Path, is_folder: bool, rules: list[Rule]) -> bool:
    verdicts = (rule(path, is_folder) for rule in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _rule(folder: Path, root: Path, syntax: str) -> Rule | None:
    try:
        text = read_text(folder / _IGNORE_FILE)
    except Refusal:
        return None
    lines = [line for raw in text.split("\n") if (line := raw.partition("#")[0].strip())]
    if syntax == "regexp":
        patterns = [line for line in lines if _compiles(line, re.compile)]
        return lambda path, _: (
            any(re.search(p, str(path.relative_to(root))) for p in patterns) or None
        )
    spec = GitIgnoreSpec.from_lines(
        line for line in lines if _compiles([line], GitIgnoreSpec.from_lines)
    )
    return lambda path, is_folder: (
        spec.check_file(f"{path.relative_to(folder)}{'/' * is_folder}").include
    )


def _compiles(pattern: Any, compile_pattern: Callable[[Any], object]) -> bool:
    """Airflow passes over a pattern that it cannot read."""
    try:
        compile_pattern(pattern)
    except (re.error, ValueError):
        return False
    return True
