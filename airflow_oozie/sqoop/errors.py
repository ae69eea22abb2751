"""The ways in which a Sqoop command can fail."""


class SqoopError(Exception):
    """An error that would have made Sqoop exit with status 1."""


class DatabaseError(SqoopError):
    """The database refused a statement, or could not be reached."""


class Unsupported(Exception):
    """The command needs a real Sqoop. The error is raised before anything has changed."""
