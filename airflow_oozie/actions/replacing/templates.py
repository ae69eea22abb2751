"""The Jinja templates among the arguments of an operator that replaces a type of action."""

import dataclasses
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from airflow_oozie.actions.base import Action

_NAMES = ("action", "files", "folder", "oozie")


def _shell_words(value: object) -> str:
    return shlex.join(map(str, value if isinstance(value, list | tuple) else [value]))


def _refuse_absent(value: object) -> object:
    if value is None:
        raise jinja2.UndefinedError("it writes a field that the action does not have")
    return value


class _KeysFirst(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`oozie.items` means the property of that name, and never a method of the mapping."""
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_JINJA = _KeysFirst(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_refuse_absent
)
_JINJA.filters["shell"] = lambda value: _shell_words(_refuse_absent(value))


def render(value: Any, names: Mapping[str, object]) -> Any:
    """A text that is one expression gives that expression's value, which may be a list or a dict.

    Values are inserted once, and are never taken for templates. Raises `jinja2.TemplateError`.
    """
    if isinstance(value, Mapping):
        return {key: render(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [render(item, names) for item in value]
    if not isinstance(value, str):
        return value
    if not (value.startswith("{{ ") and value.endswith(" }}") and value.count("{{") == 1):
        return _JINJA.from_string(value).render(names)
    result = _JINJA.compile_expression(value[2:-2], undefined_to_none=False)(names)
    # Making text of a name that is not defined raises the error that explains it.
    return str(result) if isinstance(result, jinja2.Undefined) else result


def names_read(arguments: object) -> set[str]:
    """The names that the templates read, with `action.jar` for a field of the action."""
    found = set()
    for tree in _trees(arguments):
        fields = [
            one.attr
            for one in tree.find_all(nodes.Getattr)
            if isinstance(one.node, nodes.Name) and one.node.name == "action"
        ]
        uses = sum(one.name == "action" for one in tree.find_all(nodes.Name))
        names = meta.find_undeclared_variables(tree)
        found |= names - {"action"} if uses == len(fields) else names
        found |= {f"action.{name}" for name in fields}
    return found


def fault(arguments: object, action_type: type[Action]) -> str | None:
    fields = [f"action.{one.name}" for one in dataclasses.fields(action_type)]
    try:
        unknown = sorted(names_read(arguments) - {*_NAMES, *fields})
    except jinja2.TemplateError as error:
        return str(error)
    if not unknown:
        return None
    known = fields if unknown[0].startswith("action.") else _NAMES
    return f"`{unknown[0]}` is not one of {', '.join(known)}"


def _trees(value: object) -> Iterator[nodes.Template]:
    if isinstance(value, str):
        yield _JINJA.parse(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _trees(item)
