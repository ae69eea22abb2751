"""Times and zones as Oozie spells them, after its `DateUtils`. Times in memory are in UTC."""

import functools
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from airflow_oozie.coordinator.errors import CoordinatorError

_OFFSET = r"[+-](?:[01]\d|2[0-3])[0-5]\d"
_TIME = re.compile(rf"(\d{{1,4}})-(\d{{1,4}})-(\d{{1,4}})T(\d{{1,4}}):(\d{{1,4}})(Z|{_OFFSET})")
_GMT_ZONE = re.compile(r"GMT([+-](?:[01]\d|2[0-3])):?([0-5]\d)")
_REGION = re.compile(r"(?!GMT[+-])[A-Z][\w+-]*(/[\w+-]+)*")
# The short ids of `java.util.TimeZone` that the tz database lacks.
_JAVA_ZONES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}


@dataclass(frozen=True)
class Clock:
    """The server's processing zone, known by what ends its times: `Z`, or such as `+0900`."""

    suffix: str = "Z"

    @classmethod
    def of_time(cls, text: str) -> "Clock":
        found = _TIME.fullmatch(text.strip())
        return cls(found[6] if found else "Z")

    @classmethod
    def of_setting(cls, value: str) -> "Clock":
        """Makes the clock for a value of `oozie.processing.timezone`."""
        return cls(value[3:] if re.fullmatch(f"GMT{_OFFSET}", value) else "Z")

    @property
    def setting(self) -> str:
        return "UTC" if self.suffix == "Z" else f"GMT{self.suffix}"

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.setting)

    def parse(self, text: str) -> datetime:
        found = _TIME.fullmatch(text.strip())
        if found is None or found[6] != self.suffix:
            raise CoordinatorError(f"`{text}` is not a time like 2024-01-31T09:30{self.suffix}")
        year, month, day, hour, minute = map(int, found.groups()[:5])
        try:
            return datetime(year, month, day, hour, minute, tzinfo=self.zone).astimezone(UTC)
        except (ValueError, OverflowError) as error:
            raise CoordinatorError(f"`{text}` is not a time: {error}") from None

    def format(self, time: datetime, zone: tzinfo | None = None) -> str:
        """Writes a time as Oozie does.

        If `zone` is given, the text is that zone's wall clock, which Oozie still ended with the
        server's suffix.
        """
        local = time.astimezone(zone or self.zone)
        return f"{local.year:04d}-{local:%m-%dT%H:%M}{self.suffix}"


def parse_time(text: str) -> datetime:
    """Parses a time in this plugin's settings and flags: Oozie's form, or ISO 8601 with a zone."""
    with suppress(ValueError, OverflowError):
        if (time := datetime.fromisoformat(text.strip())).tzinfo:
            return time.astimezone(UTC)
    return Clock.of_time(text).parse(text)


def instant(time: datetime) -> datetime:
    """A plain UTC datetime. Airflow's pendulum ones do arithmetic by other rules."""
    return datetime.fromtimestamp(time.timestamp(), UTC)


@functools.lru_cache(maxsize=256)
def time_zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    if offset := _GMT_ZONE.fullmatch(name):
        minutes = int(offset[1][0] + offset[2])
        length = timedelta(hours=int(offset[1]), minutes=minutes)
        return timezone(length, f"GMT{offset[1]}:{offset[2]}")
    try:
        if _REGION.fullmatch(name):
            return ZoneInfo(_JAVA_ZONES.get(name, name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        pass
    raise CoordinatorError(f"`{name}` is not a time zone such as Europe/Paris, UTC or GMT+09:00")
