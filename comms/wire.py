"""The primitives of the wire format."""

from collections.abc import Set
from itertools import accumulate, pairwise


class RejectedError(Exception):
    """Something heard is dropped. The text is the name of the counter that it adds to."""


def varint(number: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that more follow."""
    if number < 0x80:
        return number.to_bytes()
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def id_list(ids: Set[int]) -> bytes:
    """A count, then each id as its distance from the one before."""
    steps = (after - before for before, after in pairwise([0, *sorted(ids)]))
    return varint(len(ids)) + b"".join(map(varint, steps))


class Reader:
    __slots__ = ("_at", "_data")

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    @property
    def done(self) -> bool:
        return self._at >= len(self._data)

    def take(self, count: int) -> bytes:
        start, self._at = self._at, self._at + count
        if self._at > len(self._data):
            raise RejectedError("malformed")
        return self._data[start : self._at]

    def fixed(self, count: int) -> int:
        """A big-endian integer of `count` bytes."""
        return int.from_bytes(self.take(count))

    def id_list(self) -> frozenset[int]:
        return frozenset(accumulate(self.varint() for _ in range(self.varint())))

    def varint(self) -> int:
        number = 0
        for shift, byte in zip(range(0, 49, 7), self._data[self._at : self._at + 7], strict=False):
            self._at += 1
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise RejectedError("malformed")
