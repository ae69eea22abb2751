"""Names a shared source's secrets after that source, so that all its jobs read one Variable."""

import re
from collections.abc import Callable

from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.secrets.vault import Secret

_REFERENCE = re.compile(r"\$\{airflow:secret\('(.*?)'\)\}")


class SecretNames:
    """The names of one job's secrets, gathered while its files are drafted."""

    def __init__(self, job: JobInput) -> None:
        self.literals: dict[str, Secret] = {}
        """For `Job.secrets`."""
        self.variables: dict[str, str] = {}
        """Where to find the value of each Variable that the job needs."""
        self._finder = job.finder
        self._chosen = {entry.value for entry in job.options.variables.values()}

    def translator(self, source: str | None) -> Callable[[object], object]:
        """Gives a function that names a value's secrets after `source`, the file that has them.

        If `source` is None, the text is the DAG file's own, and its names stay.
        """
        labels: dict[str | None, str] = {}
        stem = re.sub(r"\W+", "_", re.sub(r"(/workflow)?\.\w+$", "", source or ""), flags=re.ASCII)

        def label(secret: Secret) -> str:
            return labels.setdefault(secret.value, f"{stem}_{len(labels) + 1}" if labels else stem)

        def renamed(secret: Secret) -> Secret:
            keeps = source is None or secret.value is None or secret.variable in self._chosen
            variable = secret.variable if keeps else f"oozie_secret_{label(secret)[-220:]}"
            if origin := self._finder.origins.get(secret.variable):
                self.variables.setdefault(variable, origin)
            return Secret(variable)

        def reference(found: re.Match[str]) -> str:
            if (secret := self._finder.literals.get(found[1])) is None:
                return found[0]
            name = found[1] if source is None else label(secret)
            self.literals[name] = renamed(secret)
            return f"${{airflow:secret('{name}')}}"

        def translate(value: object) -> object:
            if isinstance(value, str):
                return _REFERENCE.sub(reference, value)
            return renamed(value) if isinstance(value, Secret) else value

        return translate
