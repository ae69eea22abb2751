"""How a node ended, and how later nodes find that out."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

JobStatus = Literal["RUNNING", "SUCCEEDED", "KILLED", "FAILED"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    status: Literal["OK", "ERROR", "FAILED", "KILLED", "RUNNING", "PREP"]
    """OK and ERROR take a transition. FAILED fails the job. KILLED was stopped as the job ended.

    Later nodes never see RUNNING, which has begun, nor PREP, which is to be submitted again.
    """
    transition: str | None = None
    error_code: str | None = None
    error_message: str | None = None
    data: Mapping[str, str] | None = None
    external_id: str | None = None
    external_status: str | None = None
    child_ids: str | None = None
    tracker_uri: str | None = None
    link: str | None = None
    """The page of the last YARN application that the action started."""
    counters: Mapping[str, Mapping[str, int]] | None = None
    retries: int = 0
    expressions: Mapping[str, str] | None = None
    """The values that the node's expressions came to, for people to read."""
    ended: float = 0.0
    """Seconds since the epoch, which order the errors of parallel arms."""
    clear_number: int = 0
    """How often the run had been cleared when the node ran."""
    is_assumed: bool = False
    """Whether the task was only marked a success, so that what it would have given is unknown."""
    child: Mapping[str, Any] | None = None
    """The result of a sub-workflow that ran inside this node's task."""

    @property
    def cause(self) -> str:
        """Why the node did not succeed, with the error's code."""
        code, message = self.error_code, self.error_message
        if not message:
            return f"Its sub-workflow ended {self.external_status}."
        return message if not code or code in message else f"{code}: {message}"

    @property
    def failure_code(self) -> str | None:
        """The code of a fault that fails the job. An action's own error is not one."""
        return self.error_code if self.status == "FAILED" else None

    def as_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self).items()
        return {name: value for name, value in fields if value is not None and value is not False}


class History(Protocol):
    """The outcomes of one workflow's nodes. None stands for a node that has not ended."""

    def outcome(self, node: str) -> Outcome | None: ...

    def route(self, node: str) -> Outcome | None:
        """An outcome that is only right in its status and transition, but may be cheaper."""


class KnownOutcomes(dict[str, Outcome]):
    """The history of a workflow that runs inside one process."""

    def outcome(self, node: str) -> Outcome | None:
        return self.get(node)

    route = outcome
