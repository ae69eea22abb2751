"""Oozie's `validate`: whether one file fits its schema, whatever its properties and neighbours."""

import tempfile
from pathlib import Path

from airflow_oozie.converter import codes
from airflow_oozie.converter.compile import compile_job
from airflow_oozie.converter.discover.estate import Estate

VALID = "Valid workflow-app"
"""Oozie's answer for a valid definition of any kind."""


def schema_faults(xml: bytes) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "definition.xml")
        file.write_bytes(xml)
        estate = Estate(root=file.parent)
        source = next(estate.sources_of(file, is_definition=True))
        found = compile_job(estate, source)[0].errors
    of_schema = (
        d for d in found if d.code.oozie_code in ("E0700", "E0701") or d.code.name == "over-limit"
    )
    return [f"line {d.line}: {d.message}" for d in of_schema if d.code != codes.NO_CLUSTER]
