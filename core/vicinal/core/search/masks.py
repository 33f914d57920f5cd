"""Which rows a search may return: those that are not deleted, and that pass its filter."""

import sys
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import inner, kernel, lowest_bit, shared
from vicinal.core.search.layout import Members
from vicinal.values.table import Array

EVERY_ROW = np.empty(0, np.int64)
"""In place of a mask's words, where there is no mask."""


class Mask(NamedTuple):
    """A bit for each position, 64 to a word, of which `eligible` are set."""

    words: Array
    eligible: int

    @classmethod
    def of(cls, flags: Array) -> "Mask":
        words = np.zeros(-(-len(flags) // 64), np.int64)
        words.view(np.uint8)[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
        return cls.of_words(words)

    @classmethod
    def of_words(cls, words: Array) -> "Mask":
        return cls(words, int(np.bitwise_count(words.view(np.uint64)).sum()))

    @classmethod
    def full(cls, rows: int) -> "Mask":
        words = np.full(-(-rows // 64), -1)
        words.view(np.uint64)[-1] >>= np.uint64(-rows % 64)
        return cls(words, rows)

    def holds(self, positions: Array) -> Array:
        return np.asarray(self.words[positions >> 6] >> (positions & 63) & 1, bool)

    def positions(self, most: int = sys.maxsize) -> Array:
        _list_bits(self.words, positions := np.empty(min(self.eligible, most), np.int64))
        return positions

    def without(self, positions: Array) -> "Mask":
        """The positions must be distinct and eligible."""
        words = self.words.copy()
        np.bitwise_xor.at(words, positions >> 6, 1 << (positions & 63))
        return Mask(words, self.eligible - len(positions))

    def lacking_from(self, other: "Mask") -> Array:
        """The positions that are eligible here, and not in the other."""
        return Mask.of_words(self.words & ~other.words).positions()


@kernel
def _list_bits(words: Array, positions: Array) -> None:
    count = 0
    for place in range(len(words)):
        word = words[place]
        while word and count < len(positions):
            positions[count] = 64 * place + lowest_bit(word)
            word, count = word & (word - 1), count + 1


@inner
def is_eligible(words: Array, position: int) -> bool:
    return bool(words[np.uint64(position >> 6)] >> (position & 63) & 1)


@shared
def eligible_slots(words: Array, members: Members, first: int, count: int) -> int:
    """A bit for each slot of a tile, set if any of its rows is eligible."""
    if not len(words):
        return -1 if count == 64 else (1 << count) - 1
    positions, starts = members.positions, members.starts
    if not len(positions):  # Slots are in stored order, in one cell, so a tile is a word.
        return int(words[first >> 6])
    bits = 0
    if not len(starts):
        for lane, position in enumerate(positions[first : first + count]):
            bits |= int(is_eligible(words, position)) << lane
        return bits
    for lane in range(count):
        for member in range(starts[first + lane], starts[first + lane + 1]):
            if is_eligible(words, positions[member]):
                bits |= 1 << lane
                break
    return bits
