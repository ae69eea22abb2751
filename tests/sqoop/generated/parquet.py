"""Generated imports into Parquet, which Sqoop wrote through Kite."""

import pyarrow.parquet as pq

from tests.sqoop.generated.comparing import Comparison, without

KITE = "`--as-parquetfile`"


class ParquetComparison(Comparison):
    def compare(self):
        self._create(self._name, self._table.rows)
        return self._import()

    def _import_options(self):
        settings, options = super()._import_options()
        options = [word for word in options if not word.startswith("--as-")]
        if "--merge-key" in options:
            options = [*without(options, "--merge-key"), "--append"]
        return settings, ["--as-parquetfile", *options]

    def _target(self, side):
        # Kite knows only `file:` and `hdfs:`.
        if side == "ours":
            return super()._target(side)
        target, scratch = (self._folder / side).as_uri(), (self._folder / "scratch").as_uri()
        return ["--target-dir", target, "--temporary-rootdir", scratch]

    def _why_only_sqoop_failed(self):
        is_refused = "Field names are not alphanumeric" in self._sqoop.log
        return KITE if is_refused else super()._why_only_sqoop_failed()

    def _files(self, side, options):
        """Parts are known by their content, since Kite gives them random names."""
        folder = self._folder / side
        if not folder.is_dir():
            return None
        others = {file.name: [file.read_bytes()] for file in folder.glob("part-m-00003")}
        parts = sorted(filter(None, map(_records, folder.glob("*.parquet"))))
        return {"folder": [], **others, **{f"part {n}": part for n, part in enumerate(parts)}}


def _records(file):
    part = pq.ParquetFile(file)
    if not part.metadata.num_rows:
        return None
    columns = [
        (c.name, c.physical_type, str(c.logical_type), c.max_definition_level) for c in part.schema
    ]
    codec = part.metadata.row_group(0).column(0).compression
    return [f'{codec} "fields" {columns}', *map(repr, part.read().to_pylist())]
