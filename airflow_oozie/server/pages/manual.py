"""Shows the manual of the installed release, so that an error can link to it at any site."""

import functools
from collections.abc import Mapping
from pathlib import Path

import markdown
from markupsafe import Markup

from airflow_oozie.core.manual import manual_folder
from airflow_oozie.server.pages.rendering import template


@functools.cache
def manual_files() -> Mapping[str, Path]:
    """Gives the pages and images by their names. No other file is ever served."""
    folder = manual_folder()
    files = (file for file in folder.rglob("*") if file.suffix in (".md", ".png"))
    return {file.relative_to(folder).as_posix(): file for file in files}


def page(name: str) -> str:
    text = manual_files()[name].read_text("utf-8")
    html = markdown.markdown(text, extensions=["fenced_code", "tables", "toc"])
    return template("manual").render(text=Markup(html), up="../" * name.count("/"))
