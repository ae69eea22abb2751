"""Pairs the columns of two sides, and says how each pair's values are made comparable."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from airflow_oozie.comparison.side import Column, Unusable


@dataclass(frozen=True)
class ColumnPair:
    name: str
    values: tuple[str, str]
    """The SQL for each side of a value that is equal exactly when the data is."""
    may_be_float: bool


@dataclass(frozen=True)
class Pairing:
    pairs: list[ColumnPair]
    differences: list[str]
    """The facts about columns that make the sides differ, whatever their rows."""
    notes: list[str]


def pair(left: Sequence[Column], right: Sequence[Column], ignored: Collection[str]) -> Pairing:
    """Pairs the two sides' columns: by name if both have names, and else by position.

    Raises `Unusable`.
    """
    by_name = all(column.is_named for column in (*left, *right))
    keys = [
        [column.name.lower() if by_name else str(n) for n, column in enumerate(side, 1)]
        for side in (left, right)
    ]
    if any(len(set(own)) < len(own) for own in keys):
        raise Unusable("two columns of one side have the same name")
    left_out = _left_out(keys, (left, right), ignored)
    ours, theirs = ([key for key in own if key not in left_out] for own in keys)
    differences = [
        f"Only the {which} has the column {side[all_keys.index(key)].name}."
        for which, side, all_keys, own, other in (
            ("first", left, keys[0], ours, theirs),
            ("second", right, keys[1], theirs, ours),
        )
        for key in own
        if key not in other
    ]
    shared = [key for key in ours if key in theirs]
    if shared != [key for key in theirs if key in ours]:
        differences.append("The columns are in another order.")
    if not shared:
        raise Unusable("the sides have no column in common that is not ignored")
    pairs, notes = [], []
    for key in shared:
        places = [own.index(key) for own in keys]
        one, other = left[places[0]], right[places[1]]
        name = one.name if one.is_named else other.name
        values = (_sql(f"c{places[0]}", one, other), _sql(f"c{places[1]}", other, one))
        pairs.append(ColumnPair(name, values, _may_be_float(one.type, other.type)))
        if one.type != other.type and one.is_named == other.is_named:
            notes.append(f"{name} is {one.type} in the first, and {other.type} in the second.")
    return Pairing(pairs, differences, notes)


def _left_out(
    keys: Sequence[Sequence[str]], sides: Sequence[Sequence[Column]], ignored: Collection[str]
) -> set[str]:
    found: set[str] = set()
    for wanted in ignored:
        own = {
            key
            for side_keys, side in zip(keys, sides, strict=True)
            for place, (key, column) in enumerate(zip(side_keys, side, strict=True), 1)
            if wanted.lower() in (column.name.lower(), str(place))
        }
        if not own:
            raise Unusable(f"neither side has the column `{wanted}`, which is to be ignored")
        found |= own
    return found


def _may_be_float(*kinds: pa.DataType) -> bool:
    return any(map(pa.types.is_floating, kinds)) or all(map(pa.types.is_string, kinds))


def _sql(value: str, own: Column, other: Column) -> str:
    """Text is never cast to an integer or a decimal, which would round it."""
    types, kinds = pa.types, (own.type, other.type)
    is_simple = types.is_primitive(own.type) or types.is_string(own.type)
    if own.type == other.type and (is_simple or types.is_binary(own.type)):
        return value
    if floats := [kind for kind in kinds if types.is_floating(kind)]:
        width = "FLOAT" if all(map(types.is_float32, floats)) else "DOUBLE"
        return f"coalesce(try_cast({value} AS {width})::VARCHAR, '?' || {value}::VARCHAR)"
    if any(types.is_decimal(kind) or types.is_timestamp(kind) for kind in kinds):
        return rf"regexp_replace({value}::VARCHAR, '(\.\d*[1-9])0+$|\.0+$', '\1')"
    return f"{value}::VARCHAR"
