"""An Oozie server's records and the local jobs that they match, for the commands that ask one."""

import argparse
import functools
from pathlib import Path

from airflow_oozie.backends.cluster import Cluster
from airflow_oozie.cli.client.server import add_login_flags, connect
from airflow_oozie.cli.options import UsageError, existing_path, reading_connections
from airflow_oozie.cli.selection import applications
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.parse_settings import read_settings, settings_folder
from airflow_oozie.core.diagnostics import Refusal, Report
from airflow_oozie.errors import RecordError
from airflow_oozie.migration.importer import Importer
from airflow_oozie.migration.live_records import LiveRecords, Records
from airflow_oozie.migration.matching import Matcher
from airflow_oozie.migration.records import OozieJobRecord, SavedRecords
from airflow_oozie.services.connections import Connection, from_airflow


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=existing_path, metavar="PATH", help="the local applications")
    parser.add_argument(
        "--replies",
        nargs="+",
        type=existing_path,
        metavar="FILE",
        help="what `pull --history` wrote, or saved replies of Oozie, in place of --oozie",
    )
    add_oozie_arguments(parser)


def add_oozie_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--job", action="append", metavar="ID", help="only this job, or the live ones of this name"
    )
    add_login_arguments(parser)


def add_login_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", help="the `user.name` for an Oozie with simple authentication")
    add_login_flags(parser)


def open_records(args: argparse.Namespace) -> Records:
    if args.replies and args.oozie:
        raise UsageError("give --oozie or --replies, not both")
    return SavedRecords(args.replies) if args.replies else LiveRecords(connect(args, args.user))


def cluster() -> Cluster:
    """Reaches storage through the connections of this machine's Airflow, never a sandbox."""

    @functools.cache
    def lookup(connection_id: str) -> Connection | None:
        with reading_connections():
            return from_airflow(connection_id)

    return Cluster(lookup)


def settings_root(folder: Path) -> Path:
    """Raises `Refusal` if its settings file is faulty, since that is about to be edited."""
    root = settings_folder(folder, folder)
    read_settings(root, report := Report())
    for fault in report.errors:
        raise Refusal(fault.code, fault, fault.message)
    return root


def importer(args: argparse.Namespace) -> Importer:
    if not args.path.is_dir():
        raise UsageError("PATH must be the dags folder, or a folder in it")
    return Importer(settings_root(args.path), matcher(args))


def matcher(args: argparse.Namespace) -> Matcher:
    @functools.cache
    def compile_as(user: str) -> list[Application]:
        defines = [("user.name", user), *args.defines] if user else args.defines
        return list(
            applications([args.path], argparse.Namespace(config=args.config, defines=defines))
        )

    return Matcher(compile_as)


def chosen_jobs(records: Records, job_ids: list[str] | None) -> list[OozieJobRecord]:
    job_ids = records.ids_of(job_ids or ()) if isinstance(records, LiveRecords) else job_ids
    found = {job_id: records.job(job_id) for job_id in job_ids or ()}
    for job_id in (job_id for job_id, job in found.items() if job is None):
        raise RecordError(f"there is no reply for {job_id}")
    return [job for job in found.values() if job]
