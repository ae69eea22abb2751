"""Parquet parts with the types that Sqoop 1.4.7 gave them, on which existing tables rely."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_oozie.sqoop import frames, settings
from airflow_oozie.sqoop.command import SqoopCommand
from airflow_oozie.sqoop.databases.base import Chunk
from airflow_oozie.sqoop.java_names import field_names
from airflow_oozie.sqoop.spelling import Spelling, SpeltChunk

_ARROW_TYPES = {
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "bytes": pa.large_binary(),
    "string": pa.large_string(),
}
_ROW_GROUP_BYTES = 16 << 20
# Building a larger dictionary takes longer than all the rest, and is mostly given up in the end.
_DICTIONARY_BYTES = 64 << 10


class ParquetWriter:
    ending = ".parquet"

    def __init__(self, command: SqoopCommand, spelling: Spelling) -> None:
        # Kite knew Parquet's gzip as `deflate`, and took Snappy for any name that it did not know.
        self._codec = "gzip" if settings.codec(command) == "deflate" else "snappy"
        self._spelling = spelling
        types = (_ARROW_TYPES[column.avro_type] for column in spelling.columns)
        # Sqoop wrote Avro records, so the columns have Avro's names.
        self._schema = pa.schema(zip(field_names(spelling.columns), types, strict=True))

    def write(self, stream: BinaryIO, chunks: Iterable[Chunk | SpeltChunk]) -> None:
        options = {"dictionary_pagesize_limit": _DICTIONARY_BYTES, "store_schema": False}
        with pq.ParquetWriter(stream, self._schema, compression=self._codec, **options) as writer:
            for group in self._row_groups(chunks):
                writer.write_table(pa.concat_tables(group))

    def _row_groups(self, chunks: Iterable[Chunk | SpeltChunk]) -> Iterator[list[Any]]:
        group, size = [], 0
        for chunk in chunks:
            texts = frames.spelt(self._spelling, chunk)
            group.append(frames.typed(self._spelling.columns, texts, self._schema.names).to_arrow())
            size += group[-1].nbytes
            if size >= _ROW_GROUP_BYTES:
                yield group
                group, size = [], 0
        if group:
            yield group
