"""The arguments that every command takes."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path

from airflow_oozie.backends.named_connections import NamedConnections
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.core.files.configuration import Entry, read_entries
from airflow_oozie.errors import SetupError

_ENVIRONMENT = "AIRFLOW__OOZIE__ENVIRONMENT"


class UsageError(Exception):
    """The command line is wrong, rather than the application."""


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add_property_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else")


def add_property_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-D",
        dest="defines",
        action="append",
        default=[],
        type=_define,
        metavar="NAME=VALUE",
        help="set a job property",
    )
    parser.add_argument(
        "--environment",
        metavar="NAME",
        help="one of the settings' `environments` (default: AIRFLOW__OOZIE__ENVIRONMENT)",
    )
    parser.add_argument(
        "--config",
        "-config",
        type=existing_path,
        metavar="FILE",
        help="job properties, as a .properties file or Hadoop XML",
    )


def add_details_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--details", action="store_true", help="list every job with its problems")


def add_connect_argument(parser: argparse.ArgumentParser, dest: str = "connect") -> None:
    parser.add_argument(
        "--connect",
        dest=dest,
        action="append",
        default=[],
        metavar="ID",
        help="let the sandbox use this connection, for real (repeatable; default: none)",
    )


def add_nominal_time_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nominal-time",
        metavar="TIME",
        help="only this run of a coordinator, such as 2025-03-01T00:00Z, whatever its resume point",
    )


def nominal_time(text: str, schedule: Schedule) -> datetime:
    try:
        return schedule.read_nominal_time(text)
    except CoordinatorError as error:
        raise UsageError(str(error)) from None


def announce_connections(ids: Iterable[str]) -> NamedConnections:
    """Prints what each connection that is named for the sandbox leads to."""
    try:
        named = NamedConnections(ids)
        targets = named.targets()
    except SetupError as error:
        raise UsageError(str(error)) from None
    for line in targets:
        print(line, file=sys.stderr, flush=True)
    return named


def chosen_environment() -> str:
    return os.environ.get(_ENVIRONMENT, "").strip()


@contextmanager
def in_environment(name: str | None) -> Iterator[None]:
    """A variable also reaches the DAG files and the private Airflow that a command runs."""
    before = os.environ.get(_ENVIRONMENT)
    os.environ[_ENVIRONMENT] = name or before or ""
    try:
        yield
    finally:
        os.environ.pop(_ENVIRONMENT, None)
        os.environ.update({} if before is None else {_ENVIRONMENT: before})


def command_line_entries(args: argparse.Namespace) -> dict[str, Entry]:
    """`--config`, under `-D`. Raises `Refusal`."""
    defined = {name: Entry(value, Path("-D"), 1) for name, value in args.defines}
    return {**(read_entries(args.config) if args.config else {}), **defined}


def existing_path(text: str) -> Path:
    if not text or not os.path.exists(text):  # noqa: PTH110 (never raises)
        raise argparse.ArgumentTypeError(f"{text!r} does not exist")
    return Path(os.path.abspath(text))  # noqa: PTH100 (links are not followed)


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _define(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name.strip(), value


@contextmanager
def reading_connections() -> Iterator[None]:
    """Lets a command read connections from Airflow's database.

    Outside a task, Airflow reads them from there only if told that it may.
    """
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "CRITICAL")
    with redirect_stdout(sys.stderr):
        yield
