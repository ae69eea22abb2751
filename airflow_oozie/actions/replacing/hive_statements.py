"""Splits a Hive script into statements, and fills in its variables, as Hive's clients did."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from airflow_oozie.actions.hive import Hive, Hive2
from airflow_oozie.core.uri import Uri

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
_PIECE = re.compile(
    rf"""(?P<comment>--[^\n]*|/\*(?!\+).*?\*/)|(?P<end>;)|{_QUOTED}|(?P<unclosed>['"`])|\\;|\w+|.""",
    re.DOTALL,
)
_PATH = re.compile(
    r"(?P<before>\b(?P<local>local\s+)?(?:location|directory|inpath)\s*)"
    rf"""(?P<quote>['"])(?P<path>[^'"\\]+)(?P=quote)|{_QUOTED}""",
    re.IGNORECASE | re.DOTALL,
)
_CLIENT_LINE = re.compile(r"![^\n;]*")
# The pattern and the depth are those of Hive's `SystemVariables`.
VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")
_DEEPEST = 40
_LONGEST_FILLED_AGAIN = 1 << 20
"""A variable that holds itself twice would double the text at each depth."""
_SET = re.compile(r"set\s+(?:(hivevar|hiveconf|system|env):)?([^=\s]+)\s*=(.*)", re.I | re.DOTALL)
_LAST = re.compile(r"!?(quit|exit)|!q", re.IGNORECASE)
_CLIENT_COMMAND = re.compile(r"!|(dfs|source|compile)\b|set\s+(system|env):[^=]+=", re.IGNORECASE)
_DROP = re.compile(
    r"\A(?:drop\s+(?:table|view|(?:temporary\s+)?function)\s++(?!if\s+exists\b)"
    r"|alter\s+table\s+\S+\s+drop\s++(?=partition\b))",
    re.IGNORECASE,
)
_URL = re.compile(r"jdbc:hive2://[^/;?#]*/?([^;?#]*)[^?#]*(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_FOR_DISPLAY = re.compile(
    r"-[vS]|--(verbose|silent|showHeader|showWarnings|showNestedErrs|outputformat|color)(=.*)?"
)


@dataclass(frozen=True)
class Statement:
    line: int
    text: str
    fault: str | None = None
    """Why no server can be given the statement."""
    undefined: str | None = None
    """The variable that has no value, if that is the fault."""
    setting: str | None = None
    """The name that a `SET` statement gives a value."""


def split_statements(script: str) -> Iterator[Statement]:
    """Comments are left out, and hints stay."""
    position, line, first_line = 0, 1, 1
    pieces: list[str] = []
    while position < len(script):
        if not pieces and (command := _CLIENT_LINE.match(script, position)):
            # Beeline's own commands end with their line.
            yield Statement(line, command[0].strip())
            position = command.end()
            continue
        found = _PIECE.match(script, position)
        assert found
        text, kind = found[0], found.lastgroup
        takes_bare_text = pieces and pieces[0].lower() in ("set", "add")
        if kind == "comment" and takes_bare_text and (pieces[-1].strip() or ";" in text):
            # In `SET flag = --all;` or `ADD JAR /a/*;`, a comment would swallow the next statement.
            text, kind = text[0], None
        if kind == "unclosed":
            yield Statement(line, script[position:], fault="a quote is never closed")
            return
        if kind == "end" and pieces:
            yield Statement(first_line, "".join(pieces).strip())
            pieces = []
        elif kind == "comment" and pieces:
            pieces.append("\n" * text.count("\n") or " ")
        elif kind is None and (pieces or text.strip()):
            first_line = first_line if pieces else line
            pieces.append(re.sub(r"(\\\\)|\\(;)", r"\1\2", text))
        position, line = position + len(text), line + text.count("\n")
    if pieces:
        yield Statement(first_line, "".join(pieces).strip())


def with_whole_paths(statement: str, qualify: Callable[[str], str]) -> str:
    """Gives the action's file system to each `LOCATION`, `DIRECTORY` and `INPATH` that names none.

    Hive's client did that. Spark takes the server's own, whatever the session has set.
    """

    def whole(found: re.Match[str]) -> str:
        if found["path"] is None or found["local"]:
            return found[0]
        uri = Uri.parse(found["path"])
        if uri.authority or uri.scheme not in ("", Uri.parse(qualify("/")).scheme):
            return found[0]
        path = re.sub(r"""['"\\]""", r"\\\g<0>", qualify(found["path"]))
        return f"{found['before']}{found['quote']}{path}{found['quote']}"

    return _PATH.sub(whole, statement)


@dataclass
class HiveSession:
    """The session that an action's parameters, arguments and JDBC URL set up for its script."""

    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    database: str | None = None
    unknown_options: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, action: Hive | Hive2, configuration: Mapping[str, str]) -> Self:
        """A hive2 action's configuration set up only its launcher, so its session has none."""
        session = cls(settings=dict(configuration) if isinstance(action, Hive) else {})
        if isinstance(action, Hive2) and (url := _URL.fullmatch(action.jdbc_url)):
            session.database = url[1] if url[1] not in ("", "default") else None
            session.settings.update(map(_pair, filter(None, (url[2] or "").split(";"))))
            session.variables.update(map(_pair, filter(None, (url[3] or "").split(";"))))
        session.variables.update(map(_pair, action.parameters))
        words = iter(action.arguments)
        for word in words:
            if word in ("--hivevar", "-hivevar", "--define", "-define"):
                session.variables.update([_pair(next(words, ""))])
            elif word in ("--hiveconf", "-hiveconf"):
                session.settings.update([_pair(next(words, ""))])
            elif word in ("--database", "-database"):
                session.database = next(words, None)
            elif not _FOR_DISPLAY.fullmatch(word):
                session.unknown_options.append(word)
        return session

    def statements(self, script: str) -> Iterator[Statement]:
        """The statements to send. Hive splits first, so a `;` in a value starts no statement."""
        for written in split_statements(script):
            if _LAST.fullmatch(written.text):
                return
            statement = written if written.fault else self.filled(written.line, written.text)
            found = _SET.fullmatch(statement.text)
            if statement.fault:
                yield statement
            elif not found:
                yield Statement(written.line, self._forgiving(statement.text))
            elif (found[1] or "").lower() == "hivevar":
                self.variables[found[2]] = found[3].strip()
            else:
                self.settings[found[2]] = value = found[3].strip()
                yield Statement(written.line, f"SET {found[2]}={value}", setting=found[2])

    def filled(self, line: int, text: str) -> Statement:
        is_on = self.settings.get("hive.variable.substitute", "").lower() != "false"
        for _ in range(_DEEPEST if is_on else 0):
            before, text = text, VARIABLE.sub(self._value, text)
            if text == before or len(text) > _LONGEST_FILLED_AGAIN:
                break
        if command := _CLIENT_COMMAND.match(text):
            return Statement(line, text, f"`{command[0]}` is a command of Hive's client, not SQL")
        if left := VARIABLE.search(text):
            # Hive kept such text as it was. Spark takes it out, so `/data/${day}` means `/data/`.
            return Statement(line, text, f"`{left[0]}` has no value", undefined=left[1])
        return Statement(line, text)

    def _forgiving(self, text: str) -> str:
        """To drop what is not there was no error in Hive, and is one almost everywhere else."""
        if self.settings.get("hive.exec.drop.ignorenonexistent", "").lower() == "false":
            return text
        return _DROP.sub(r"\g<0>IF EXISTS ", text)

    def _value(self, found: re.Match[str]) -> str:
        if found[1].startswith("hiveconf:"):
            return self.settings.get(found[1].removeprefix("hiveconf:"), found[0])
        return self.variables.get(found[1].removeprefix("hivevar:"), found[0])


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name, value
