"""A reader can tell what a name means from the name and the first words of its docstring."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

import airflow_oozie

PACKAGE = Path(airflow_oozie.__file__).parent
MODULES = {
    str(file.relative_to(PACKAGE)): ast.parse(file.read_text("utf-8"))
    for file in sorted(PACKAGE.rglob("*.py"))
}
PRONOUN = re.compile(
    r"(Its?|They|Them|Theirs?|This|That|These|Those|We|Ours?|You|Yours?|Each one|None|Nothing"
    r"|Nobody|No one|(What|Which|Who)(ever)?|Whom|Whose|(Any|Every|Some)(thing|one|body))\b"
    # These are pronouns only where no noun follows: "Each is a job's id", but not "Each job".
    r"|(Each|Both|All|Any|Some|Either|Neither|One|Others?|Such|Another)"
    r"( (of|is|are|has|have|may|must|can|that|which|for|in)\b|[,.])"
)
PREPOSITION = re.compile(
    r"(About|Above|Across|After|Against|Along|Among|As|At|Before|Behind|Below|Besides?|Between"
    r"|Beyond|By|During|Except|For|From|In|Inside|Instead|Into|Less|Like|Of|On|Only|Out|Outside"
    r"|Over|Per|Since|Through|To|Under|Unless|Unlike|Until|Up|Via|With|Within|Without)(?![\w-])"
)


def public_docstrings(parent):
    """Yields the docstrings of a module, and of its public classes, functions and attributes."""
    described = ""
    for node in parent.body:
        match node:
            case ast.Expr(value=ast.Constant(value=str())) if not described.startswith("_"):
                yield node.value
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                described = ast.unparse(target).removeprefix("self.")
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                if not node.name.startswith("_"):
                    yield from public_docstrings(node)


@pytest.mark.parametrize("opening", [PRONOUN, PREPOSITION], ids=["pronoun", "preposition"])
def test_no_public_docstring_begins_with_a_pronoun_or_a_preposition(opening):
    docstrings = [
        (name, text) for name, tree in MODULES.items() for text in public_docstrings(tree)
    ]
    assert len(docstrings) > len(MODULES)
    assert [f"{name}:{text.lineno}" for name, text in docstrings if opening.match(text.value)] == []


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for name, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(name)
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}
