from dataclasses import dataclass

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
