"""A workflow's definition, with the place at which each of its parts is written."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from airflow_oozie.core.diagnostics import Located, Location
from airflow_oozie.core.files.configuration import Entry
from airflow_oozie.core.files.text import trim
from airflow_oozie.core.files.xml import Element
from airflow_oozie.workflow.model import Definition, Step


class WrittenText(NamedTuple):
    text: str
    where: Location
    """Where the text begins. Each line break in the text is one in the file."""


class WrittenTransition(NamedTuple):
    tag: str
    target: str
    where: Located


@dataclass(frozen=True)
class WorkflowSource:
    """A workflow of which only the place of each node is known, as in a converted file."""

    definition: Definition
    root: Located
    nodes: Mapping[str, Located]
    parameters: Mapping[str, Entry]

    @property
    def types(self) -> dict[str, str]:
        """The type of each action, by its node's name."""
        nodes = self.definition.nodes.items()
        return {name: node.type for name, node in nodes if isinstance(node, Step)}

    def place_of_action(self, node: str) -> Located:
        return self.nodes[node]

    def place_of_property(self, name: str) -> Located:
        holders = (
            self.nodes[node]
            for node in self.types
            if any(name == text for text, _ in self.node_texts(node))
        )
        return next(holders, self.root)

    def node_texts(self, node: str) -> Iterator[WrittenText]:
        """The texts that are evaluated when the node is entered."""
        found = self.definition.nodes[node]
        return _texts_of(found.action if isinstance(found, Step) else found, self.nodes[node])

    def global_texts(self) -> Iterator[WrittenText]:
        return _texts_of(self.definition.global_section, self.root)

    def credential_texts(self, name: str) -> Iterator[WrittenText]:
        return _texts_of(self.definition.credentials[name], self.root)

    def transitions(self, node: str | None) -> Iterator[WrittenTransition]:
        """The transitions that leave a node, or with None the start."""
        if node is None:
            yield WrittenTransition("start", self.definition.start, self.root)
            return
        found = self.definition.nodes[node]
        for target in found.targets:
            tag = found.type
            if isinstance(found, Step):
                tag = "ok" if target == found.ok else "error"
            yield WrittenTransition(tag, target, self.nodes[node])


@dataclass(frozen=True)
class XmlWorkflow(WorkflowSource):
    """A workflow from a `workflow.xml`, in which each text and transition has a line of its own."""

    root: Element
    nodes: Mapping[str, Element]
    """An action's `<sla:info>` is its child `info`, as is the root's."""

    @property
    def types(self) -> dict[str, str]:
        """Each action's tag, also where the action could not be read."""
        bodies = {name: action_body(e) for name, e in self.nodes.items() if e.tag == "action"}
        return {name: body.tag for name, body in bodies.items() if body}

    def place_of_action(self, node: str) -> Located:
        return action_body(self.nodes[node]) or self.nodes[node]

    def place_of_property(self, name: str) -> Located:
        names = (child for child in self.root.walk() if child.tag == "name" and name in child.text)
        launchers = (child for child in self.root.walk() if child.tag == "launcher")
        return next(names, None) or next(launchers, self.root)

    def node_texts(self, node: str) -> Iterator[WrittenText]:
        element = self.nodes[node]
        return _texts_under(action_body(element) if element.tag == "action" else element)

    def global_texts(self) -> Iterator[WrittenText]:
        return _texts_under(self.root.find("global"))

    def credential_texts(self, name: str) -> Iterator[WrittenText]:
        section = self.root.find("credentials")
        for child in section.children if section else ():
            if child.attributes.get("name") == name:
                yield from _texts_under(child)

    def transitions(self, node: str | None) -> Iterator[WrittenTransition]:
        for holder in self.root.find_all("start") if node is None else [self.nodes[node]]:
            for child in holder.walk():
                target = child.attributes.get("to", child.attributes.get("start"))
                if target is not None:
                    yield WrittenTransition(child.tag, trim(target), child)


def action_body(element: Element) -> Element | None:
    """The child of `<action>` that gives its type."""
    return next((c for c in element.children if c.tag not in ("ok", "error", "info")), None)


def _texts_of(value: object, where: Located) -> Iterator[WrittenText]:
    if isinstance(value, str):
        yield WrittenText(value.replace("\n", " "), Location(where.file, where.line))
    elif dataclasses.is_dataclass(value):
        yield from _texts_of(list(vars(value).values()), where)
    elif isinstance(value, Mapping):
        yield from _texts_of(list(value.items()), where)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_of(item, where)


def _texts_under(element: Element | None) -> Iterator[WrittenText]:
    """Descriptions and SLA blocks are left out, since they are not evaluated with their node."""
    if element is None:
        return
    for text in element.attributes.values():
        yield WrittenText(text, Location(element.file, element.line))
    if element.text:
        yield WrittenText(element.text, Location(element.file, element.text_line))
    for child in element.children:
        if child.tag not in ("description", "info"):
            yield from _texts_under(child)
