"""Code shared by the runners of a cluster's programs and clients."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from airflow_oozie.backends.clients.gateway import Gateway
from airflow_oozie.backends.machines import processes
from airflow_oozie.backends.machines.worker import exports
from airflow_oozie.core.backend import Target


@dataclass(frozen=True)
class ClientCall:
    arguments: Sequence[str]
    java_options: Sequence[str] = field(default=(), repr=False)
    """Options for the client's JVM, which stay off its command line."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    prelude: str = ""
    """Bash that runs first. It sees the client and its arguments as its own."""


@dataclass
class GatewayRunner:
    target: Target
    gateway: Gateway

    def working_folder(self) -> AbstractContextManager[Path]:
        return processes.working_folder()

    def variables(self, folder: Path, tag: str, names: Collection[str]) -> dict[str, str]:
        """The names are identifiers."""
        found = {}
        if wanted := sorted(set(names) - {"PWD"}):
            show = "printf '%s\\0' " + " ".join(f'"${{{name}+=${name}}}"' for name in wanted)
            _, output = self.gateway.machine.script(exports(self.gateway.environment) + show)
            pairs = zip(wanted, output.split("\0"), strict=False)
            found = {name: value[1:] for name, value in pairs if value}
        return {**found, "PWD": self.gateway.machine.path_of(folder, tag)}
