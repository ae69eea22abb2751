"""Reads `<workflow-app>` into a definition, keeping each node's element for its line numbers."""

import dataclasses
import re
from collections.abc import Collection

from airflow_oozie.actions.base import Launcher
from airflow_oozie.converter import codes
from airflow_oozie.converter.read.action import read_action, read_part
from airflow_oozie.converter.read.definition import read_parameters, require_root
from airflow_oozie.converter.read.workflow_source import XmlWorkflow, action_body
from airflow_oozie.core.diagnostics import Report
from airflow_oozie.core.files import codes as file_codes
from airflow_oozie.core.files.configuration import inline_entries, values
from airflow_oozie.core.files.schema import check_shape, leaf_text
from airflow_oozie.core.files.text import trim
from airflow_oozie.core.files.xml import Element
from airflow_oozie.workflow import model

_VERSIONS = ("0.1", "0.2", "0.2.5", "0.3", "0.4", "0.4.5", "0.5", "1.0")
_APP = (
    "@name parameters[0.4-]? global[0.4-]? credentials[0.2.5-]? start"
    " decision|fork|join|kill|action* end info?"
)
_ACTION = "@name @cred[0.2.5-]? @retry-max[0.3-]? @retry-interval[0.3-]? @retry-policy[0.5-]?"
_GLOBAL = "job-tracker|resource-manager[1.0-]? name-node? launcher[1.0-]? job-xml* configuration?"
_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_LONGEST_NAME = 128


def read_workflow(
    root: Element, report: Report, replaced: Collection[str] = ()
) -> XmlWorkflow | None:
    """Raises `Refusal` if it is no workflow. None if it lacks its start or end.

    The actions of the `replaced` nodes are not read.
    """
    require_root(root, "workflow", _VERSIONS)
    check_shape(root, _APP, report)
    reader = _NodeReader(root, report, replaced)
    for child in root.children:
        reader.read(child)
    start = root.find("start")
    if start is None or not check_shape(start, "@to", report) or root.find("end") is None:
        return None
    parameters, required = read_parameters(root, report)
    definition = model.Definition(
        name=root.attributes.get("name", ""),
        start=reader.name(start, "to"),
        nodes=reader.nodes,
        parameters={k: None if k in required else entry.value for k, entry in parameters.items()},
        global_section=_read_global(root.find("global"), report),
        credentials=_read_credentials(root.find("credentials"), report),
    )
    return XmlWorkflow(definition, root, reader.elements, parameters)


class _NodeReader:
    def __init__(self, root: Element, report: Report, replaced: Collection[str]) -> None:
        self._replaced = replaced
        self.nodes: dict[str, model.Node] = {}
        self.elements: dict[str, Element] = {}
        self._root = root
        self._report = report
        end = root.find("end")
        # Standing in for a transition that is missing, it lets the rest of the graph be checked.
        self._end = trim(end.attributes.get("name", "")) if end else ""

    def read(self, element: Element) -> None:
        node = self._node(element)
        if node is None or "name" not in element.attributes:
            return
        name = self.name(element, "name")
        if name in self.nodes:
            message = f"`{name}` is already the name of the node on line {self.elements[name].line}"
            self._report.add(codes.DUPLICATE_NODE, element, message)
            return
        if name in node.targets:
            self._report.add(codes.SELF_TRANSITION, element, f"`{name}` leads to itself")
        self.nodes[name], self.elements[name] = node, element

    def name(self, element: Element, attribute: str) -> str:
        if attribute not in element.attributes:
            return self._end
        name = trim(element.attributes[attribute])
        if not _NAME.fullmatch(name):
            self._report.add(
                codes.ILLEGAL_NAME, element, f"`{name}` is not a legal name for a node"
            )
        elif len(name) > _LONGEST_NAME:
            self._report.add(codes.LONG_NAME, element, f"the name `{name[:40]}...` is too long")
        return name

    def _node(self, element: Element) -> model.Node | None:
        match element.tag:
            case "end":
                check_shape(element, "@name", self._report)
                return model.End()
            case "kill":
                check_shape(element, "@name message", self._report)
                message = element.find("message")
                if message:
                    check_shape(message, "#text", self._report)
                return model.Kill(message.text if message else "")
            case "fork":
                return self._fork(element)
            case "join":
                check_shape(element, "@name @to", self._report)
                return model.Join(self.name(element, "to"))
            case "decision":
                return self._decision(element)
            case "action":
                return self._step(element)
        return None

    def _transition(self, element: Element | None, attribute: str = "to", grammar: str = "") -> str:
        if element is None:
            return self._end
        check_shape(element, f"@{attribute} {grammar}", self._report)
        return self.name(element, attribute)

    def _fork(self, element: Element) -> model.Fork:
        check_shape(element, "@name path*", self._report)
        paths = [self._transition(path, "start") for path in element.find_all("path")]
        if len(paths) < 2:
            message = "a <fork> needs at least two <path> elements"
            self._report.add(file_codes.MISSING_ELEMENT, element, message, "Add a path.")
        return model.Fork(paths)

    def _decision(self, element: Element) -> model.Decision:
        check_shape(element, "@name switch", self._report)
        switch = element.find("switch")
        if switch is None:
            return model.Decision([], self._end)
        check_shape(switch, "case+ default", self._report)
        cases = [
            model.Case(trim(case.text), self._transition(case, grammar="#text"))
            for case in switch.find_all("case")
        ]
        return model.Decision(cases, self._transition(switch.find("default")))

    def _step(self, element: Element) -> model.Step:
        body = action_body(element)
        check_shape(
            element, f"{_ACTION} {body.tag if body else 'action-type'} ok error info?", self._report
        )
        retry = {
            f.name: element.attributes.get(f"retry-{f.name}")
            for f in dataclasses.fields(model.Retry)
        }
        if trim(element.attributes.get("name", "")) in self._replaced:
            body = None
        return model.Step(
            action=read_action(body, self._root.namespace, self._report) if body else None,
            ok=self._transition(element.find("ok")),
            error=self._transition(element.find("error")),
            retry=model.Retry(**{name: trim(text or "") or None for name, text in retry.items()}),
            credentials=tuple(re.findall(r"[^,\s]+", element.attributes.get("cred", ""))),
        )


def _read_global(element: Element | None, report: Report) -> model.Global:
    if element is None:
        return model.Global()
    check_shape(element, _GLOBAL, report)

    def texts(*tags: str) -> list[str]:
        return [leaf_text(child, report) for child in element.children if child.tag in tags]

    block, launcher_element = element.find("configuration"), element.find("launcher")
    launcher = read_part(launcher_element, Launcher, report) if launcher_element else None
    return model.Global(
        name_node=next(iter(texts("name-node")), None),
        resource_manager=next(iter(texts("job-tracker", "resource-manager")), None),
        job_xml=texts("job-xml") or (),
        configuration={
            **(values(inline_entries(block, report)) if block else {}),
            **(launcher.as_configuration() if launcher else {}),
        },
    )


def _read_credentials(element: Element | None, report: Report) -> dict[str, model.Credential]:
    if element is None:
        return {}
    check_shape(element, "credential*", report)
    return {
        entry.attributes["name"]: model.Credential(
            type=entry.attributes["type"],
            properties=values(inline_entries(dataclasses.replace(entry, attributes={}), report)),
        )
        for entry in element.find_all("credential")
        if check_shape(entry, "@name @type property*", report)
    }
