"""The conditions that divide an import's rows among its parts."""

from itertools import pairwise


def integer_ranges(name: str, low: int, high: int, count: int) -> list[str]:
    """Gives the SQL conditions that split a column's range, as Sqoop's `IntegerSplitter` does."""
    size, remainder = divmod(max(high - low, 0), count)
    points = [low]
    while points[-1] < high:
        points.append(points[-1] + size + (len(points) <= remainder))
    if high - low <= count:
        points.append(high)
    pairs = list(pairwise(points))
    return [
        f"{name} >= {start} AND {name} {'<=' if number == len(pairs) else '<'} {end}"
        for number, (start, end) in enumerate(pairs, 1)
    ]
