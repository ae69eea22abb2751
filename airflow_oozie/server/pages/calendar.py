"""A month of a coordinator's periods, in its own time zone."""

import calendar
import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from airflow_oozie.coordinator.schedule import Schedule
from airflow_oozie.server.jobs.deployments import Deployment
from airflow_oozie.server.pages.standing import Standing

STATES = ("failed", "timed out", "unfinished", "overdue", "success", "no run", "not due")
_MOST_MARKS = 48


@dataclass(frozen=True)
class Period:
    time: str
    state: str
    run_id: str | None
    local_time: str
    """The hour and minute in the coordinator's time zone."""


@dataclass
class Day:
    date: date
    periods: list[Period] = field(default_factory=list)

    @property
    def counts(self) -> list[tuple[str, int]]:
        """The number of periods in each state, shown where the periods are too many to draw."""
        counts = Counter(period.state for period in self.periods)
        return [(s, counts[s]) for s in STATES if counts[s] and len(self.periods) > _MOST_MARKS]

    def linked(self, state: str) -> list[Period]:
        """Gives the periods behind a count that need attention, and so each have a link."""
        is_wanted = state in ("failed", "timed out", "unfinished")
        return [one for one in self.periods if is_wanted and one.state == state and one.run_id]


@dataclass(frozen=True)
class Month:
    first: date
    zone: str
    weeks: list[list[Day | None]]
    states: tuple[str, ...] = STATES

    def moved(self, months: int) -> str:
        return f"{self.first + timedelta(days=31 * months + 14):%Y-%m}"


def month_of(deployment: Deployment, text: str, standing: Standing) -> Month:
    """`text` is like 2024-03. Without it, it is that of the oldest work left, or the last."""
    schedule, now = Schedule(**deployment.coordinator.schedule), datetime.now(UTC)
    moment = (standing.behind_since or schedule.nominal_time(now)).astimezone(schedule.zone)
    asked = re.fullmatch(r"([12]\d{3})-(0[1-9]|1[0-2])", text, re.ASCII)
    year, month = map(int, asked.groups()) if asked else (moment.year, moment.month)
    first = datetime(year, month, 1, tzinfo=schedule.zone)
    end = (first + timedelta(days=31)).replace(day=1).astimezone(UTC)
    query = deployment.runs.between(first.astimezone(UTC), end)
    runs = {run.logical_date: run for run in query.rows() if run.logical_date}
    days = {n: Day(date(year, month, n)) for n in range(1, calendar.monthrange(year, month)[1] + 1)}
    scheduled = itertools.takewhile(lambda time: time < end, schedule.since(first.astimezone(UTC)))
    for time in sorted({*scheduled, *runs}):
        if run := runs.get(time):
            state = run.state if run.is_over else "unfinished"
        else:
            is_left = standing.next is not None and time >= standing.next
            state = "not due" if time > now else "overdue" if is_left else "no run"
        if time in standing.holes and state in ("failed", "no run"):
            state = "timed out" if standing.holes[time] == "TIMEDOUT" else "failed"
        local, run_id = time.astimezone(schedule.zone), run.run_id if run else None
        period = Period(schedule.clock.format(time), state, run_id, f"{local:%H:%M}")
        days[local.day].periods.append(period)
    weeks = [
        list(map(days.get, week)) for week in calendar.Calendar().monthdayscalendar(year, month)
    ]
    return Month(first.date(), schedule.attributes["timezone"], weeks)
