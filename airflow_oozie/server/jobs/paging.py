"""One page of the jobs that pass a test which the database cannot make."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
_LOOK_AHEAD = 10


def page_of(
    candidates: Iterable[T], count: int, passes: Callable[[T], bool], offset: int, length: int
) -> tuple[list[T], int]:
    """Gives one page of the candidates that pass, and their total.

    The total counts every candidate that lies well beyond the page, whether or not it passes.
    """
    found: list[T] = []
    for tested, candidate in enumerate(candidates, 1):
        found += [candidate] if passes(candidate) else []
        if len(found) >= offset + length + _LOOK_AHEAD:
            return found[offset : offset + length], len(found) + max(count - tested, 0)
    return found[offset : offset + length], len(found)
