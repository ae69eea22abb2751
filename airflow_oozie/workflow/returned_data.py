"""Turns the value that an Airflow operator returns into its node's `wf:actionData`."""

from collections.abc import Mapping

import javaproperties

from airflow_oozie.el.coercions import to_string


def as_action_data(returned: object, option: str, fault: type[Exception]) -> dict[str, str]:
    """Raises `fault` for a value of another kind, naming the `option` that asked to capture it."""
    if returned is None or isinstance(returned, str):
        returned = javaproperties.loads(returned or "")
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise fault(f"{option} takes a dict or name=value lines, not a {kind}.")
    return {str(name): to_string(value) for name, value in returned.items()}
