"""The orders in which Java 8's maps give up their keys, which show in Oozie's output."""

from collections.abc import Iterable


def _hash_code(text: str) -> int:
    code = 0
    units = text.encode("utf-16-be", "surrogatepass")
    for high, low in zip(units[::2], units[1::2], strict=True):
        code = (31 * code + (high << 8 | low)) & 0xFFFFFFFF
    return code


def hashtable_order(keys: Iterable[str]) -> list[str]:
    """Orders keys as Java's `Properties` lists them, if they were put in the order given."""
    capacity = 11
    entries: list[str] = []

    def listed() -> list[str]:
        # Buckets are walked from the last, and the newest key of a bucket comes first.
        return sorted(entries, key=lambda key: (_hash_code(key) & 0x7FFFFFFF) % capacity)[::-1]

    for key in keys:
        if len(entries) >= int(capacity * 0.75):
            entries = listed()
            capacity = 2 * capacity + 1
        entries.append(key)
    return listed()


def hash_map_order(keys: Iterable[str]) -> list[str]:
    """Orders keys as Java's `HashMap` lists them, if they were put in the order given."""
    codes = {key: _hash_code(key) for key in keys}
    capacity = 16
    while len(codes) > capacity * 0.75:
        capacity *= 2
    return sorted(codes, key=lambda key: (codes[key] ^ codes[key] >> 16) % capacity)
