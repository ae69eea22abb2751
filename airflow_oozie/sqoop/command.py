"""Reads a Sqoop command line as Sqoop 1.4.7 did."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from airflow_oozie.sqoop.errors import SqoopError, Unsupported

# A trailing `=` marks an option that takes a value.
_COMMON = """
    connect= username= password= password-file= driver= connection-param-file= connection-manager=
    verbose skip-dist-cache throw-on-error relaxed-isolation hadoop-home= hadoop-mapred-home=
    temporary-rootdir=
"""
_TRANSFER = """
    table= columns= num-mappers= mapreduce-job-name= outdir= bindir= package-name= class-name=
    map-column-java= validate mysql-delimiters fields-terminated-by= lines-terminated-by=
    enclosed-by= optionally-enclosed-by= escaped-by= input-fields-terminated-by=
    input-lines-terminated-by= input-enclosed-by= input-optionally-enclosed-by= input-escaped-by=
    null-string= null-non-string= input-null-string= input-null-non-string=
"""
_EXPORT = "export-dir= direct batch update-key= update-mode= staging-table= clear-staging-table"
_IMPORT = """
    query= where= target-dir= warehouse-dir= delete-target-dir append incremental= check-column=
    last-value= merge-key= split-by= boundary-query= autoreset-to-one-mapper fetch-size= as-textfile
    as-avrodatafile as-parquetfile compress
    compression-codec= hive-import hive-table= hive-database= hive-home=
    hive-overwrite create-hive-table hive-partition-key= hive-partition-value= map-column-hive=
    hive-drop-import-delims hive-delims-replacement= external-table-dir=
"""
_TOOLS = {
    "export": f"{_COMMON} {_TRANSFER} {_EXPORT}",
    "import": f"{_COMMON} {_TRANSFER} {_IMPORT}",
    "eval": f"{_COMMON} query=",
}
_CONNECTOR = "schema= table-hints= identity-insert non-resilient default-character-set="
_ALIASES = {"m": "num-mappers", "e": "query", "z": "compress"}
_STANDARD_MANAGERS = ("MySQL", "Postgresql", "SQLServer", "Oracle", "GenericJdbc")

UNKNOWN = "\0"
"""The stand-in, when a job is loaded, for an expression whose value only a run knows."""


@dataclass(frozen=True)
class SqoopCommand:
    tool: str
    options: Mapping[str, str] = field(repr=False)
    """Sqoop's own and, after `--`, the connector's. A switch has an empty value."""
    settings: Mapping[str, str] = field(repr=False)
    """The action's configuration, under the command's `-D` settings."""
    defined: frozenset[str] = frozenset()
    """The names of the command's own `-D` settings."""

    def __contains__(self, name: str) -> bool:
        return name in self.options

    def get(self, name: str) -> str | None:
        return self.options.get(name)

    def require(self, name: str) -> str:
        if name not in self.options:
            raise SqoopError(f"This {self.tool} needs --{name}.")
        return self.options[name]

    def names(self, name: str) -> list[str]:
        return [part.strip() for part in self.options.get(name, "").split(",") if part.strip()]

    def number(self, name: str, default: int) -> int:
        try:
            return int(self.options.get(name, default))
        except ValueError:
            raise SqoopError(f"--{name} takes a whole number.") from None

    def is_set(self, *settings: str) -> bool:
        return any(self.settings.get(name, "").lower() == "true" for name in settings)

    def exclude(self, *pairs: tuple[str, str]) -> None:
        for first, second in pairs:
            if first in self and second in self:
                raise SqoopError(f"--{first} and --{second} cannot be used together.")


def parse(arguments: Sequence[str], configuration: Mapping[str, str]) -> SqoopCommand:
    if not arguments:
        raise SqoopError("The command is empty.")
    tool, *rest = arguments
    if tool not in _TOOLS:
        raise Unsupported(f"the Sqoop tool `{tool}`")
    split = rest.index("--") if "--" in rest else len(rest)
    settings: dict[str, str] = {}
    options = _read(rest[split + 1 :], _CONNECTOR, settings, "connector")
    options |= _read(rest[:split], _TOOLS[tool], settings, tool)
    command = SqoopCommand(tool, options, {**configuration, **settings}, frozenset(settings))
    _refuse_what_is_not_built_in(command)
    return command


def _read(
    arguments: Sequence[str], grammar: str, settings: dict[str, str], owner: str
) -> dict[str, str]:
    takes_value = {word.rstrip("="): word.endswith("=") for word in grammar.split()}
    options: dict[str, str] = {}
    remaining = deque(arguments)
    while remaining:
        argument = remaining.popleft()
        if not argument.strip():
            continue
        if UNKNOWN in argument.partition("=")[0] and not argument.startswith("-D"):
            # It may stand for any number of options, so what follows could be a value.
            while remaining and not remaining[0].startswith("-"):
                remaining.popleft()
            continue
        if not argument.startswith("-"):
            # Its text stays out of the message: it may be the second half of a password.
            position = f"after --{next(reversed(options))}" if options else "before any option"
            raise SqoopError(f"Unrecognized argument {position}. Is there a space in a value?")
        if argument.startswith("-D"):
            if options:
                raise SqoopError("Unrecognized argument: -D must come before Sqoop's own options.")
            pair = argument[2:] or (remaining.popleft() if remaining else "")
            settings[pair.partition("=")[0]] = pair.partition("=")[2]
            continue
        name, equals, value = argument.lstrip("-").partition("=")
        if name[:1] == "m" and name[1:].isdecimal():
            name, equals, value = "m", "=", name[1:]
        name = _ALIASES.get(name, name)
        if name not in takes_value:
            raise Unsupported(f"the {owner} option `{argument.partition('=')[0]}`")
        if takes_value[name] and not equals:
            if not remaining or (remaining[0][:2] == "--" and remaining[0][2:] in takes_value):
                raise SqoopError(f"Missing argument for option: {name}")
            value = remaining.popleft()
        # Commons CLI removes one pair of double quotes, and keeps the first of two values.
        if len(value) > 1 and value[0] == value[-1] == '"' and '"' not in value[1:-1]:
            value = value[1:-1]
        options.setdefault(name, value)
    return options


def _refuse_what_is_not_built_in(command: SqoopCommand) -> None:
    manager = command.get("connection-manager") or UNKNOWN
    standard = [f"org.apache.sqoop.manager.{name}Manager" for name in _STANDARD_MANAGERS]
    if UNKNOWN not in manager and manager not in standard:
        raise Unsupported(f"the connection manager `{manager}`")
    for mapping in command.names("map-column-java"):
        if not mapping.endswith("=String") and UNKNOWN not in mapping:
            raise Unsupported(f"`--map-column-java {mapping}`")
