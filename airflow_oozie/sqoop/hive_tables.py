"""The script that `--hive-import` runs, after Sqoop's `TableDefWriter`."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from airflow_oozie.sqoop import delimiters
from airflow_oozie.sqoop.columns import SqlColumn, pick
from airflow_oozie.sqoop.command import SqoopCommand
from airflow_oozie.sqoop.errors import SqoopError

_INTEGERS = {-6: "TINYINT", -5: "BIGINT"}
"""By the codes of `java.sql.Types`."""


def _hive_type(column: SqlColumn) -> str:
    """The type follows the database's column, whatever `--map-column-java` makes of its values."""
    if column.kind == "bytes":
        raise SqoopError(f"Hive does not support the SQL type for column {column.name}")
    if column.declared == "year":
        return "INT"
    if column.kind == "integer":
        return _INTEGERS.get(column.jdbc_type, "INT")
    if column.kind in ("decimal", "float", "double"):
        return "DOUBLE"
    return "BOOLEAN" if column.kind == "boolean" else "STRING"


def load_script(command: SqoopCommand, columns: Sequence[SqlColumn], folder: str) -> str:
    name = command.get("hive-table") or command.require("table").rpartition(".")[2]
    parts = [*command.names("hive-database"), *name.split(".")][-2:]
    table = ".".join(map(_name, parts))
    key = command.get("hive-partition-key")
    if key and key.lower() in (column.name.lower() for column in columns):
        raise SqoopError(f"Partition key {key} cannot be a column to import.")

    chosen = _chosen_types(command, columns)
    fields = ", ".join(f"{_name(c.name)} {chosen.get(c.name) or _hive_type(c)}" for c in columns)
    location = command.get("external-table-dir")
    text = delimiters.for_writing(command)
    for mark in (text.field, text.record):
        if not mark.isascii():
            raise SqoopError(f"Character {ord(mark)} is an out-of-range delimiter for Hive.")
    create = [
        "CREATE EXTERNAL TABLE" if location else "CREATE TABLE",
        "" if "create-hive-table" in command else "IF NOT EXISTS",
        f"{table} ({fields})",
        f"PARTITIONED BY ({_name(key)} STRING)" if key else "",
        f"ROW FORMAT DELIMITED FIELDS TERMINATED BY {_text(text.field)} "
        f"LINES TERMINATED BY {_text(text.record)} STORED AS TEXTFILE",
        f"LOCATION {_text(location)}" if location else "",
    ]
    load = [
        f"LOAD DATA INPATH {_text(folder)}",
        "OVERWRITE" if "hive-overwrite" in command else "",
        f"INTO TABLE {table}",
        f"PARTITION ({_name(key)}={_text(command.require('hive-partition-value'))})" if key else "",
    ]
    return "".join(f"{' '.join(filter(None, words))};\n" for words in (create, load))


def _chosen_types(command: SqoopCommand, columns: Sequence[SqlColumn]) -> dict[str, str]:
    chosen = {}
    for mapping in re.findall(r"(?:[^,(]|\([^)]*\))+", command.get("map-column-hive") or ""):
        name, _, hive_type = unquote(mapping).partition("=")
        if not re.fullmatch(r"[\w<>(),: ]+", hive_type):
            raise SqoopError(f"--map-column-hive takes NAME=TYPE, not `{mapping}`.")
        chosen[pick(columns, [name.strip()])[0].name] = hive_type
    return chosen


def _name(name: str) -> str:
    # Beeline would end the statement at these, even between back-ticks.
    if re.search(r"[;\n\r]|\$\{", name):
        raise SqoopError(f"{name!r} cannot be a name in Hive.")
    return f"`{name.strip('`').replace('`', '``')}`"


def _text(text: str) -> str:
    """A literal in which nothing can end the statement or be substituted."""
    safe = re.sub(r"[\x00-\x1f\x7f'\"\\;$]", lambda found: f"\\{ord(found[0]):03o}", text)
    return f"'{safe}'"
