"""The settings of each target that can replace a type of action."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from airflow_oozie.actions import registry
from airflow_oozie.actions.replacing import templates

WrittenTarget = Mapping[str, Any]
"""A target as the settings file spells it. Jobs and their records hold this form."""

Text = Annotated[str, Field(min_length=1)]


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


class TargetSettings(BaseModel):
    """The settings that every target takes.

    :param ignore: Patterns of the options that the target is to go without.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str]
    types: ClassVar[tuple[str, ...]] = ()
    """The types of action that the target can run. Empty means any."""
    needs: ClassVar[tuple[str, str] | None] = None
    """The provider's package, and our extra that installs it."""
    can_end_lost_work: ClassVar[bool] = True
    """Whether the work of a task that was killed outright is sure to be ended."""

    ignore: tuple[Text, ...] = ()

    @property
    def label(self) -> str:
        return self.name

    def ignores(self, option: str) -> bool:
        return any(fnmatchcase(option, pattern) for pattern in self.ignore)


class ConnectedSettings(TargetSettings):
    """A ready-made target.

    :param conn_id: The Airflow connection that leads to the target.
    """

    conn_id: Text


class SqlSettings(ConnectedSettings):
    name = "sql"
    types = ("hive", "hive2")
    can_end_lost_work = False


class SparkSettings(ConnectedSettings):
    """A target for Spark actions.

    :param conf: Spark settings for every job. An action's own win over them.
    """

    types = ("spark", "spark3")

    conf: Mapping[str, Annotated[str, BeforeValidator(_as_text)]] = {}


class SparkSubmitSettings(SparkSettings):
    name = "spark-submit"
    needs = ("apache-airflow-providers-apache-spark", "spark-submit")


class RemoteSparkSettings(SparkSettings):
    """A target that cannot see the worker's files.

    :param staging: The URI of a folder in which the target finds each job's files.
    """

    staging: Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*://[^\s,#]+$")]


class LivySettings(RemoteSparkSettings):
    name = "livy"
    needs = ("apache-airflow-providers-apache-livy", "livy")


class EmrServerlessSettings(RemoteSparkSettings):
    """Amazon EMR Serverless.

    :param application_id: The application that runs the jobs.
    :param execution_role_arn: The IAM role that the jobs run as.
    :param monitoring: The `monitoringConfiguration` of each job, which says where its logs go.
    """

    name = "emr-serverless"
    needs = ("apache-airflow-providers-amazon", "s3")

    staging: Annotated[str, Field(pattern=r"^s3://[^\s,#]+$")]
    application_id: Text
    execution_role_arn: Text
    monitoring: Mapping[str, Any] = {}


class OperatorSettings(TargetSettings):
    """Any Airflow operator. Further keys are its arguments, whose texts are Jinja templates.

    :param operator: The import path of the operator's class.
    """

    model_config = ConfigDict(extra="allow", frozen=True)

    name = "operator"
    can_end_lost_work = False

    operator: Text

    @property
    def label(self) -> str:
        return self.operator.rpartition(".")[2]

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


_READY_MADE: Mapping[str, type[TargetSettings]] = {
    kind.name: kind
    for kind in (SparkSubmitSettings, LivySettings, EmrServerlessSettings, SqlSettings)
}
# Airflow acts on these only for an operator that is a task of its own.
_FOR_TASKS = (
    *("task_id", "trigger_rule", "retries", "retry_delay", "execution_timeout", "pool"),
    *("pre_execute", "post_execute", "executor", "executor_config", "outlets", "run_as_user"),
)


class BadTarget(ValueError):
    """An entry of `replace` is faulty. The message says how."""


def read_target(tag: str, written: WrittenTarget) -> TargetSettings:
    """Reads the entry of `replace` for one type of action. Raises `BadTarget`."""
    action_type = registry.action_type(tag)
    if action_type is None or tag == "sub-workflow":
        raise BadTarget(f"`{tag}` is not a type of action that can be replaced")
    given = dict(written)
    kind = OperatorSettings if "operator" in given else _READY_MADE.get(str(given.get("target")))
    if kind is None or {"operator", "target"} <= given.keys():
        names = ", ".join(_READY_MADE)
        raise BadTarget(f"`{tag}` needs either `operator`, or `target` as one of {names}")
    if kind.types and tag not in kind.types:
        raise BadTarget(f"`{kind.name}` runs only {' and '.join(kind.types)} actions")
    given.pop("target", None)
    try:
        settings = kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadTarget(f"in `{tag}.{'.'.join(map(str, first['loc']))}`: {first['msg']}") from None
    if isinstance(settings, OperatorSettings):
        for name in settings.arguments:
            if name in _FOR_TASKS or not name.isidentifier():
                raise BadTarget(f"`{name}` cannot be an argument of the operator for `{tag}`")
        if fault := templates.fault(settings.arguments, action_type):
            raise BadTarget(f"in a template for `{tag}`: {fault}")
    return settings
