"""The few lines of a failed task's log that tell why."""

import re

from airflow_oozie.server.errors import OozieError
from airflow_oozie.server.jobs.runs import Run

_NAMES_A_CAUSE = re.compile(
    r"(?i)not found|no such|does(?: not|n't) exist|already exists|\bdenied\b|\brefused\b"
    r"|out ?of ?memory|no space left|quota.*exceeded|syntax error|unknown (?:host|column|table)"
)
_IS_AN_ERROR = re.compile(r"(?i:\berror\b|\bfatal\b)|\w(Exception|Error)\b")
_SOUNDS_BAD = re.compile(r"(?i)\bcannot\b|can't|could not|unable to|\bfailed\b")
_IS_CHATTER = re.compile(r"(?:[\d/:,.T -]|\[[^\]]*\])*(?:DEBUG|INFO|WARN|WARNING)\b")
_SAYS_NOTHING = re.compile(
    r'\s*(at [\w.$/<>]+\(|\.\.\. \d+ more|File ".*", line \d|$)|.*(exit code|0 failed|Failed=0)'
    r"|What to do about \w+: "
    # Oozie's launcher ends every failure with these, and gives them no message.
    r"|.*\.(InvocationTarget|LauncherMain)Exception$"
)
_WRAPPERS = re.compile(r"^.*(?:Exception|Error|ERROR \d+|\[Error \d+\]): ")
_MOST, _LONGEST = 4, 400


def telling_lines(run: Run, task_id: str) -> list[str]:
    """Gives the lines of a task's log that best tell why it failed, with the likeliest first."""
    try:
        events = run.log(task_id) if task_id in run.tasks else []
    except OozieError:
        # Reading logs is a right of its own.
        return []
    own = (e for e in events if isinstance(e, dict) and _is_the_actions(e.get("logger") or ""))
    every = (line for event in own for line in str(event["event"]).splitlines())
    lines = list(dict.fromkeys(line[:_LONGEST] for line in every if not _SAYS_NOTHING.match(line)))
    by_weight: dict[int, list[str]] = {}
    for line in lines:
        if weight := _weight(line):
            by_weight.setdefault(weight, []).append(line)
    if not by_weight:
        return lines[-_MOST:]
    best, *others = (by_weight[weight] for weight in sorted(by_weight, reverse=True))
    # A program may have got over the weightiest line, so its last lesser error is quoted too.
    chosen = _without_repeats([*best, *(others[0][-1:] if others else ())])
    return chosen if len(chosen) <= _MOST else [*chosen[: _MOST // 2], *chosen[-_MOST // 2 :]]


def _weight(line: str) -> int:
    """An error that names its cause weighs most, and a line that is logged as harmless least."""
    signs = bool(_NAMES_A_CAUSE.search(line)) + bool(_IS_AN_ERROR.search(line))
    if not signs and not _SOUNDS_BAD.search(line):
        return 0
    return 1 if _IS_CHATTER.match(line) else 2 + signs


def _without_repeats(lines: list[str]) -> list[str]:
    """Java repeats a message for each exception that wraps it, after that exception's name."""
    kept: dict[str, str] = {}
    for line in lines:
        kept.setdefault(_WRAPPERS.sub("", line).partition(" (state=")[0], line)
    return list(kept.values())


def _is_the_actions(logger: str) -> bool:
    return logger.startswith(("airflow.task.", "task.stdout", "task.stderr"))
