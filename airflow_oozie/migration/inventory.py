"""The hosts and datasets that an application uses, and its calls to Oozie itself."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from airflow_oozie import el
from airflow_oozie.actions.base import Action
from airflow_oozie.actions.hive import Hive2
from airflow_oozie.actions.parts import map_text
from airflow_oozie.actions.replacing.settings import (
    BadTarget,
    RemoteSparkSettings,
    TargetSettings,
    read_target,
)
from airflow_oozie.converter.compile import Application
from airflow_oozie.converter.plan.model import submit_coordinator
from airflow_oozie.converter.read.job_input import JobInput
from airflow_oozie.converter.read.static_scope import is_known
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.core.rewrite import Rewriter
from airflow_oozie.core.uri import Uri
from airflow_oozie.services.connections import STORAGE_KINDS, Address
from airflow_oozie.services.databases import address_of
from airflow_oozie.services.mail import site_names_a_server
from airflow_oozie.sqoop.errors import SqoopError, Unsupported
from airflow_oozie.sqoop.jdbc import parse_url

_URI = re.compile(r"""\bjdbc:[^\s"']+|\b[a-z][a-z0-9]*://[^\s,"'/]+""")
_OOZIE_CALL = re.compile(
    rb"\boozie\s+(?:jobs?|admin|sla)\s+-|OOZIE_URL|/oozie/v[012]/|:11(?:000|443)/oozie"
    rb"|org[./]apache[./]oozie[./]client[./]\w*OozieClient"
)
_COMMENT = re.compile(rb"\s*(#|//|/?\*|--\s|<!--|;|(?i:rem)\s)")
NEVER_SEARCHED = {".xml", ".md", ".txt", ".log", ".csv", ".tsv", ".gz", ".orc", ".parquet"}
_LARGEST_SEARCHED = 16 * 1024 * 1024


@dataclass(frozen=True)
class OozieCall:
    file: Path
    location: str
    """A line's number, or a class in a jar."""
    text: str


@dataclass(frozen=True)
class Datasets:
    """The datasets that a coordinator waits for and writes, by asset URI."""

    inputs: Mapping[str, str] = field(default_factory=dict)
    """The name of each input dataset, by its asset URI."""
    outputs: Collection[str] = ()
    unresolved_outputs: Collection[str] = ()
    """The names of those that a refused coordinator writes, where no URI can be worked out."""


def datasets(application: Application) -> Datasets:
    plan, job = application.plan, application.job
    if job is None or job.kind != "coordinator":
        return Datasets()
    resolved = job.coordinator
    if plan and plan.coordinator:
        resolved = submit_coordinator(plan.job, plan.coordinator.written)[1]
    with suppress(CoordinatorError, el.ELError):
        if resolved:
            inputs, outputs = resolved.coordinator.inputs, resolved.coordinator.outputs
            uris = {id(e): resolved.asset(e, job.finder.vault.redact) for e in (*inputs, *outputs)}
            return Datasets(
                {uris[id(e)]: e.dataset for e in inputs}, {uris[id(e)] for e in outputs}
            )
    elements = () if application.is_converted else job.root.walk()
    written = (event for event in elements if event.tag == "data-out")
    return Datasets(unresolved_outputs={event.attributes.get("dataset", "") for event in written})


def rewriter_of(application: Application) -> Rewriter:
    return Rewriter.of(application.job.options.rewrite if application.job else {})


def target_of(job: JobInput, tag: str) -> TargetSettings | None:
    """Gives the target that runs the job's actions of this type, if the settings replace it."""
    written = job.options.written_targets.get(tag)
    with suppress(BadTarget):
        return None if written is None else read_target(tag, written)
    return None


def targets(application: Application) -> list[TargetSettings]:
    """The targets that the job's actions run on."""
    job = application.job
    workflows = (*job.workflows, *job.undrawn) if job else ()
    tags = sorted({action.tag for workflow in workflows for action in workflow.actions.values()})
    return [target for tag in tags if job and (target := target_of(job, tag))]


def addresses(application: Application) -> set[Address]:
    """The hosts that its actions and sensors name, as far as that is known at load."""
    texts = list(datasets(application).inputs) if application.plan else []
    found: set[Address] = set()
    for workflow in application.job.workflows if application.job else ():
        for action in map_text(list(workflow.actions.values()), rewriter_of(application)):
            assert application.job
            if target_of(application.job, action.tag) is None:
                found.update(_own_addresses(action))
            elif isinstance(action, Hive2):
                action = replace(action, jdbc_url="")
            map_text(action, lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
    texts += [one.staging for one in targets(application) if isinstance(one, RemoteSparkSettings)]
    if application.job and site_names_a_server(application.job.site):
        found.discard(Address("smtp"))
    found.update(filter(None, (_address(uri) for text in texts for uri in _URI.findall(text))))
    return {address for address in found if is_known(f"{address.host} {address.database}")}


def oozie_calls(folder: Path) -> Iterator[OozieCall]:
    """Where a script or jar calls Oozie, and so needs the new address and a login."""
    for file in sorted(folder.rglob("[!.]*")):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if hidden or file.suffix in NEVER_SEARCHED or not file.is_file():
            continue
        try:
            yield from _in_jar(file) if file.suffix == ".jar" else _in_script(file)
        except (OSError, zipfile.BadZipFile, zlib.error, NotImplementedError):
            yield OozieCall(file, "", "It could not be read, so look for yourself.")


def _own_addresses(action: Action) -> Iterator[Address]:
    if action.tag == "email":
        yield Address("smtp")
    elif action.tag == "ssh":
        yield Address.of_host("ssh", getattr(action, "host", ""))
    elif manager := getattr(action, "resource_manager", None):
        yield Address.of_host("yarn", manager)


def _address(uri: str) -> Address | None:
    scheme = uri.partition(":")[0]
    if uri.startswith("jdbc:hive2:") or scheme == "hcat":
        return Address.of_host("hcat" if scheme == "hcat" else "hive", re.split("[;,]", uri)[0])
    if scheme in STORAGE_KINDS:
        return Address.of_storage(Uri.parse(uri))
    try:
        return address_of(parse_url(uri)) if scheme == "jdbc" else None
    except (SqoopError, Unsupported):
        return None


def _in_script(file: Path) -> Iterator[OozieCall]:
    with file.open("rb") as stream:
        content = stream.read(_LARGEST_SEARCHED)
    if _OOZIE_CALL.search(content):
        for number, line in enumerate(content.splitlines(), 1):
            # Only the match is quoted: the rest of the line may hold a password.
            if not _COMMENT.match(line) and (found := _OOZIE_CALL.search(line)):
                yield OozieCall(file, f"line {number}", found[0].decode().removesuffix("-"))


def _in_jar(file: Path) -> Iterator[OozieCall]:
    with zipfile.ZipFile(file) as jar:
        for name in jar.namelist():
            if name.endswith(".class") and not name.startswith("org/apache/oozie/"):
                with jar.open(name) as stream:
                    if found := _OOZIE_CALL.search(stream.read(_LARGEST_SEARCHED)):
                        yield OozieCall(file, name, found[0].decode())
