"""Code shared by the commands `cutover`, `handback` and `status`."""

import argparse
import sys
from collections.abc import Sequence

from airflow_oozie.cli import output, recorded
from airflow_oozie.cli.airflow_login import add_airflow_arguments, plugin
from airflow_oozie.cli.client.server import connect
from airflow_oozie.cli.options import count, existing_path
from airflow_oozie.migration.moving.sides import AirflowSide, OozieSide
from airflow_oozie.migration.moving.steps import CoordinatorMove, carry_out


def add_side_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=existing_path, metavar="PATH", help="the dags folder, or a folder in it"
    )
    add_airflow_arguments(parser)
    recorded.add_oozie_arguments(parser)


def add_move_arguments(parser: argparse.ArgumentParser) -> None:
    add_side_arguments(parser)
    parser.add_argument("--yes", action="store_true", help="carry the plan out")
    parser.add_argument(
        "--wait", type=count, metavar="SECONDS", help="give up after so long (default: never)"
    )


def sides(args: argparse.Namespace) -> tuple[OozieSide, AirflowSide]:
    airflow = AirflowSide(plugin(args))
    return OozieSide(connect(args, args.user)), airflow


def show_and_carry_out(moves: Sequence[CoordinatorMove], args: argparse.Namespace) -> int:
    stream = sys.stderr if args.json else sys.stdout
    for move in moves:
        print(move.oozie_id + (f" ({move.dag_id})" if move.dag_id else ""), file=stream)
        lines = [f"{number}. {step}" for number, step in enumerate(move.plan, 1)] + move.notes
        for line in [f"It cannot be moved: {move.error}.", *move.problems] if move.error else lines:
            print(f"    {line}", file=stream, flush=True)
    planned = [move for move in moves if move.steps]
    if args.yes:
        carry_out(
            planned,
            lambda m, text: print(f"{m.dag_id}: {text}", file=stream, flush=True),
            args.wait,
        )
        for move in (move for move in planned if move.error):
            print(f"{move.dag_id}: stopped: {move.error}.", file=stream)
    failed, done = sum(bool(move.error) for move in moves), sum(not m.error for m in planned)
    if args.json:
        fields = ("oozie_id", "dag_id", "plan", "notes", "error", "problems")
        described = [{name: getattr(move, name) for name in fields} for move in moves]
        output.print_json({"carried_out": args.yes, "coordinators": described})
    elif args.yes or not planned:
        print(f"{done} moved, {failed} not.")
    else:
        print(f"{done} can be moved, {failed} cannot. Nothing has changed: add --yes to go ahead.")
    return 1 if failed else 0
