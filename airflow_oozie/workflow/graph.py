"""The transitions of a workflow that has no cycles."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from graphlib import TopologicalSorter

from airflow_oozie.workflow.model import Fork, Join, Node


def reachable(start: str, targets: Callable[[str], Iterable[str]]) -> set[str]:
    seen, pending = {start}, [start]
    while pending:
        fresh = set(targets(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen


class Graph:
    """The graph of the nodes that can be reached from `start`. Oozie never looked at the others."""

    def __init__(self, start: str, nodes: Mapping[str, Node]) -> None:
        live = reachable(start, lambda name: nodes[name].targets)
        self.start = start
        self.nodes = {name: node for name, node in nodes.items() if name in live}
        self.parents: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name, node in self.nodes.items():
            for target in dict.fromkeys(node.targets):
                self.parents[target].append(name)
        self.order = list(TopologicalSorter(self.parents).static_order())

    @cached_property
    def parallel(self) -> set[str]:
        """The nodes that can run while another one does."""
        depth = dict.fromkeys(self.nodes, 0)
        for name in self.order:
            node = self.nodes[name]
            onward = max(depth[name] + isinstance(node, Fork) - isinstance(node, Join), 0)
            for target in node.targets:
                depth[target] = max(depth[target], onward)
        return {name for name, forks in depth.items() if forks}
