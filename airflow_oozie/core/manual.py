"""Finds the manual that is installed with the package, and an error code's entry in it."""

from pathlib import Path

ROUTE = "/oozie/manual"
"""Where Airflow's API server shows the manual."""


def manual_folder() -> Path:
    """A wheel has the manual inside the package, and a checkout has it beside the package."""
    package = Path(__file__).parents[1]
    return package / "manual" if (package / "manual").is_dir() else package.parent / "docs"


def entry_of(code: str) -> str:
    """Gives the page and the anchor that explain a code with which a job fails."""
    return f"troubleshooting.md#{code}"


def address_of(code: str, airflow_url: str) -> str:
    return f"{airflow_url.rstrip('/')}{ROUTE}/{entry_of(code)}"
