from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from nilometerd.state.packing import DamagedError, Packer


@dataclass
class Box:
    words: str
    numbers: np.ndarray


PACKER = Packer(Box)
PACKED = PACKER.pack(Box("north", np.arange(5.0)))


@given(st.text(), arrays(st.sampled_from(["f8", "f4", "i8", "u1"]), array_shapes(min_side=0)))
def test_what_is_packed_comes_back_to_the_bit(words, numbers):
    _, box = PACKER.unpack(PACKER.pack([np.zeros(3, "u1"), Box(words, numbers.T)]))
    assert (box.words, box.numbers.dtype, box.numbers.shape) == (words, numbers.dtype, numbers.T.shape)
    assert box.numbers.tobytes() == numbers.T.tobytes()
    assert box.numbers.flags.writeable


def test_any_flipped_bit_or_lost_end_is_noticed():
    for place in range(len(PACKED)):
        flipped = (
            PACKED[:place] + bytes([PACKED[place] ^ 1 << bit]) + PACKED[place + 1 :] for bit in range(8)
        )
        for damaged in (PACKED[:place], *flipped):
            with pytest.raises(DamagedError):
                PACKER.unpack(damaged)


def test_a_kind_that_this_release_lacks_counts_as_damage():
    with pytest.raises(DamagedError):
        Packer().unpack(PACKED)


@dataclass
class Roll:
    start: int
    rows: np.ndarray


def test_a_window_that_rolls_on_leaves_most_bytes_where_they_were():
    packer, rows = (
        Packer(Roll, rolling={Roll: lambda roll: roll.start}),
        np.random.default_rng(0).random((9000, 3)),
    )
    rolls = [Roll(start, rows[start : start + 8000]) for start in range(200)]
    packed = [packer.pack(roll) for roll in rolls]
    assert all(
        packer.unpack(one).rows.tobytes() == r.rows.tobytes() for one, r in zip(packed, rolls, strict=True)
    )
    octets = [np.frombuffer(one, np.uint8) for one in packed]
    kept = [len(old) == len(new) and np.count_nonzero(old != new) < 200 for old, new in pairwise(octets)]
    assert np.mean(kept) > 0.9


def test_an_array_of_objects_is_refused():
    with pytest.raises(KeyError):
        PACKER.pack(np.array([object()]))
