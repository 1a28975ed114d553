"""CostBoost's random numbers. They are hashes, so no order of rows or calls can change them."""

import struct
from collections.abc import Hashable, Sequence
from zlib import crc32

_MASK, _HALF_MASK = 2**64 - 1, 2**32 - 1
_STRIDE = 0xD1B54A32D192ED03


def scramble(x: int) -> int:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x + 0x9E3779B97F4A7C15) & _MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x ^ x >> 31


def uniform(seed: int, stream: int) -> float:
    """A number in [0, 1). Each stream of a seed gives another."""
    return (scramble(seed + stream * _STRIDE) >> 11) / 2**53


def row_hash(cells: Sequence[float | None], salt: int = 0) -> int:
    """Zeros add nothing, so that a sparse table need not visit them."""
    total = salt
    for j, cell in enumerate(cells, 1):
        if cell != 0:
            bits = 1 if cell is None else int.from_bytes(struct.pack(">d", cell))
            total += scramble(bits + j * _STRIDE)
    return scramble(total)


def group_hash(group: Hashable) -> int:
    return scramble(crc32(str(group).encode()))


def row_uniform(key: int, seed: int) -> float:
    """The number that decides whether a row is drawn for a tree."""
    x = (key ^ seed) * 0x9E3779B1 & _HALF_MASK
    x = (x ^ x >> 15) * 0x85EBCA6B & _HALF_MASK
    return ((x >> 9) + 0.5) / 2**23
