"""Maps a workflow's nodes to their Airflow tasks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from airflow_oozie.workflow import model
from airflow_oozie.workflow.graph import Graph


@dataclass(frozen=True)
class NodeOutline:
    type: str
    targets: Sequence[str]
    task_id: str
    """The task whose state is the node's. For a drawn sub-workflow, that is its last."""
    retry_max: int = 0


@dataclass(frozen=True, kw_only=True)
class Outline:
    """A workflow's graph and task ids, without what its nodes do."""

    name: str
    start: str
    start_id: str
    end_id: str
    nodes: Mapping[str, NodeOutline]
    groups: Mapping[str, "Outline"] = field(default_factory=dict)
    """The sub-workflows that are drawn as task groups, by the node that calls each."""
    submitter_id: str | None = None
    """The task that hands the workflow more properties, as a coordinator's `admit` does."""

    def task_ids(self) -> Iterator[str]:
        yield self.start_id
        yield from (node.task_id for node in self.nodes.values())
        yield from (task for group in self.groups.values() for task in group.task_ids())


class Layout:
    """An outline that can be walked. Without a definition, its nodes have only transitions."""

    def __init__(
        self,
        outline: Outline,
        definition: model.Definition | None = None,
        caller: "tuple[Layout, str] | None" = None,
    ) -> None:
        self.outline = outline
        self.caller = caller
        self.start_id = outline.start_id
        self.end_id = outline.end_id
        self.types = {name: node.type for name, node in outline.nodes.items()}
        self.definition = definition or model.Definition(
            name=outline.name,
            start=outline.start,
            nodes={
                name: bare_node(node.type, node.targets) for name, node in outline.nodes.items()
            },
        )
        self.graph = Graph(outline.start, self.definition.nodes)
        self.groups = {
            name: Layout(group, self.definition.children.get(name), (self, name))
            for name, group in outline.groups.items()
        }

    def entry_id(self, node: str) -> str:
        return self.groups[node].start_id if node in self.groups else self.exit_id(node)

    def exit_id(self, node: str) -> str:
        return self.outline.nodes[node].task_id

    def task_ids_of(self, node: str) -> Iterator[str]:
        yield self.exit_id(node)
        if group := self.groups.get(node):
            yield group.start_id
            yield from (task for inner in group.types for task in group.task_ids_of(inner))

    def find(self, task_id: str) -> "tuple[Layout, str] | None":
        """The workflow and node that a task is, or is the first or last task of."""
        for name in self.outline.nodes:
            if task_id in (self.exit_id(name), self.entry_id(name)):
                return self, name
        return next(filter(None, (group.find(task_id) for group in self.groups.values())), None)

    def is_parallel(self, node: str) -> bool:
        """Whether another node could end the job while this one runs."""
        return node in self.graph.parallel or bool(
            self.caller and self.caller[0].is_parallel(self.caller[1])
        )


def bare_node(kind: str, targets: Sequence[str]) -> model.Node:
    """Makes a node that has its transitions, and does nothing."""
    match kind:
        case model.End.type:
            return model.End()
        case model.Kill.type:
            return model.Kill("")
        case model.Fork.type:
            return model.Fork(targets)
        case model.Join.type:
            return model.Join(targets[0])
        case model.Decision.type:
            return model.Decision([model.Case("", to) for to in targets[:-1]], targets[-1])
    return model.Step(action=None, ok=targets[0], error=targets[1])
