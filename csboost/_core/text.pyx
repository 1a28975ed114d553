"""Finds the distinct texts in Arrow's buffers. On short codes it is faster than Arrow's own."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

ctypedef fused offset_t:
    int32_t
    int64_t

cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15ULL

# Of a word that is read from memory, the first so many bytes.
cdef uint64_t[8] MASKS
for _size in range(8):
    MASKS[_size] = int(np.frombuffer(bytes([255] * _size + [0] * (8 - _size)), np.uint64)[0])
# Of such a word, 1 in the last byte.
cdef uint64_t LAST_BYTE = int(np.frombuffer(bytes([0] * 7 + [1]), np.uint64)[0])


cdef inline uint64_t word_at(const uint8_t* text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word


cdef inline uint64_t key_of(const uint8_t* text, int64_t size, int64_t room) noexcept nogil:
    """Under 8 bytes, the text itself and its size; else a hash. `room` bytes may be read."""
    cdef uint64_t key = 0
    cdef int64_t at = 0
    if size < 8:
        if room >= 8:
            key = word_at(text) & MASKS[size]
        elif size:
            memcpy(&key, text, size)
        return key | (<uint64_t>size * LAST_BYTE)
    key = size
    while at + 8 < size:
        key = (key ^ word_at(text + at)) * MULTIPLIER
        key ^= key >> 32
        at += 8
    # No short text has this last byte.
    return ((key ^ word_at(text + size - 8)) * MULTIPLIER >> 8) | (8 * LAST_BYTE)


cdef inline uint64_t slot_of(uint64_t key, int shift) noexcept nogil:
    return (key ^ (key >> 29)) * MULTIPLIER >> shift


cdef inline str decoded(const uint8_t* text, int64_t size):
    return PyUnicode_DecodeUTF8(<const char*>text, size, "backslashreplace")


def factorize_text(
    const offset_t[::1] offsets,
    const uint8_t[::1] data,
    const uint8_t[::1] validity,
    Py_ssize_t first_bit,
):
    """The distinct texts, and each row's position among them.

    A null and an empty text are both None. `validity` is empty if there is no null.
    """
    cdef Py_ssize_t n_rows = offsets.shape[0] - 1, n_found = 0, row = 0, bit, found, other
    cdef int64_t start, size, n_bytes = data.shape[0]
    cdef const uint8_t* text = &data[0]
    cdef bint has_nulls = validity.shape[0] > 0
    cdef int bits = 7
    cdef uint64_t key, slot, last
    cdef Py_ssize_t[::1] index = np.empty(n_rows, np.intp), firsts = np.empty(n_rows, np.intp)
    cdef uint64_t[::1] keys = np.empty(n_rows, np.uint64)
    cdef int32_t[::1] slots
    while row < n_rows:
        # A table that is at most a quarter full makes most searches end at their first slot.
        bits += 3 if bits < 16 else 1
        last = (1ULL << bits) - 1
        slots = np.full(last + 1, -1, np.int32)
        with nogil:
            for found in range(n_found):
                slot = slot_of(keys[found], 64 - bits)
                while slots[slot] >= 0:
                    slot = (slot + 1) & last
                slots[slot] = found
            while row < n_rows and <uint64_t>n_found <= last // 4:
                start = offsets[row]
                size = offsets[row + 1] - start
                if has_nulls:
                    bit = first_bit + row
                    size *= (validity[bit >> 3] >> (bit & 7)) & 1
                key = key_of(text + start, size, n_bytes - start)
                slot = slot_of(key, 64 - bits)
                while True:
                    found = slots[slot]
                    if found < 0:
                        found = n_found
                        slots[slot], keys[found], firsts[found] = found, key, row
                        n_found += 1
                        break
                    if keys[found] == key:
                        if size < 8:
                            break
                        other = firsts[found]
                        if (
                            offsets[other + 1] - offsets[other] == size
                            and memcmp(text + start, text + offsets[other], size) == 0
                        ):
                            break
                    slot = (slot + 1) & last
                index[row] = found
                row += 1
    distinct = []
    for found in range(n_found):
        start = offsets[firsts[found]]
        size = offsets[firsts[found] + 1] - start
        distinct.append(decoded(text + start, size) if keys[found] else None)
    return distinct, np.asarray(index)
