"""Evaluates a workflow's EL at load, as far as that is possible without a run."""

from collections.abc import Mapping

from airflow_oozie import el
from airflow_oozie.core.diagnostics import Located
from airflow_oozie.core.files.configuration import Entry
from airflow_oozie.el.expressions import Functions, evaluate_partly
from airflow_oozie.secrets.vault import Secret
from airflow_oozie.workflow import xml_values

UNKNOWN = "${?}"
"""Stands in a property for a value that is only known when the job runs."""


def is_known(text: str) -> bool:
    return "${" not in text and "#{" not in text


class StaticScope:
    def __init__(self, name: str, properties: Mapping[str, str]) -> None:
        self.properties = properties
        known = {key: value for key, value in properties.items() if UNKNOWN not in value}
        self._variables = xml_values.variables(known, in_xml=True)
        self._functions: Functions = {
            **{key: value for key, value in el.BASIC_FUNCTIONS.items() if key != "timestamp"},
            "wf:conf": self._conf,
            "wf:name": lambda: el.evaluate(name, self._variables, el.BASIC_FUNCTIONS),
            "wf:user": lambda: self._required("user.name"),
            "wf:appPath": lambda: self._required("oozie.wf.application.path"),
        }

    def evaluate(self, text: str) -> str:
        """The text, with each expression that must wait for the run left as it is written."""
        return evaluate_partly(text, self._variables, self._functions)

    def _conf(self, name: str) -> str | None:
        return self._required(name) if name in self.properties else None

    def _required(self, name: str) -> str:
        if UNKNOWN in (value := self.properties.get(name, UNKNOWN)):
            raise el.UndefinedVariable(name)
        return xml_values.decoded(value)


def as_entries(values: Mapping[str, str | Secret | None], where: Located) -> dict[str, Entry]:
    """The properties of a converted file. A secret's value is known only at run time."""
    return {
        name: Entry(UNKNOWN if isinstance(value, Secret) else value or "", where.file, where.line)
        for name, value in values.items()
    }
