"""Drafts one job's DAG file, and the shared modules that it imports."""

import ast
import dataclasses
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from airflow_oozie.converter.emit.comments import HEAD, TAIL, Comment, Notes, as_python
from airflow_oozie.converter.emit.copies import Places
from airflow_oozie.converter.emit.modules import ModuleNames
from airflow_oozie.converter.emit.python import Draft, Imported
from airflow_oozie.converter.emit.secret_names import SecretNames
from airflow_oozie.converter.emit.sharing import INCLUDES, Sharing, same
from airflow_oozie.converter.plan.model import (
    ChildCall,
    Construct,
    CoordinatorPlan,
    DagPlan,
    WorkflowPlan,
    given_fields,
)
from airflow_oozie.converter.read.job_input import JobInput

_OPERATORS = "airflow_oozie.operators"
_INDENT = "    "
_ITS_NAME = "\0"
"""Stands for a module's own name, which depends on its code."""


class _Comments:
    """A source's comments by scope. Those that no statement asks for end the file."""

    def __init__(self, comments: Iterable[Comment] = ()) -> None:
        self._by_scope: dict[str, list[Comment]] = {}
        for comment in comments:
            self._by_scope.setdefault(comment.scope, []).append(comment)

    def of(self, *scopes: str, more: Iterable[Comment] = ()) -> Notes:
        return Notes([*(c for scope in scopes for c in self._by_scope.pop(scope, ())), *more])

    def rest(self) -> str:
        return as_python(self.of(*sorted(self._by_scope, key=TAIL.__eq__)).rest())


class JobWriter:
    def __init__(
        self, job: JobInput, plan: DagPlan, sharing: Sharing, places: Places, names: ModuleNames
    ) -> None:
        self.modules: dict[str, str] = {}
        """The draft of each module that the job imports, by its name."""
        self.secrets = SecretNames(job)
        self._job = job
        self._plan = plan
        self._sharing = sharing
        self._places = places
        self._names = names

    def dag_file(
        self, local_copies: Mapping[str, Path], airflow: Mapping[str, object], package: str | None
    ) -> str:
        """`airflow` is what the settings at the file's place would not give it."""
        plan, coordinator = self._plan, self._plan.coordinator
        draft = Draft(self._places.of, self.secrets.translator(None))
        arguments = {"dag_id": plan.dag_id}
        opened = [f"{draft.call(draft.name('airflow.sdk.DAG'), arguments, Notes())} as dag"]
        if airflow:
            opened.append(
                draft.call(draft.name(f"{_OPERATORS}.airflow_settings"), airflow, Notes())
            )
        head: list[str] = []
        tail = ""
        if coordinator:
            comments = self._inline_comments(coordinator.source, head)
            opened.append(self._open_coordinator(draft, coordinator, comments))
            tail = comments.rest()
        given = [] if coordinator else ["job=job"]
        if plan.workflow.source in self._sharing.sources:
            body = f"{self._shared_workflow(draft, plan.workflow)}({''.join(given)})\n"
        else:
            comments = self._inline_comments(plan.workflow.source, head)
            notes = self._header_notes(plan.workflow, comments)
            call = draft.call(
                draft.name(f"{_OPERATORS}.Workflow"), plan.workflow.arguments, notes, given
            )
            has_steps = any(isinstance(c, Construct) and c.step for c in plan.workflow.body)
            opened.append(as_python(notes.rest()) + call + " as workflow" * has_steps)
            body = self._nodes(draft, plan.workflow, comments)
        job = self._job_statement(draft, local_copies, head)
        block = "with (\n" + ",\n".join(opened) + f"\n):\n{textwrap.indent(body, _INDENT)}"
        origin = f"{self._job.root.file.parent.name}/{self._job.root.file.name}"
        origin += f", as `{plan.job.bundle.entry}` of its bundle" if plan.job.bundle else ""
        docstring = f"The Oozie {self._job.kind} {origin}, converted by airflow-oozie."
        return draft.file(
            docstring, head, f"{job}\n\n{block}\n{tail}", is_module=False, package=package
        )

    def _inline_comments(self, source: Path, head: list[str]) -> _Comments:
        if source in self._sharing.sources:
            return _Comments()
        comments = _Comments(self._sharing.comments(source, self._job))
        _add_once(head, comments.of(HEAD).rest())
        return comments

    def _job_statement(
        self, draft: Draft, local_copies: Mapping[str, Path], head: list[str]
    ) -> str:
        job, written = self._job, self._plan.job
        bundle_file = next(iter(job.sources)) if job.bundle else None
        files = dict.fromkeys([job.file, *(entry.file for entry in job.entries.values())])
        sources = [f for f in files if f not in job.sources and f.suffix != ".yaml"]
        common = [c for file in sources for c in self._sharing.comments(file, job)]
        own = []
        if job.bundle and bundle_file:
            in_bundle = self._sharing.comments(bundle_file, job)
            own = [c for c in in_bundle if c.scope == job.bundle.entry]
            common += [c for c in in_bundle if c.scope in ("", HEAD, TAIL) or "${" in c.scope]
        properties: dict[object, object] = dict(written.properties.items())
        if shared := self._sharing.properties.get(job.file):
            rest = {k: v for k, v in written.properties.items() if not same(v, shared.get(k))}
            # The job's own copy of a secret says where to find its value.
            usual = {k: v if k in rest else written.properties[k] for k, v in shared.items()}
            properties = {self._value_module(job.file, usual, common): None}
            properties.update(rest.items())
        else:
            _add_once(head, [comment.text for comment in common if comment.scope == HEAD])
            own += [comment for comment in common if comment.scope != HEAD]
        notes = Notes(own)
        arguments = given_fields(
            dataclasses.replace(written, local_copies=local_copies, secrets={})
        )
        arguments |= {"properties": properties} if properties else {}
        arguments |= {"secrets": self.secrets.literals} if self.secrets.literals else {}
        call = draft.call(draft.name("airflow_oozie.elements.Job"), arguments, notes)
        return f"{as_python(notes.rest())}job = {call}"

    def _open_coordinator(self, draft: Draft, plan: CoordinatorPlan, comments: _Comments) -> str:
        if plan.source in self._sharing.sources:
            name = draft.name(self._coordinator_module(plan))
            included = {"included": _listed(self._included(plan))} if self._is_open(plan) else {}
            return draft.call(name, {**plan.timing, **included}, Notes(), ["job=job"])
        arguments, notes = self._coordinator_arguments(plan), comments.of("")
        schedule = {name: arguments.pop(name) for name in list(arguments)[:5]}
        name = draft.name(f"{_OPERATORS}.CoordinatorApp")
        call = draft.call(name, {**schedule, **plan.timing, **arguments}, notes, ["job=job"])
        return as_python(notes.rest()) + call

    def _coordinator_arguments(self, plan: CoordinatorPlan) -> dict[str, object]:
        own = plan.written.datasets[sum(map(len, plan.included.values())) :]
        datasets = [*([] if self._is_open(plan) else self._included(plan)), *own]
        arguments = given_fields(plan.written) | {"datasets": _listed(datasets)}
        return {name: value for name, value in arguments.items() if value != []}

    def _is_open(self, plan: CoordinatorPlan) -> bool:
        """Whether its jobs include different dataset files."""
        return INCLUDES in self._sharing.open_calls.get(plan.source, ())

    def _included(self, plan: CoordinatorPlan) -> list[Imported]:
        return [
            self._value_module(file, datasets, self._sharing.comments(file, self._job))
            for file, datasets in plan.included.items()
        ]

    def _header_notes(self, plan: WorkflowPlan, comments: _Comments) -> Notes:
        defaults = plan.source.with_name("config-default.xml")
        return comments.of("", more=self._sharing.comments(defaults, self._job, "defaults"))

    def _nodes(self, draft: Draft, plan: WorkflowPlan, comments: _Comments) -> str:
        statements = []
        for call in plan.body:
            first = []
            if isinstance(call, ChildCall):
                node = call.arguments["group_id"]
                child = self._parameters(plan).get(node) or self._shared_workflow(
                    draft, call.workflow
                )
                name = f"{child}.as_sub_workflow"
            elif call.step:
                name, (node, *_) = draft.name(call.target), call.step.values()
                rest = {key: value for key, value in call.step.items() if key != "name"}
                first = [draft.call("**workflow.step", rest, Notes(), [draft.value(node, Notes())])]
            else:
                name, node = draft.name(call.target), call.arguments["task_id"]
            notes = comments.of(str(node))
            text = draft.call(name, call.arguments, notes, first)
            statements.append(f"{as_python(notes.rest())}{text}\n")
        return "\n".join([*statements, comments.rest()])

    def _parameters(self, plan: WorkflowPlan) -> dict[str, str]:
        """The Python name of each sub-workflow that its caller chooses, by node."""
        nodes = self._sharing.open_calls.get(plan.source, set()) & plan.definition.children.keys()
        names: dict[str, str] = {}
        for node in sorted(nodes):
            name = f"{node.replace('-', '_')}_child"
            names[node] = f"{name}_{len(names)}" if name in names.values() else name
        return names

    def _shared_workflow(self, draft: Draft, plan: WorkflowPlan) -> str:
        name, parameters = draft.name(self._workflow_module(plan)), self._parameters(plan)
        chosen = [
            f"{parameters[node]}={self._shared_workflow(draft, call.workflow)}"
            for call in plan.body
            if isinstance(call, ChildCall) and (node := call.arguments["group_id"]) in parameters
        ]
        return f"{name}.calling({', '.join(chosen)})" if chosen else name

    def _workflow_module(self, plan: WorkflowPlan) -> Imported:
        def write(draft: Draft, comments: _Comments) -> str:
            notes = self._header_notes(plan, comments)
            call = draft.call(draft.name(f"{_OPERATORS}.shared_workflow"), plan.arguments, notes)
            takes = ", ".join(["workflow", *self._parameters(plan).values()])
            nodes = textwrap.indent(self._nodes(draft, plan, comments), _INDENT)
            return f"{as_python(notes.rest())}@{call}\ndef {_ITS_NAME}({takes}):\n{nodes}"

        return self._module(plan.source, self._sharing.comments(plan.source, self._job), write)

    def _coordinator_module(self, plan: CoordinatorPlan) -> Imported:
        def write(draft: Draft, comments: _Comments) -> str:
            notes, kind = comments.of(""), [draft.name(f"{_OPERATORS}.CoordinatorApp")]
            arguments = self._coordinator_arguments(plan)
            call = draft.call(draft.name("functools.partial"), arguments, notes, kind)
            return f"{as_python(notes.rest())}{_ITS_NAME} = {call}\n{comments.rest()}"

        return self._module(plan.source, self._sharing.comments(plan.source, self._job), write)

    def _value_module(self, source: Path, value: object, found: Sequence[Comment]) -> Imported:
        def write(draft: Draft, comments: _Comments) -> str:
            notes = comments.of("")
            text = draft.value(value, notes)
            return f"{as_python(notes.rest())}{_ITS_NAME} = {text}\n{comments.rest()}"

        return self._module(source, found, write)

    def _module(
        self, file: Path, found: Sequence[Comment], write: Callable[[Draft, _Comments], str]
    ) -> Imported:
        source, comments = self._places.of(file), _Comments(found)
        draft = Draft(self._places.of, self.secrets.translator(source))
        head = comments.of(HEAD).rest()
        docstring = f"Converted by airflow-oozie from {source}."
        text = draft.file(docstring, head, write(draft, comments), is_module=True)
        name = self._names.claim(source, ast.dump(ast.parse(text.replace(_ITS_NAME, "_"))))
        self.modules[name] = text.replace(_ITS_NAME, name)
        return Imported(name)


def _listed(datasets: Sequence[object]) -> object:
    return datasets[0] if len(datasets) == 1 and isinstance(datasets[0], Imported) else datasets


def _add_once(head: list[str], texts: Iterable[str]) -> None:
    """A licence heads each of a job's files, and need not head the one that they become thrice."""
    head += [text for text in texts if text.split() not in [known.split() for known in head]]
