"""Turns a template into a page that loads nothing from anywhere."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup

from airflow_oozie.core.manual import address_of
from airflow_oozie.core.markup import prose
from airflow_oozie.server.caller import ApiCaller
from airflow_oozie.server.errors import OozieError
from airflow_oozie.workflow import drawing

QUICK_REFRESH, SLOW_REFRESH = 5, 15
"""The seconds between two refreshes of a page."""

_SCRIPT = "".join(
    (files(__package__) / f"templates/{name}.js").read_text(encoding="utf-8")
    for name in ("place", "frame", "refresh", "table")
)
_SCRIPT_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_DIGEST}'; "
    "connect-src 'self'; img-src 'self'; frame-ancestors 'self'"
)


def minute(moment: datetime | str | None) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%MZ}" if moment else ""


def second(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)
_templates.globals.update(
    script=Markup(_SCRIPT), flow_style=Markup(drawing.STYLE), quote=quote, urlencode=urlencode
)
_templates.globals.update(address_of=address_of)
_templates.filters.update(minute=minute, second=second, prose=prose)


def template(name: str) -> jinja2.Template:
    return _templates.get_template(f"{name}.html")


def render(name: str, caller: ApiCaller, **values: Any) -> str:
    return template(name).render(root=caller.root, now=datetime.now(UTC), **values)


def empty(text: str) -> str:
    return template("empty").render(text=text)


def refusal(error: OozieError) -> str:
    texts = {401: "Sign in to Airflow to see this page.", 403: "You may not see this."}
    return empty(texts.get(error.http_status, "There is no such DAG or run."))
