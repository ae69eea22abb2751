"""Generated commands and tables give the files, rows and outcome that Sqoop 1.4.7 gives."""

import os
from collections import Counter
from pathlib import Path

import pytest

from airflow_oozie.sqoop import writers
from tests.servers.sqoop import sqoop_session
from tests.sqoop.generated import comparing
from tests.sqoop.generated.hive import HiveComparison
from tests.sqoop.generated.parquet import KITE, ParquetComparison
from tests.sqoop.support import on

DIFFERENCES = Path(__file__).parents[2] / "docs/reference/differences.md"
SEEDS = [
    seed
    for span in os.environ.get("OOZIE_TEST_SQOOP", "1-14").split(",")
    for seed in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)
]
FAMILIES = {
    "files": (comparing.Comparison, SEEDS),
    "parquet": (ParquetComparison, [*SEEDS[::3], 91, 223, 238]),
    "hive": (HiveComparison, [*SEEDS[::3], 19, 97, 298]),
}
"""Each kind of case, with its seeds. The fixed ones cover codecs, zero dates and Hive's types."""


@on("mariadb", "postgres")
@pytest.mark.parametrize("family", FAMILIES)
def test_generated_cases_agree_or_differ_as_listed(scene, kind, family, tmp_path, monkeypatch):
    (compared, seeds), tally, faults = FAMILIES[family], Counter(), []
    seeds = sorted(set(seeds))
    with sqoop_session(tmp_path / "sqoop", scene.bench.root) as sqoop:
        for seed in seeds:
            # The tables are small, so every other case is made to take the way of large ones.
            monkeypatch.setattr(writers, "_BYTES_WORTH_POLARS", seed % 2 * 10**9)
            comparison = compared(scene, sqoop, kind, seed)
            try:
                tally.update(comparison.compare())
            except AssertionError as error:
                faults.append("\n  ".join([f"Seed {seed}", *comparison.notes, str(error)[:1500]]))
    print(
        f"\n{kind}, {family}, {len(seeds)} cases:",
        *(f"{n} {what}" for what, n in tally.most_common()),
        sep="\n  ",
    )
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert tally[comparing.AGREE] >= max(tally[comparing.BOTH_FAIL], 1)


def test_each_difference_that_is_allowed_is_listed():
    listed = DIFFERENCES.read_text()
    assert [one for one in [*comparing.LISTED, KITE] if f"| {one} |" not in listed] == []
