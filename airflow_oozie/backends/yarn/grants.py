"""Code shared by the issuers of delegation tokens."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from airflow_oozie.backends.yarn.writable import Token
from airflow_oozie.core.backend import ResolvedCredential
from airflow_oozie.errors import SetupError


@dataclass(frozen=True)
class Grant:
    """A token that a server has just issued."""

    token: Token
    services: Mapping[str, str]
    """The service that the token names under each alias by which a container gets it."""
    cancel: Callable[[], object]

    @classmethod
    def of_credential(
        cls, entry: ResolvedCredential, token: Token, cancel: Callable[[], object]
    ) -> "Grant":
        return cls(token, {f"{entry.type}_{entry.name}": token.service.decode()}, cancel)


def required(entry: ResolvedCredential, settings: Mapping[str, str], *names: str) -> str:
    """The first of these names that the credential has, or else that the settings have."""
    for source in (entry.properties, settings):
        if value := next(filter(None, map(source.get, names)), None):
            return value
    raise SetupError(f"The credential `{entry.name}` lacks `{names[0]}`.", "E0510")
