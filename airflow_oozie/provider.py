"""The description of this package for Airflow's provider manager."""

from typing import Any


def _option(description: str, example: str) -> dict[str, Any]:
    return {
        "description": description,
        "version_added": "0.1.0",
        "type": "string",
        "example": example,
        "default": "",
    }


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-oozie",
        "name": "Apache Oozie",
        "description": "Runs Oozie workflows, coordinators and bundles as DAGs.",
        "config": {
            "oozie": {
                "description": "Settings of airflow-oozie.",
                "options": {
                    "sandbox": _option(
                        "A local folder that stands for the cluster. Leave empty in production.",
                        "/srv/oozie-sandbox",
                    ),
                    "sandbox_connections": _option(
                        "The only connections that the sandbox uses, with commas. They are real.",
                        "oozie_db_db_corp__shop, oozie_smtp",
                    ),
                    "environment": _option(
                        "Which of the `environments` in airflow-oozie.yaml this Airflow is.", "prod"
                    ),
                    "embedded": _option(
                        "Runs Pig, Hive and MapReduce on the worker, against real storage and "
                        "databases. This folder holds the metastore.",
                        "/srv/oozie-engines",
                    ),
                    "backend": _option(
                        "The entry point of a site's own backend. Empty means `clients`.", "acme"
                    ),
                    "check_interval": _option(
                        "Seconds between two checks of an input or external job. Empty means 15.",
                        "60",
                    ),
                    "sandbox_sharelibs": _option(
                        "What a site's own sharelib names mean to the embedded engines: a "
                        "built-in name, or a folder of jars.",
                        "spark-2.4.4=spark, udfs=/opt/udfs",
                    ),
                    "sqoop": _option(
                        "When a real Sqoop runs a command: never, fallback or always. If unset, "
                        "YARN's Sqoop also runs those whose database has no connection.",
                        "fallback",
                    ),
                    "maven_url": _option(
                        "Where the embedded engines come from. Empty means Maven Central.",
                        "https://mirror.example.org/maven2",
                    ),
                },
            }
        },
    }
