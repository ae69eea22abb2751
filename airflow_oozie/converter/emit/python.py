"""Drafts Python from a plan's values. Ruff lays it out afterwards."""

import dataclasses
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ruff import find_ruff_bin

from airflow_oozie import elements
from airflow_oozie.converter.emit.comments import Notes, as_python
from airflow_oozie.converter.emit.record import FILES_FOLDER, MODULES_FOLDER
from airflow_oozie.converter.plan.model import given_fields
from airflow_oozie.el.expressions import EXPRESSION

K = TypeVar("K")

_LONGEST_UNBROKEN, _PIECE, _ROOM_ON_A_LINE = 100, 68, 74
_IN_TEXT = "\1"
"""Stands for a line end inside a string, which indenting must leave alone."""


@dataclass(frozen=True)
class Imported:
    """A shared module's value. As a list's item or a dict's key, its contents are meant."""

    name: str


class Draft:
    """One file. `translate` may exchange any value before it is written."""

    def __init__(self, place: Callable[[Path], str], translate: Callable[[object], object]) -> None:
        self._place = place
        self._translate = translate
        self._imports: dict[str, set[str]] = {}
        self._uses_files = False

    def name(self, target: str | Imported) -> str:
        if isinstance(target, Imported):
            target = f"{MODULES_FOLDER}.{target.name}.{target.name}"
        module, _, name = target.rpartition(".")
        is_taken = any(name in names for other, names in self._imports.items() if other != module)
        alias = f"{name} as {re.sub(r'[.]', '_', target)}" if is_taken else name
        self._imports.setdefault(module, set()).add(alias)
        return alias.rpartition(" ")[2]

    def call(
        self, callee: str, arguments: Mapping[str, object], notes: Notes, first: Sequence[str] = ()
    ) -> str:
        """`first` are arguments that are written already."""
        return f"{callee}({', '.join([*first, *self._arguments(arguments, notes, '')])})"

    def value(self, value: object, notes: Notes, within: str = "") -> str:
        value = self._translate(value)
        if isinstance(value, str):
            return _text(value)
        if isinstance(value, Imported):
            return self.name(value)
        if isinstance(value, Path):
            self._uses_files = True
            return f"FILES / {_quoted(self._place(value))}"
        if dataclasses.is_dataclass(value):
            kind = type(value)
            is_public = getattr(elements, kind.__name__, None) is kind
            name = self.name(
                f"{elements.__name__ if is_public else kind.__module__}.{kind.__name__}"
            )
            inner = self._arguments(
                given_fields(value), notes, getattr(value, "name", within) or ""
            )
            return f"{name}({', '.join(inner)})"
        if isinstance(value, Mapping):
            return f"{{{', '.join(self._entries(value, notes, within))}}}"
        if isinstance(value, Sequence):
            return f"[{', '.join(self._items(value, notes, within))}]"
        if value is None or isinstance(value, int | float):
            return repr(value)
        raise TypeError(f"A plan cannot hold {type(value).__name__}.")

    def file(
        self,
        docstring: str,
        head: Iterable[str],
        body: str,
        *,
        is_module: bool,
        package: str | None = None,
    ) -> str:
        """`package` is the name by which a DAG file can import the shared modules, if known."""
        lines = []
        shared = sorted(name for name in self._imports if name.startswith(f"{MODULES_FOLDER}."))
        needs_path = bool(shared) and not is_module and package is None
        if self._uses_files or needs_path:
            self.name("pathlib.Path")
        standard = sorted(self._imports.keys() & sys.stdlib_module_names)
        lines += ["import sys"] * needs_path + self._import_lines(standard)
        lines += self._import_lines(sorted(self._imports.keys() - {*standard, *shared}))
        # Airflow puts only the top of the dags folder there, and this file may lie below it.
        lines += ["sys.path.insert(0, str(Path(__file__).parent))", ""] * needs_path
        package = "" if is_module else package or MODULES_FOLDER
        lines += [line.replace(MODULES_FOLDER, package, 1) for line in self._import_lines(shared)]
        if self._uses_files:
            top = "parents[1]" if is_module else "parent"
            lines += [f'FILES = Path(__file__).{top} / "{FILES_FOLDER}"', ""]
        title = re.sub(r'[\\"]', "?", "".join(c if c.isprintable() else "?" for c in docstring))
        return "\n".join([f'"""{title}"""', "", as_python(head), *lines, body]).replace(
            _IN_TEXT, "\n"
        )

    def _import_lines(self, modules: Sequence[str]) -> list[str]:
        def order(name: str) -> tuple[bool, bool, str]:
            return not name.isupper(), name.islower(), name.lower()

        names = {module: sorted(self._imports[module], key=order) for module in modules}
        lines = [f"from {module} import {', '.join(names[module])}" for module in modules]
        return lines + [""] * bool(lines)

    def _arguments(
        self, arguments: Mapping[str, object], notes: Notes, within: str
    ) -> Iterator[str]:
        for name, item in arguments.items():
            texts = notes.take(within, ("field", name))
            texts += notes.take(within, ("item", item)) if isinstance(item, str) else []
            inner = name if name == "defaults" else within
            yield _commented(f"{name}={self.value(item, notes, inner)}", texts)

    def _entries(
        self, entries: Mapping[object, object], notes: Notes, within: str
    ) -> Iterator[str]:
        for key, item in entries.items():
            if isinstance(key, Imported):
                yield f"**{self.name(key)}"
                continue
            texts, name = notes.take(within, ("key", str(key))), str(self._translate(key))
            yield _commented(f"{_quoted(name)}: {self.value(item, notes, within)}", texts)

    def _items(self, items: Sequence[object], notes: Notes, within: str) -> Iterator[str]:
        for item in items:
            if isinstance(item, Imported):
                yield f"*{self.name(item)}"
                continue
            names = (getattr(item, field, None) for field in ("name", "path", "source", "to"))
            part = ("part", next(filter(None, names), ""))
            texts = notes.take(within, ("item", item) if isinstance(item, str) else part)
            yield _commented(self.value(item, notes, within), texts)


def formatted(drafts: Mapping[K, str]) -> dict[K, str]:
    """Formats drafts with ruff's defaults, so that the same input gives the same bytes anywhere."""
    with tempfile.TemporaryDirectory() as folder:
        files = {key: Path(folder, f"{number}.py") for number, key in enumerate(drafts)}
        for key, file in files.items():
            file.write_text(drafts[key], encoding="utf-8")
        if files:
            _ruff("--isolated", folder)
        return {key: file.read_text(encoding="utf-8") for key, file in files.items()}


def formatted_as_project(text: str, file: Path) -> str:
    """Formats Python with the ruff settings that apply to `file`, if its owners have any."""
    return _ruff("--no-force-exclude", "--stdin-filename", str(file), text=text)


def _ruff(*arguments: str, text: str = "") -> str:
    command = [find_ruff_bin(), "format", "--no-cache", "--no-respect-gitignore", *arguments]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise OSError(f"ruff could not format the file: {done.stderr.strip()}")
    return done.stdout


def _commented(item: str, texts: Sequence[str]) -> str:
    """A short comment goes at the end of its line, and any other above it."""
    lines = as_python(texts)
    fits = lines.count("\n") == 1 and len(item + lines) <= _ROOM_ON_A_LINE
    if fits and item.isprintable():
        return f"{item}  {lines}"
    return f"\n{lines}{item}" if lines else item


def _text(text: str) -> str:
    if "\n" in text.strip():
        escaped = _IN_TEXT.join(_escaped(line, "") for line in text.split("\n"))
        # Blanks at a line's end would be lost to the next editor that trims them.
        escaped = re.sub(r'"(?="|\Z)|\A"', r'\\"', escaped).replace(
            f" {_IN_TEXT}", f"\\x20{_IN_TEXT}"
        )
        return f'"""{escaped}"""'
    pieces = _pieces(text) if len(text) > _LONGEST_UNBROKEN else [text]
    return _quoted(text) if len(pieces) == 1 else f"({' '.join(map(_quoted, pieces))})"


def _quoted(text: str) -> str:
    return '"' + _escaped(text, '"') + '"'


def _escaped(text: str, quote: str) -> str:
    return "".join(
        f"\\{c}" if c in ("\\", quote) else c if c.isprintable() else ascii(c)[1:-1] for c in text
    )


def _pieces(text: str) -> list[str]:
    """Breaks after blanks, but never inside an expression or any other braces."""
    plain = EXPRESSION.sub(lambda found: "." * len(found[0]), text)
    pieces = [""]
    for found in re.finditer(r"(?:\{[^{}]*+\}|[^ ])++ *+| ++", plain):
        word = text[found.start() : found.end()]
        if pieces[-1] and len(pieces[-1] + word) > _PIECE:
            pieces.append("")
        pieces[-1] += word
    return pieces
