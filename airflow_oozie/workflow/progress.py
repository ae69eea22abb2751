"""Works out where a run stands by following the transitions that were taken, from the start.

An outcome that this walk does not reach is left over from before a clear, and counts for nothing.
"""

from functools import cached_property
from typing import Any

from airflow_oozie.secrets.vault import visible
from airflow_oozie.workflow.graph import Graph, reachable
from airflow_oozie.workflow.model import End, Fork, Join, Kill, Step
from airflow_oozie.workflow.outcome import History, JobStatus, Outcome

Arm = tuple[int, int]
"""A fork, by the order in which it was entered, and the index of one of its paths."""


class Progress:
    def __init__(self, graph: Graph, history: History) -> None:
        self.graph = graph
        self.history = history
        self.entered: dict[str, Outcome | None] = {}
        """Each node that a transition led to, with its route if it has ended."""
        self._endings: list[tuple[str, str | None]] = []
        """Each node that ends the job, and the node whose outcome decided that."""
        self._walk()

    @cached_property
    def ending(self) -> str | None:
        """The end, kill or failed node that ends the job. In a race, the first does."""
        if len(self._endings) < 2:
            return self._endings[0][0] if self._endings else None
        return min(self._endings, key=lambda ending: self._ended(ending[1]))[0]

    @property
    def status(self) -> JobStatus:
        if self.ending is None:
            return "RUNNING"
        node = self.graph.nodes[self.ending]
        if isinstance(node, End):
            route = self.entered[self.ending]
            return "FAILED" if route and route.status == "FAILED" else "SUCCEEDED"
        return "KILLED" if isinstance(node, Kill) else "FAILED"

    def enters(self, name: str) -> bool:
        if isinstance(self.graph.nodes.get(name), End | Kill):
            return name == self.ending
        return name in self.entered

    def outcome(self, name: str) -> Outcome | None:
        return self.history.outcome(name) if self.enters(name) else None

    def last_error_node(self) -> str | None:
        errors = [
            name
            for name, route in self.entered.items()
            if route and route.status == "ERROR" and isinstance(self.graph.nodes[name], Step)
        ]
        # One error downstream of another is later, whatever two workers' clocks say.
        latest: list[str] = []
        passed: set[str] = set()

        def earlier(name: str) -> list[str]:
            return [] if name in passed else self._sources(name)

        for name in reversed(errors):
            if name not in passed:
                latest.append(name)
                passed |= reachable(name, earlier)
        return max(latest, key=self._ended, default=None)

    def dead_nodes(self, finishing: str, transition: str | None) -> list[str]:
        """The nodes that no transition can lead to any more, once `finishing` has succeeded.

        A node that failed keeps both transitions open, since it may be cleared and run again.
        """

        def open_transitions(name: str) -> list[str]:
            route = self.entered.get(name)
            succeeded = route is not None and route.status == "OK"
            taken = transition if name == finishing else route and succeeded and route.transition
            return [taken] if taken and taken != "*" else list(self.graph.nodes[name].targets)

        alive = reachable(self.graph.start, open_transitions)
        return [name for name in self.graph.nodes if name not in alive]

    def nodes_behind(self, name: str) -> list[str]:
        """The nodes that no transition leads to but by way of `name`."""
        graph = self.graph
        around = reachable(
            graph.start, lambda node: () if node == name else graph.nodes[node].targets
        )
        return [node for node in graph.nodes if node not in around]

    def result(self) -> dict[str, Any]:
        """The job as `airflow-oozie run --json` gives it."""
        outcomes = {name: outcome for name in self.entered if (outcome := self.outcome(name))}
        last = outcomes.get(self.ending or "")
        return {
            "status": self.status,
            "message": last.error_message if last and self.status == "KILLED" else None,
            "actions": [self.action(name, outcome) for name, outcome in outcomes.items()],
            "children": {name: done.child for name, done in outcomes.items() if done.child},
        }

    def action(self, name: str, outcome: Outcome) -> dict[str, Any]:
        """Gives one node's entry in `result`."""
        return {
            "name": name,
            "type": self.graph.nodes[name].type,
            "status": outcome.status,
            "transition": outcome.transition,
            "error_code": outcome.error_code,
            "error_message": outcome.error_message,
            "data": outcome.data and visible(outcome.data),
            "retries": outcome.retries,
        }

    def _walk(self) -> None:
        arms: dict[str, set[Arm]] = {self.graph.start: set()}
        arrived_from: dict[str, list[str | None]] = {self.graph.start: [None]}
        fork_widths: list[int] = []
        for name in self.graph.order:
            if name not in arms:
                continue
            node, inside = self.graph.nodes[name], arms.pop(name)
            if isinstance(node, Join) and inside:
                innermost = max(inside)[0]
                here = {arm for arm in inside if arm[0] == innermost}
                if len(here) < fork_widths[innermost]:
                    continue
                inside -= here
            route = self.entered[name] = self.history.route(name)
            if isinstance(node, End | Kill):
                self._endings += [(name, source) for source in arrived_from[name]]
            elif route is None or route.status == "KILLED":
                continue
            elif route.status == "FAILED":
                self._endings.append((name, name))
            elif isinstance(node, Fork):
                for index, target in enumerate(node.paths):
                    arms.setdefault(target, set()).update(inside, [(len(fork_widths), index)])
                    arrived_from.setdefault(target, []).append(name)
                fork_widths.append(len(node.paths))
            elif route.transition is not None:
                arms.setdefault(route.transition, set()).update(inside)
                arrived_from.setdefault(route.transition, []).append(name)

    def _sources(self, name: str) -> list[str]:
        return [
            parent
            for parent in self.graph.parents[name]
            if (route := self.entered.get(parent)) and route.transition in (name, "*")
        ]

    def _ended(self, name: str | None) -> float:
        outcome = self.history.outcome(name) if name else None
        return outcome.ended if outcome and outcome.ended else float("inf")
