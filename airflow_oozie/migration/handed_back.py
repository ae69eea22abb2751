"""How a coordinator that was handed back to Oozie is told from others, and traced to its origin.

Oozie cannot move a job's start. It gets a new job, from a copy of the XML with another period.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from urllib.parse import parse_qsl, urlencode

from airflow_oozie.core import ids, paths

PROPERTY = "airflow-oozie.original"
_ROOT_TAG = re.compile(r"""<!--.*?-->|(<[\w:.-]++(?:[^>"']|"[^"]*+"|'[^']*+')*+>)""", re.DOTALL)
_ATTRIBUTE = re.compile(r"""([\w:.-]++)(\s*+=\s*+)("[^"]*+"|'[^']*+')""")


@dataclass(frozen=True)
class Original:
    """The job that was cut over. The new job carries this as a property."""

    id: str
    app_path: str
    period: Mapping[str, str]
    """`start` and `end` as its XML had them, with their quotes."""

    def encoded(self) -> str:
        """Oozie would substitute a `${...}` that it could read."""
        return urlencode({"id": self.id, "path": self.app_path, **self.period})

    @classmethod
    def decoded(cls, text: str) -> Self:
        fields = dict(parse_qsl(text))
        return cls(fields.pop("id", ""), fields.pop("path", ""), fields)

    def copy_path(self, start: datetime) -> str:
        """Gives the path for a copy of the coordinator's XML.

        The copy lies beside the original, where Oozie looks for `coord-config-default.xml`.
        """
        folder = paths.application_folder(self.app_path)
        return f"{folder}/{copy_prefix(self.id)}{start:%Y%m%dT%H%M}.xml"


def copy_prefix(original_id: str) -> str:
    return f"handed-back-{ids.digits(12, original_id)}-"


def period_of(xml: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(_root_tag(xml)[0])
    return {name: value for name, _, value in found if name in ("start", "end")}


def with_period(xml: str, period: Mapping[str, str]) -> str:
    """Changes those attributes of the root, and not one other character."""
    tag, at = _root_tag(xml)
    changed = _ATTRIBUTE.sub(lambda a: a[1] + a[2] + period.get(a[1], a[3]), tag)
    return xml[:at] + changed + xml[at + len(tag) :]


def _root_tag(xml: str) -> tuple[str, int]:
    return next(((tag[1], tag.start()) for tag in _ROOT_TAG.finditer(xml) if tag[1]), ("", 0))
