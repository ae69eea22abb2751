"""The EL operators' work on their values, after Tomcat's `ELArithmetic` and `ELSupport`."""

import math
import operator
from collections.abc import Callable, Mapping, Sized
from typing import Any

from airflow_oozie.el.coercions import is_integer, to_boolean, to_double, to_long, to_string
from airflow_oozie.el.errors import ELError
from airflow_oozie.el.java_numbers import parse_long, wrap

Binary = Callable[[object, object], object]


def _is_fractional(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, str) and any(c in value for c in ".eE"))


def _arithmetic(apply: Callable[[Any, Any], Any]) -> Binary:
    def calculate(left: object, right: object) -> object:
        if left is None and right is None:
            return 0
        if _is_fractional(left) or _is_fractional(right):
            return apply(to_double(left), to_double(right))
        return wrap(apply(to_long(left), to_long(right)))

    return calculate


def _remainder(left: float, right: float) -> float:
    if isinstance(left, float):
        return math.nan if right == 0 or math.isinf(left) else math.fmod(left, right)
    if right == 0:
        raise ELError("an integer is divided by zero")
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _divide(left: object, right: object) -> object:
    if left is None and right is None:
        return 0
    dividend, divisor = to_double(left), to_double(right)
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _negate(value: object) -> object:
    if _is_fractional(value):
        return -to_double(value)
    return wrap(-(parse_long(value) if isinstance(value, str) else to_long(value)))


def _double_order(value: object) -> tuple[float, ...]:
    # Double.compareTo: NaN equals itself and is the greatest, and -0.0 is below 0.0.
    number = to_double(value)
    return (1,) if math.isnan(number) else (0, number, math.copysign(1, number))


def _equals(left: object, right: object) -> bool:
    if left is None or right is None:
        return left is right
    pair = (left, right)
    if any(isinstance(value, float) for value in pair):
        return _double_order(left) == _double_order(right)
    if any(map(is_integer, pair)):
        return to_long(left) == to_long(right)
    if any(isinstance(value, bool) for value in pair):
        return to_boolean(left) == to_boolean(right)
    if any(isinstance(value, str) for value in pair):
        return to_string(left) == to_string(right)
    return left == right


def _code_units(value: object) -> bytes:
    return to_string(value).encode("utf-16-be", "surrogatepass")


def _ordering(holds: Callable[[Any, Any], bool]) -> Binary:
    def compare(left: object, right: object) -> bool:
        if _equals(left, right):
            return holds(0, 0)
        if left is None or right is None:
            return False
        pair = (left, right)
        if any(isinstance(value, float) for value in pair):
            return holds(_double_order(left), _double_order(right))
        if any(map(is_integer, pair)):
            return holds(to_long(left), to_long(right))
        if any(isinstance(value, str | bool) for value in pair):
            return holds(_code_units(left), _code_units(right))
        raise ELError("maps and lists have no order")

    return compare


def member(base: object, key: object) -> object:
    """`base[key]`."""
    if isinstance(base, Mapping):
        return base.get(key) if isinstance(key, str | int | float) else None
    if isinstance(base, list | tuple):
        return base[index] if 0 <= (index := to_long(key)) < len(base) else None
    raise ELError(f"only a map has members such as [{to_string(key)}]")


UNARY: Mapping[str, Callable[[object], object]] = {
    "-": _negate,
    "!": lambda value: not to_boolean(value),
    "empty": lambda value: value is None or (isinstance(value, Sized) and len(value) == 0),
}
BINARY: Mapping[str, Binary] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "%": _arithmetic(_remainder),
    "/": _divide,
    "+=": lambda left, right: to_string(left) + to_string(right),
    "==": _equals,
    "!=": lambda left, right: not _equals(left, right),
    "<": _ordering(operator.lt),
    ">": _ordering(operator.gt),
    "<=": _ordering(operator.le),
    ">=": _ordering(operator.ge),
}
