"""Date arithmetic as `java.util.GregorianCalendar` does it, clock changes included."""

import calendar
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal, cast, get_args

from airflow_oozie.coordinator.errors import CoordinatorError

Unit = Literal["MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR"]

LENGTHS: dict[Unit, timedelta] = {
    "MINUTE": timedelta(minutes=1),
    "HOUR": timedelta(hours=1),
    "DAY": timedelta(days=1),
    "WEEK": timedelta(weeks=1),
    "MONTH": timedelta(days=365.2425 / 12),
    "YEAR": timedelta(days=365.2425),
}
"""The average length of each time unit."""


class OutOfRange(CoordinatorError):
    def __init__(self) -> None:
        super().__init__("a time falls outside the years 1 to 9999")


def parse_unit(name: str) -> Unit:
    plain = name.removeprefix("END_OF_")
    if plain not in get_args(Unit):
        raise CoordinatorError(f"`{name}` is not one of {', '.join(get_args(Unit))}")
    return cast(Unit, plain)


def add(start: datetime, amount: int, unit: Unit, zone: tzinfo) -> datetime:
    if amount == 0:
        return start
    try:
        if unit in ("MINUTE", "HOUR"):
            return start + amount * LENGTHS[unit]
        if unit in ("DAY", "WEEK"):
            return _add_days(start, amount * LENGTHS[unit], zone)
        return _add_months(start, amount * (12 if unit == "YEAR" else 1), zone)
    except (OverflowError, ValueError):
        raise OutOfRange from None


def beginning(moment: datetime, unit: Unit, zone: tzinfo) -> datetime:
    """The local midnight that begins the day, the week (on Sunday) or the month."""
    day = moment.astimezone(zone).date()
    if unit == "WEEK":
        day -= timedelta(days=day.isoweekday() % 7)
    elif unit == "MONTH":
        day = day.replace(day=1)
    return from_wall_clock(day, time(), zone)


def next_beginning(moment: datetime, unit: Unit, zone: tzinfo) -> datetime:
    """Oozie's `DateUtils.moveToEnd`, which moves on even from an exact beginning."""
    return beginning(add(moment, 1, unit, zone), unit, zone)


def from_wall_clock(day: date, clock: time, zone: tzinfo) -> datetime:
    """Java reads a skipped or repeated time as the later of the two instants it could be."""
    return max(
        datetime.combine(day, clock.replace(fold=fold), zone).astimezone(UTC) for fold in (0, 1)
    )


def _add_days(start: datetime, length: timedelta, zone: tzinfo) -> datetime:
    # Java adds whole 24 hours and then makes up for a changed offset, unless that changes the
    # date. So a time in the skipped hour can move earlier, where adding months moves it later.
    local = start.astimezone(zone)
    moved = start + length
    drift = _offset(start, zone) - _offset(moved, zone)
    corrected = moved + drift
    return corrected if corrected.astimezone(zone).date() == local.date() + length else moved


def _add_months(start: datetime, months: int, zone: tzinfo) -> datetime:
    local = start.astimezone(zone)
    year, month = divmod(local.year * 12 + local.month - 1 + months, 12)
    day = min(local.day, calendar.monthrange(year, month + 1)[1])
    return from_wall_clock(date(year, month + 1, day), local.time(), zone)


def _offset(moment: datetime, zone: tzinfo) -> timedelta:
    return moment.astimezone(zone).utcoffset() or timedelta()
