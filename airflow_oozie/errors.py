"""Failures other than faults in a user's files, which are diagnostics."""


class ActionError(Exception):
    """The action failed as it could under Oozie: it takes its error transition."""

    def __init__(
        self,
        code: str | None,
        message: str | None,
        *,
        external_status: str = "ERROR",
        external_id: str = "-",
        child_ids: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.external_status = external_status
        self.external_id = external_id
        self.child_ids = child_ids

    @classmethod
    def coded(cls, code: str, message: str) -> "ActionError":
        """Makes an error with the code before the message, as Oozie's executors mostly did."""
        return cls(code, f"{code}: {message}")


class SetupError(Exception):
    """The deployment lacks something, such as a connection or an extra. The message says what.

    It fails the job and takes no transition: an error route that reaches `end` would turn work that
    was never attempted green.
    """

    def __init__(self, message: str, code: str = "SETUP_ERROR") -> None:
        super().__init__(message)
        self.code = code


class NoClients(SetupError):
    """A program was to be run for a cluster that is reached over HTTP alone."""


def outdated(reason: str) -> SetupError:
    """An edit has left a run unable to go on with the files that it began with."""
    return SetupError(
        f"The job was edited after this run began. {reason} Clear the run to use the deployed "
        "files.",
        "RUN_OUTDATED",
    )


class Outage(ConnectionError):
    """A service gave no answer. That is never an action's own failure."""


class StorageOutage(Outage):
    """A file system gave no answer."""


class SecretsOutage(Outage):
    """Airflow or its secrets backend could not say whether there is a connection or a Variable."""


class NotStarted(Exception):
    """The action has done nothing, and is to be submitted again after a wait."""


class Stopped(Exception):
    """The job ended elsewhere, or the task was killed, while this node was running."""


class RecordError(Exception):
    """An Oozie server's record of a job cannot be read, or cannot be used."""
