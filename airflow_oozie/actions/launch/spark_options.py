"""`<spark-opts>` as Oozie split it, and `spark-submit`'s arguments as Spark reads them."""

import re
from collections.abc import Iterable, Sequence

Option = tuple[str, str | None]
FILE_LISTS = {
    "--jars": "spark.jars",
    "--files": "spark.files",
    "--py-files": "spark.submit.pyFiles",
    "--archives": "spark.archives",
}
"""The options that list files, and the settings that mean the same."""
EXTENDED = {
    **dict.fromkeys(("spark.driver.extraClassPath", "spark.executor.extraClassPath"), ":"),
    **dict.fromkeys(("spark.driver.extraJavaOptions", "spark.executor.extraJavaOptions"), " "),
}
"""The settings in which Oozie put an action's value after the default, with their separators."""

_NAME = re.compile(r"(--[a-zA-Z0-9.][-a-zA-Z0-9.]*)=?")
_QUOTED = re.compile(r'([a-zA-Z0-9.]+=)?"([^"\r\n]+)"')
_SWITCHES = ("--verbose", "-v", "--supervise", "--help", "-h", "--version", "--load-spark-defaults")


def split_options(text: str) -> list[str]:
    """Splits `<spark-opts>` into words, as Oozie's `SparkOptionsSplitter` does.

    Each `--name` starts an option, even inside a value.
    """
    pieces = _NAME.split(text)
    # What stands before the first option is lost, unless there is no option at all.
    words = [word.strip() for word in (pieces[1:] or pieces) if word.strip()]
    return [word.replace('"', "") if _QUOTED.fullmatch(word) else word for word in words]


def read_options(words: Sequence[str]) -> tuple[list[Option], list[str]]:
    """The leading options, and the words from the first that is none."""
    options: list[Option] = []
    rest = list(words)
    while rest and rest[0].startswith("-"):
        name = rest.pop(0)
        if name.startswith("--") and "=" in name:
            name, _, value = name.partition("=")
            options.append((name, value))
        else:
            has_value = rest and name not in _SWITCHES
            options.append(("--conf" if name == "-c" else name, rest.pop(0) if has_value else None))
    return options, rest


def write_options(options: Iterable[Option]) -> list[str]:
    return [word for option in options for word in option if word is not None]
