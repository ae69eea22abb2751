"""Turns a `<command>` and options files into arguments."""

import re
from collections.abc import Callable, Iterator, Sequence

from airflow_oozie.sqoop.errors import SqoopError

_PIECE = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s'"\\]"""


def split_on_spaces(command: str) -> list[str]:
    """Oozie's default: quotes are ordinary characters, and tabs stay in the pieces."""
    # Sqoop choked on the line ends of a command that was laid out over several lines.
    pieces = re.split(r"[ \t]*\n\s*| ", command)
    return [piece for piece in pieces if piece]


def split_like_a_shell(command: str) -> list[str]:
    """Oozie's `ShellSplitter`, in which a backslash escapes inside double quotes too."""
    if not re.fullmatch(rf"(?:{_PIECE}|\s)*+", command, re.DOTALL):
        raise ValueError("a quote is left open, or a backslash ends it")
    words = re.findall(rf"(?:{_PIECE})+", command, re.DOTALL)
    return ["".join(map(_unquote, re.findall(_PIECE, word, re.DOTALL))) for word in words]


def _unquote(piece: str) -> str:
    if piece[0] == "'":
        return piece[1:-1]
    return re.sub(r"\\(.)", r"\1", piece[1:-1] if piece[0] == '"' else piece, flags=re.DOTALL)


def expand_options_files(arguments: Sequence[str], read: Callable[[str], str]) -> list[str]:
    expanded: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument != "--options-file":
            expanded.append(argument)
        elif (name := next(remaining, None)) is None:
            raise SqoopError("Missing options file")
        else:
            expanded += _options_in(read(name), name)
    return expanded


def _options_in(text: str, name: str) -> Iterator[str]:
    """After `OptionsFileUtil`: one argument a line."""
    pending = ""
    for line in map(str.strip, text.split("\n")):
        if not line or line.startswith("#"):
            continue
        pending += line
        if line.endswith("\\"):
            pending = pending[:-1]
            continue
        is_quoted = len(pending) > 1 and pending[0] == pending[-1] and pending[0] in "'\""
        yield pending[1:-1] if is_quoted else pending
        pending = ""
    if pending:
        raise SqoopError(f"Malformed option in options file({name}): its last line is continued")


def as_options_file(arguments: Sequence[str]) -> str:
    """Writes arguments as an options file, to keep passwords off a real Sqoop's command line.

    An argument in such a file has no line breaks.
    """
    lines = (re.sub(r"\s*[\r\n]\s*", " ", _without_comments(text)) for text in arguments)
    return "".join(f'"{line}"\n' for line in lines)


def _without_comments(text: str) -> str:
    """Once a query is on one line, a `--` comment would swallow the rest of it."""
    return re.sub(r"('[^']*')|--[^\r\n]*(?=[\r\n])", lambda found: found[1] or "", text)
