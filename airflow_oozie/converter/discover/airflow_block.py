"""The settings' `airflow:` block: Airflow's own controls for a job's DAG and its actions."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from airflow_oozie.actions import registry
from airflow_oozie.secrets import spotting

_DURATION = re.compile(r"([1-9]\d{0,5}) ?([smhd]?)")
_UNITS = {"": "seconds", "s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_PERMISSIONS = ("can_read", "can_edit", "can_create", "can_delete", "menu_access")
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_TEXT = "{{ summary }}\n{{ cause }}\n{{ run_url }}"
USUAL_TEXTS = {
    **dict.fromkeys(("subject", "title", "summary"), "{{ summary }}"),
    **dict.fromkeys(("text", "body", "message"), _TEXT),
    "html_content": '<pre>{{ cause | e }}</pre><a href="{{ run_url | e }}">Open the run</a>',
}
"""Default texts for a notifier that takes one of these arguments and is not given it."""


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if not (found := _DURATION.fullmatch(str(value))):
        raise ValueError("write a duration as 90s, 30m, 6h or 2d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def _permission(name: str) -> str:
    if name not in _PERMISSIONS:
        raise ValueError(f"a permission is one of {', '.join(_PERMISSIONS)}")
    return name


def _action_type(tag: str) -> str:
    if registry.action_type(tag) is None:
        raise ValueError("there is no such type of action")
    return tag


def _notifier(given: Any) -> Any:
    if callable(given):
        return given
    if not (isinstance(given, dict) and isinstance(given.get("notifier"), str)):
        raise ValueError("each needs `notifier`: the import path of a class")
    for name, value in given.items():
        text = _TEMPLATE.sub("", str(value))
        if spotting.embedded_secrets(text) or (
            spotting.is_secret_name(name) and spotting.could_be_secret(text)
        ):
            raise ValueError(f"`{name}` holds a secret; put that in a connection")
    return given


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple | set) else [value] * (value != "")


def _by_resource(given: object) -> object:
    return given if isinstance(given, dict) else {"DAGs": given}


Name = Annotated[str, Field(min_length=1, max_length=100)]
Permissions = Annotated[set[Annotated[str, AfterValidator(_permission)]], BeforeValidator(_listed)]
Notifiers = Annotated[list[Annotated[Any, AfterValidator(_notifier)]], BeforeValidator(_listed)]


class TaskControls(BaseModel):
    """Airflow settings for a task. Each field is the operator's argument of that name."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    owner: Name | None = None
    pool: Name | None = None
    queue: Name | None = None
    priority_weight: Annotated[int, Field(gt=-(2**31), lt=2**31)] | None = None
    execution_timeout: Annotated[timedelta, BeforeValidator(_duration)] | None = None


class AirflowBlock(TaskControls):
    tags: Annotated[list[Name], BeforeValidator(_listed)] = []
    access_control: dict[str, Annotated[dict[str, Permissions], BeforeValidator(_by_resource)]] = {}
    on_failure: Notifiers = []
    on_sla_miss: Notifiers = []
    actions: dict[Annotated[str, AfterValidator(_action_type)], TaskControls] = {}
    nodes: dict[str, TaskControls] = {}

    def for_action(self, tag: str | None, task_id: str) -> dict[str, Any]:
        """A node's win over its type's, and those over the job's. A group's cover its nodes."""
        parts = task_id.split(".")
        nodes = (self.nodes.get(".".join(parts[: n + 1])) for n in range(len(parts)))
        layers = filter(None, (self, self.actions.get(tag or ""), *nodes))
        values = (
            (name, getattr(one, name)) for one in layers for name in TaskControls.model_fields
        )
        return {name: value for name, value in values if value is not None}


def merged(wider: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Tags add up, and so do mappings. Any other value of `own` replaces the wider one."""
    result = dict(wider)
    for key, value in own.items():
        before = result.get(key)
        if isinstance(before, Mapping) and isinstance(value, Mapping):
            value = merged(before, value)
        elif key == "tags" and before:
            value = list(dict.fromkeys([*_listed(before), *_listed(value)]))  # type: ignore[misc]
        result[key] = value
    return result
