"""The meaning of each sharelib's name in the sandbox."""

from pathlib import Path

from airflow_oozie.core.backend import Target
from airflow_oozie.errors import SetupError
from airflow_oozie.services.options import option

# Each name that ships with Oozie or a distribution, and the list of jars that serves it.
_BUILT_IN = {
    **dict.fromkeys(("distcp", "mapreduce-streaming", "git", "oozie", "sqoop"), "hadoop"),
    **dict.fromkeys(("hive", "hive2", "hcatalog"), "hive"),
    **dict.fromkeys(("spark", "spark2", "spark3"), "spark"),
    "pig": "pig",
}


def resolve(target: Target) -> tuple[list[str], list[Path]]:
    """The engines that its sharelibs stand for, and the jars of those mapped to folders."""
    engines: list[str] = []
    jars: list[Path] = []
    for name in target.sharelibs:
        meaning = name if name in _BUILT_IN else _mapped(name)
        if meaning in _BUILT_IN:
            engines.append(_BUILT_IN[meaning])
        elif Path(meaning).is_absolute() and Path(meaning).is_dir():
            jars += sorted(Path(meaning).glob("*.jar"))
        elif not (target.engine and name == target.engine.name):
            raise SetupError(
                f"The embedded engines have no sharelib `{name}`. Add `{name}=MEANING` to `[oozie] "
                "sandbox_sharelibs`, where MEANING is the full path of a folder of jars, or one "
                f"of {', '.join(sorted(_BUILT_IN))}."
            )
    return engines, jars


def _mapped(name: str) -> str:
    pairs = (entry.partition("=") for entry in option("sandbox_sharelibs").split(","))
    return next((meaning.strip() for key, _, meaning in pairs if key.strip() == name), "")
