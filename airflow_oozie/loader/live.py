"""The two ways for a Python file in Airflow to load applications: one job, or a whole folder."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from airflow.configuration import conf
from airflow.sdk import DAG, BaseOperator, Context, get_parsing_context
from airflow.sdk.exceptions import AirflowFailException
from pydantic import ValidationError

from airflow_oozie.converter.applications import (
    application_with_id,
    compile_file,
    discover,
    settings_problems,
)
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.discover.airflow_block import AirflowBlock
from airflow_oozie.converter.discover.estate import Estate
from airflow_oozie.converter.discover.settings import FILE_NAME
from airflow_oozie.core import paths
from airflow_oozie.core.diagnostics import render, shown
from airflow_oozie.loader.build import build_dag
from airflow_oozie.loader.page import listings, page, steady_diagnostics, warnings
from airflow_oozie.operators.airflow_block import apply, loaded_with_settings
from airflow_oozie.operators.workflow import workflow_of

BROKEN = "--broken"
_LONGEST_DESCRIPTION = 2000


class BrokenApplication(Exception):
    """Shown by Airflow as the import error of the application's stub."""


class BrokenApplicationOperator(BaseOperator):
    """The one task of the DAG that stands in for a broken application."""

    def __init__(self, *, problems: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.problems = problems

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.problems)


def deployed_estate(folder: str | Path) -> Estate:
    return Estate(
        root=paths.normal(Path(folder).expanduser()),
        sandbox=bool(conf.get("oozie", "sandbox", fallback="")),
        sqoop_policy="never"
        if conf.get("oozie", "embedded", fallback="")
        else conf.get("oozie", "sqoop", fallback=""),
        environment=conf.get("oozie", "environment", fallback="").strip(),
        ignore_syntax=conf.get("core", "dag_ignore_file_syntax", fallback="glob"),
    )


def load_job(folder: str | Path, file: str, dag_id: str) -> DAG:
    """The DAG of the job that `file`, under `folder`, gives. Raises `BrokenApplication`."""
    estate = deployed_estate(folder)
    for application in compile_file(estate, estate.root / file):
        if application.dag_id == dag_id and application.plan:
            return _dag(application, estate)
        if application.errors and (application.dag_id == dag_id or application.kind == "bundle"):
            raise BrokenApplication(problems(application, estate.root))
    # A worker with bundle storage of its own still has the stub from before the id was moved.
    if moved := application_with_id(estate, dag_id):
        return _dag(moved, estate)
    raise BrokenApplication(f"{file} no longer gives the DAG `{dag_id}`.")


def load_folder(folder: str | Path) -> dict[str, DAG]:
    """Every application under `folder`, by DAG id, for a deployment that allows no custom bundle.

    An import error would take all of a file's DAGs out of service, so a broken application
    becomes the DAG `<id>--broken`, which lists its problems and fails if it is run. Under the
    job's own id, it would take the place of the tasks of every run that is under way.
    """
    estate = deployed_estate(folder)
    wanted = get_parsing_context().dag_id
    if wanted and (only := application_with_id(estate, wanted.removesuffix(BROKEN))):
        dag = _dag_or_placeholder(only, estate)
        return {dag.dag_id: dag}
    dags: dict[str, DAG] = {}
    for application in (*settings_problems(estate), *discover(estate, estate.files)):
        dag_id = application.dag_id if application.plan else f"{application.dag_id}{BROKEN}"
        if wanted not in (None, dag_id) or {dag_id, application.dag_id} & dags.keys():
            continue
        if application.plan:
            dag = _dag_or_placeholder(application, estate)
            dags[dag.dag_id] = dag
        elif application.errors:
            dags[dag_id] = _placeholder(application, estate, problems(application, estate.root))
    return dags


def problems(application: Application, root: Path) -> str:
    return "\n" + "\n".join(render(found, root) for found in application.errors)


def _dag(application: Application, estate: Estate) -> DAG:
    assert application.plan is not None
    texts = list(listings(application, estate.root))
    token = loaded_with_settings.set((estate.root / FILE_NAME).is_file())
    try:
        dag = build_dag(application.plan, doc_md=page(application, estate.root, texts))
    except Exception as error:  # noqa: BLE001
        # An operator that replaces an action may refuse its arguments in any way.
        assert application.job is not None
        cause = application.job.finder.vault.redact(f"{type(error).__name__}: {error}")
        raise BrokenApplication(f"\n{shown(application.file, estate.root)}: {cause}") from None
    finally:
        loaded_with_settings.reset(token)
    workflow = workflow_of(dag)
    assert workflow is not None
    workflow.sources = [text for _, language, text in texts if language == "xml"]
    workflow.warnings = warnings(application, estate.root)
    workflow.warning_codes = sorted({found.code.name for found in steady_diagnostics(application)})
    return dag


def _dag_or_placeholder(application: Application, estate: Estate) -> DAG:
    try:
        return _dag(application, estate)
    except BrokenApplication as error:
        return _placeholder(application, estate, str(error))


def ownership(application: Application, estate: Estate) -> dict[str, Any]:
    """Gives the `owner`, `tags` and `access_control` that the settings have for an application."""
    sources = (
        one for one in estate.sources_of(application.file) if one.dag_id == application.dag_id
    )
    source = application.job or next(sources, None)
    block = source.options.airflow if source else {}
    return {name: block[name] for name in ("owner", "tags", "access_control") if block.get(name)}


def placeholder_dag(
    dag_id: str, reasons: str, owned_by: Mapping[str, Any], doc_md: str | None = None
) -> DAG:
    """Makes the DAG `<dag_id>--broken`, which shows a broken application to those who own it.

    `owned_by` is what `ownership` gives.
    """
    description = reasons.strip()[:_LONGEST_DESCRIPTION]
    tags = {"oozie", "broken"}
    with DAG(f"{dag_id}{BROKEN}", tags=tags, description=description, doc_md=doc_md) as dag:
        BrokenApplicationOperator(task_id="broken", problems=reasons, retries=0)
    # The settings may be just what is wrong with the application.
    with suppress(ValidationError):
        apply(AirflowBlock.model_validate(owned_by), dag, {})
    return dag


def _placeholder(application: Application, estate: Estate, reasons: str) -> DAG:
    owned_by, text = ownership(application, estate), page(application, estate.root)
    return placeholder_dag(application.dag_id, reasons, owned_by, text)
