"""Refuses the graphs that Oozie's `LiteWorkflowValidator` refused, without recursion."""

from collections import Counter
from graphlib import CycleError
from typing import NamedTuple

from airflow_oozie.converter import codes
from airflow_oozie.converter.read.workflow_source import WorkflowSource
from airflow_oozie.core.diagnostics import Report
from airflow_oozie.core.files.schema import suggest
from airflow_oozie.workflow.graph import Graph, reachable
from airflow_oozie.workflow.model import Decision, End, Fork, Join, Kill, Step

_MOST_SUGGESTIONS = 20


def check_graph(source: WorkflowSource, report: Report, *, check_forks: bool) -> Graph | None:
    """The graph, if its transitions all lead somewhere and form no cycle."""
    nodes, start = source.definition.nodes, source.definition.start
    live = reachable(start, lambda name: nodes[name].targets if name in nodes else ())
    if unknown := live - nodes.keys():
        _report_unknown([name for name in nodes if name in live], unknown, source, report)
    for name in nodes.keys() - live:
        if not unknown and not isinstance(nodes[name], End | Kill):
            report.add(codes.UNREACHABLE_NODE, source.nodes[name], f"nothing leads to `{name}`")
    try:
        graph = Graph(start, {**nodes, **dict.fromkeys(unknown, Kill(""))})
    except CycleError as error:
        cycle = error.args[1]
        if len(cycle) > 2:
            shown = " -> ".join(cycle if len(cycle) < 12 else [*cycle[:5], "...", *cycle[-5:]])
            report.add(
                codes.CYCLE, source.nodes[cycle[-2]], f"the transitions form a cycle: {shown}"
            )
        return None
    if unknown:
        return None
    if check_forks:
        _ForkCheck(graph, source, report).run()
    return graph


def _report_unknown(
    live: list[str], unknown: set[str], source: WorkflowSource, report: Report
) -> None:
    transitions = (found for node in (None, *live) for found in source.transitions(node))
    for count, (tag, target, where) in enumerate(t for t in transitions if t.target in unknown):
        fix = suggest(target, source.nodes) if count < _MOST_SUGGESTIONS else None
        message = f"<{tag}> leads to `{target}`, and no node has that name"
        report.add(codes.UNKNOWN_TRANSITION, where, message, fix)


class _Visit(NamedTuple):
    name: str
    fork: str | None
    decision: str | None
    """The first decision on the way here. Paths that part at one cannot both be taken."""
    by_ok: bool


class _ForkCheck:
    def __init__(self, graph: Graph, source: WorkflowSource, report: Report) -> None:
        self._nodes = graph.nodes
        self._places = source.nodes
        self._report = report
        self._pending = [(_Visit(graph.start, None, None, True), graph.start, False)]
        self._seen: set[_Visit] = set()
        self._decision_above: dict[str, str | None] = {}
        self._fork_of: dict[str, str] = {}
        self._joins_of: dict[str, list[str]] = {}

    def run(self) -> None:
        forks = [name for name, node in self._nodes.items() if isinstance(node, Fork)]
        joins = [name for name, node in self._nodes.items() if isinstance(node, Join)]
        if len(forks) != len(joins):
            message = f"the workflow has {len(forks)} <fork> and {len(joins)} <join> nodes"
            self._report.add(codes.UNPAIRED_FORK, self._places[(forks or joins)[0]], message)
            return
        while self._pending:
            visit, source, arms_done = self._pending.pop()
            if arms_done:
                self._leave_fork(visit)
            elif self._is_new(visit, source):
                self._enter(visit)

    def _is_new(self, visit: _Visit, source: str) -> bool:
        node = self._nodes[visit.name]
        if isinstance(node, End) and visit.fork is not None:
            message = f"`{source}` leads to `{visit.name}` from inside the fork `{visit.fork}`"
            self._report.add(codes.END_INSIDE_FORK, self._places[source], message)
        if visit.by_ok and not isinstance(node, Kill | Join | End):
            again = visit.name in self._decision_above
            earlier = self._decision_above.setdefault(visit.name, visit.decision)
            if again and (visit.decision is None or earlier != visit.decision):
                message = f"`{visit.name}` would run twice: `{source}` is not its only way in"
                self._report.add(codes.NODE_RUNS_TWICE, self._places[source], message)
                return False
        is_new = visit not in self._seen
        self._seen.add(visit)
        return is_new

    def _enter(self, visit: _Visit) -> None:
        node, onward = self._nodes[visit.name], []
        if isinstance(node, Fork):
            self._pending.append((visit, visit.name, True))
            onward = [
                visit._replace(name=path, fork=visit.name) for path in self._paths(visit.name)
            ]
        elif isinstance(node, Join):
            self._pair(visit)
        elif isinstance(node, Decision):
            decision = (visit.decision or visit.name) if visit.by_ok else None
            onward = [visit._replace(name=target, decision=decision) for target in node.targets]
        elif isinstance(node, Step):
            onward = [visit._replace(name=node.ok), _Visit(node.error, visit.fork, None, False)]
        self._pending += [(next_visit, visit.name, False) for next_visit in reversed(onward)]

    def _paths(self, fork: str) -> list[str]:
        counts = Counter(self._nodes[fork].targets)
        for path, count in counts.items():
            if count > 1 and not isinstance(self._nodes[path], Join | Kill):
                message = f"the fork `{fork}` starts `{path}` twice"
                self._report.add(codes.REPEATED_PATH, self._places[fork], message)
        return list(counts)

    def _pair(self, visit: _Visit) -> None:
        where = self._places[visit.name]
        if visit.fork is None:
            self._report.add(
                codes.UNPAIRED_FORK, where, f"`{visit.name}` is reached outside a fork"
            )
        elif (first := self._fork_of.setdefault(visit.name, visit.fork)) != visit.fork:
            message = f"`{visit.name}` joins both `{first}` and `{visit.fork}`"
            self._report.add(codes.SHARED_JOIN, where, message)
        if visit.fork and visit.name not in self._joins_of.setdefault(visit.fork, []):
            self._joins_of[visit.fork].append(visit.name)

    def _leave_fork(self, visit: _Visit) -> None:
        joins = self._joins_of.get(visit.name, [])
        if len(joins) == 1:
            after = visit._replace(name=self._nodes[joins[0]].targets[0])
            self._pending.append((after, joins[0], False))
        else:
            message = f"the paths of `{visit.name}` lead to {' and '.join(joins) or 'no join'}"
            self._report.add(codes.UNPAIRED_FORK, self._places[visit.name], message)
