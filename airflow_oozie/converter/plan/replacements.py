"""The operators that the settings put in the place of a job's actions."""

import pkgutil
import re

from airflow_oozie.converter import codes
from airflow_oozie.converter.discover.settings import Replacement
from airflow_oozie.converter.plan.model import Construct
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.converter.read.secret_finder import SecretFinder
from airflow_oozie.core.files.xml import Element
from airflow_oozie.secrets.spotting import could_be_secret
from airflow_oozie.workflow.model import Step

_GIVEN_BY_THE_NODE = {"task_id", "trigger_rule", "post_execute"}
_REFERENCE = re.compile(r"\{\{.*?\}\}|\$\w+")


class Replacements:
    def __init__(self, job: JobInput) -> None:
        self._job = job
        self._unused = dict(job.options.replace)

    def nodes_under(self, prefix: str) -> frozenset[str]:
        task_ids = self._job.options.replace
        return frozenset(name.removeprefix(prefix) for name in task_ids if name.startswith(prefix))

    def construct(self, prefix: str, name: str, node: Step, element: Element) -> Construct:
        """Plans the operator that the settings put in an action's place.

        If they name none, the action could not be read, and the job is refused.
        """
        replacement = self._unused.pop(prefix + name, None)
        if replacement is None:
            return Construct("")
        if fault := self._fault(replacement):
            self._job.report.add(codes.BAD_SETTINGS, replacement.operator, fault)
        arguments = dict(replacement.arguments)
        step: dict[str, object] = {"name": name, "ok": node.ok, "error": node.error}
        did_capture = any(child.tag == "capture-output" for child in element.walk())
        if arguments.pop("capture_output", did_capture):
            step["capture_output"] = True
        return Construct(replacement.operator.value, arguments, step)

    def report_unused(self) -> None:
        for task_id, replacement in self._unused.items():
            message = f"the job has no action whose task is `{task_id}`"
            self._job.report.add(codes.BAD_SETTINGS, replacement.operator, message)

    def _fault(self, replacement: Replacement) -> str | None:
        arguments = replacement.arguments
        # That would import Airflow, which `run` may do only once it has a private one.
        if not self._job.sandbox and (fault := class_fault(replacement.operator.value)):
            return fault
        for name in arguments:
            if name in _GIVEN_BY_THE_NODE or not name.isidentifier():
                return f"`{name}` cannot be an argument here"
        if holds_secret(arguments, self._job.finder):
            return "an argument holds a secret; use a connection, or a property in a template"
        return None


def holds_secret(value: object, finder: SecretFinder, name: str = "") -> bool:
    if isinstance(value, dict):
        return any(holds_secret(item, finder, key) for key, item in value.items())
    if isinstance(value, list):
        return any(holds_secret(item, finder, name) for item in value)
    if not isinstance(value, str):
        return False
    # A template or a shell variable only refers to its value.
    text = _REFERENCE.sub("${x}", value)
    is_named = finder.is_secret(name) and "${x}" not in text and could_be_secret(text)
    return is_named or finder.vault.redact(text, name) != text


def class_fault(path: str) -> str | None:
    module, _, name = path.rpartition(".")
    try:
        operator = pkgutil.resolve_name(f"{module}:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        return f"`{path}` cannot be imported: {error}"
    is_operator = isinstance(operator, type) and hasattr(operator, "render_template_fields")
    return None if is_operator else f"`{path}` is not an Airflow operator"
