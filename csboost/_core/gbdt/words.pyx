"""Splits text into words, and numbers its terms: each word, and each pair of adjacent words.

Text is put in Unicode's form NFKC and case-folded. A word is then a run of letters and marks, a
run of digits, or one of these alone: a symbol, "!", "?", or a character of a script that has no
spaces. Terms are told apart by a hash of 64 bits.
"""

from unicodedata import category, normalize

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from ..common cimport scramble

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void*)

cdef enum:
    CHARACTERS = 20000
    WORDS_AT_A_TIME = 64

MAX_CHARACTERS = CHARACTERS  # of a cell; the rest is not read

cdef enum:
    NOT_YET_KNOWN, SEPARATOR, LETTER, DIGIT, ALONE

# Thai and Lao, Myanmar, Khmer, kana, and Han.
UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF),
    (0x20000, 0x323AF),
)

cdef uint8_t[0x110000] kinds  # of each character, filled in as they are met

cdef struct Word:
    Py_ssize_t start, stop  # in bytes
    uint64_t hash

cdef struct Slot:
    uint64_t hash  # 0 if the slot is empty
    int32_t term


cdef uint8_t find_kind(uint32_t code) except 0:
    character = chr(code)
    group = category(character)[0]
    if group in "LM":
        is_unspaced = any([low <= code <= high for low, high in UNSPACED])
        kinds[code] = ALONE if is_unspaced else LETTER
    elif group == "N":
        kinds[code] = DIGIT
    else:
        kinds[code] = ALONE if group == "S" or character in "!?" else SEPARATOR
    return kinds[code]


cdef bytes folded(text):
    """As UTF-8, in which a lone surrogate becomes "?"."""
    if len(text) > CHARACTERS:
        text = text[:CHARACTERS]
    if text.isascii():
        return text.encode().lower()
    return normalize("NFKC", text).casefold().encode(errors="replace")


cdef inline uint32_t read_character(const uint8_t* text, Py_ssize_t* at) noexcept:
    cdef uint32_t code = text[at[0]]
    cdef int n_more
    at[0] += 1
    if code >= 0xC0:
        n_more = 1 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x3F >> n_more
        for _ in range(n_more):
            code = code << 6 | text[at[0]] & 0x3F
            at[0] += 1
    return code


cdef inline uint64_t with_character(uint64_t state, uint32_t code) noexcept:
    return ((state << 23 | state >> 41) ^ code) * 0x9E3779B97F4A7C15ULL


cdef inline int next_word(const uint8_t* text, Py_ssize_t size, Word* word) except -1:
    """Move on from the last word. Returns 0 if there is no other."""
    cdef Py_ssize_t at = word.stop, before
    cdef uint32_t code
    cdef uint8_t kind, word_kind = SEPARATOR
    cdef uint64_t state = 0
    while at < size and word_kind != ALONE:
        before = at
        code = read_character(text, &at)
        kind = kinds[code] if kinds[code] else find_kind(code)
        if word_kind == SEPARATOR:
            word.start, word_kind = before, kind
        elif kind != word_kind:
            at = before
            break
        if word_kind != SEPARATOR:
            state = with_character(state, code)
        if word_kind == LETTER:  # most of most texts; a `bytes` ends with a 0
            while c"a" <= text[at] <= c"z":
                state = with_character(state, text[at])
                at += 1
    word.stop, word.hash = at, scramble(state) | 1
    return word_kind != SEPARATOR


cdef inline uint64_t hash_of_pair(uint64_t first, uint64_t second) noexcept:
    return scramble(first * 0xD1B54A32D192ED03ULL + second) | 1


def split_words(text):
    cdef bytes data = folded(text)
    cdef Word word = Word(0, 0, 0)
    words = []
    while next_word(data, len(data), &word):
        words.append(data[word.start : word.stop].decode())
    return words


def hash_texts(texts):
    """The same for texts of the same words. 0 for None, and for a text with no word."""
    result = np.zeros(len(texts), np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef Py_ssize_t i, size
    cdef bytes data
    cdef Word word
    for i, text in enumerate(texts):
        if text is not None:
            data = folded(text)
            size, word.stop = len(data), 0
            while next_word(data, size, &word):
                hashes[i] = hash_of_pair(hashes[i], word.hash)
    return result


@cython.final
cdef class TermIndex:
    """Numbers terms in the order in which they come. A pair is written with a space."""

    cdef Slot* slots
    cdef uint64_t mask
    cdef Py_ssize_t size
    cdef list words  # the spelling of each term that is one word, and None for a pair
    cdef int32_t[:, ::1] pairs  # the numbers of each pair's words

    def __cinit__(self, terms=()):
        cdef Word word
        cdef bytes data
        cdef uint64_t key
        self.resize(max(3 * len(terms), 512))
        self.words, self.pairs = [], np.empty((512, 2), np.int32)
        for term in terms:
            data = term.encode(errors="replace")
            word.stop, key = 0, 1
            if next_word(data, len(data), &word):
                key = word.hash
            if next_word(data, len(data), &word):
                key = hash_of_pair(key, word.hash)
            self.find(key)[0] = Slot(key, <int32_t>self.size)
            self.size += 1

    def __dealloc__(self):
        free(self.slots)

    def __len__(self):
        return self.size

    def match(self, texts):
        """The distinct known terms of each text, as (starts, terms), and whether it has a word."""
        return self.read(texts, False)

    def add(self, texts):
        """As `match`, but new terms become known. Only for an index that began empty."""
        if len(self.words) != self.size:
            raise ValueError("This index was made from a list of terms.")
        return self.read(texts, True)

    def spell(self, const Py_ssize_t[::1] terms):
        """Of some that `add` has met."""
        spelt = []
        for term in terms:
            word = self.words[term]
            if word is None:
                word = self.words[self.pairs[term, 0]] + b" " + self.words[self.pairs[term, 1]]
            spelt.append(word.decode())
        return spelt

    cdef tuple read(self, texts, bint adds):
        starts_array, has_word = np.zeros(len(texts) + 1, np.int64), np.zeros(len(texts), bool)
        cdef int64_t[::1] starts = starts_array
        cdef uint8_t[::1] is_filled = has_word.view(np.uint8)
        cdef int32_t[::1] terms = np.empty(256, np.int32)
        # The last text that had each term, counted from 1. The first place is for unknown terms.
        cdef int32_t[::1] last_text = np.zeros(self.size + 1, np.int32)
        cdef Py_ssize_t i, k, size, n_words, n = 0
        cdef int32_t term, last_word = -1
        cdef int32_t[2] found
        cdef bytes data
        cdef Word word
        cdef Word[WORDS_AT_A_TIME] words
        cdef uint64_t[WORDS_AT_A_TIME] pairs
        for i, text in enumerate(texts):
            data = b"" if text is None else folded(text)
            size, word = len(data), Word(0, 0, 0)
            # A text has fewer than two terms for each of its bytes.
            if n + 2 * size >= terms.shape[0]:
                terms = grown(terms, n + 2 * size)
            if adds and self.size + 2 * size >= last_text.shape[0]:
                last_text = grown(last_text, self.size + 2 * size)
            last_text[0], n_words = <int32_t>(i + 1), WORDS_AT_A_TIME
            while n_words == WORDS_AT_A_TIME:
                n_words = self.next_words(data, size, &word, words, pairs)
                is_filled[i] |= n_words > 0
                for k in range(n_words):
                    found[0], found[1] = self.term_of(words[k].hash), -1
                    if adds and found[0] < 0:
                        spelling = data[words[k].start : words[k].stop]
                        found[0] = self.insert(words[k].hash, spelling, 0, 0)
                    if pairs[k]:
                        found[1] = self.term_of(pairs[k])
                        if adds and found[1] < 0:
                            found[1] = self.insert(pairs[k], None, last_word, found[0])
                    last_word = found[0]
                    for term in found:
                        terms[n] = term
                        n += last_text[term + 1] != i + 1
                        last_text[term + 1] = <int32_t>(i + 1)
            starts[i + 1] = n
        return starts_array, np.asarray(terms)[:n], has_word

    cdef Py_ssize_t next_words(
        self, const uint8_t* text, Py_ssize_t size, Word* word, Word* words, uint64_t* pairs
    ) except -1:
        """A few, and each one's pair with the last, or 0. Their slots are fetched meanwhile."""
        cdef Py_ssize_t n = 0
        cdef uint64_t last_hash = word.hash
        while n < WORDS_AT_A_TIME and next_word(text, size, word):
            words[n], pairs[n] = word[0], hash_of_pair(last_hash, word.hash) if last_hash else 0
            cs_prefetch(self.slots + (word.hash >> 1 & self.mask))
            cs_prefetch(self.slots + (pairs[n] >> 1 & self.mask))
            last_hash = word.hash
            n += 1
        return n

    cdef inline Slot* find(self, uint64_t key) noexcept:
        cdef uint64_t place = key >> 1 & self.mask
        while self.slots[place].hash != 0 and self.slots[place].hash != key:
            place = (place + 1) & self.mask
        return self.slots + place

    cdef inline int32_t term_of(self, uint64_t key) noexcept:
        cdef const Slot* slot = self.find(key)
        return slot.term if slot.hash else -1

    cdef int32_t insert(self, uint64_t key, word, int32_t first, int32_t second) except -1:
        if 2 * <uint64_t>self.size > self.mask:
            self.resize(4 * self.size)
        if self.size == self.pairs.shape[0]:
            self.pairs = np.concatenate([self.pairs, self.pairs])
        self.find(key)[0] = Slot(key, <int32_t>self.size)
        self.pairs[self.size, 0], self.pairs[self.size, 1] = first, second
        self.words.append(word)
        self.size += 1
        return <int32_t>(self.size - 1)

    cdef int resize(self, least) except -1:
        cdef Py_ssize_t place, n_slots = 1 << (least - 1).bit_length()
        cdef Py_ssize_t n_old = self.mask + 1 if self.slots else 0
        cdef Slot* old = self.slots
        cdef Slot* slots = <Slot*>calloc(n_slots, sizeof(Slot))
        if not slots:
            raise MemoryError()
        self.slots, self.mask = slots, n_slots - 1
        for place in range(n_old):
            if old[place].hash:
                self.find(old[place].hash)[0] = old[place]
        free(old)
        return 0


cdef grown(const int32_t[::1] values, Py_ssize_t least):
    larger = np.zeros(2 * least, np.int32)
    larger[: values.shape[0]] = values
    return larger
