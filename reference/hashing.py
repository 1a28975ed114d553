"""CostBoost's random numbers. They are hashes, so no order of rows or calls can change them."""

import struct
from collections.abc import Sequence

_MASK, _HALF_MASK = 2**64 - 1, 2**32 - 1
_STRIDE = 0xD1B54A32D192ED03


def scramble(x: int) -> int:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x + 0x9E3779B97F4A7C15) & _MASK
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ x >> shift) * factor & _MASK
    return x ^ x >> 31


def uniform(seed: int, stream: int) -> float:
    return (scramble(seed + stream * _STRIDE) >> 11) / 2**53


def row_hash(bins: Sequence[int | None]) -> int:
    bits = [1 if b is None else struct.unpack("Q", struct.pack("d", b))[0] for b in bins]
    return scramble(sum(scramble(own + j * _STRIDE) for j, own in enumerate(bits, 1) if own))


def row_uniform(key: int, seed: int) -> float:
    """The number that decides whether a row is drawn for a tree."""
    x = (key ^ seed) * 0x9E3779B1 & _HALF_MASK
    x = (x ^ x >> 15) * 0x85EBCA6B & _HALF_MASK
    return ((x >> 9) + 0.5) / 2**23
