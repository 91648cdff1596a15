"""Linear coefficients that were fitted across series, so that a new meter starts from what others have shown.

`tools/fit_prior.py` writes them, and prior.json credits the data. A series' own fit learns what it does otherwise.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import get_args

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.inputs import Input, Part
from nilometer.models.auto.smoothing import products, side_by_side

PARTS = get_args(Part)


def expected_effects(view: str, inputs: Sequence[Input], bands: IntArray) -> FloatArray:
    """(`PARTS`, rows): what the inputs are expected to add in each row's band of leads, in typical errors."""
    linear = [each for each in inputs if each.slope]
    weights = _by_part(view, tuple((each.name, each.part) for each in linear))
    return products(side_by_side([each.values for each in linear]), bands, weights).T


@cache
def _by_part(view: str, terms: tuple[tuple[str, Part], ...]) -> FloatArray:
    """(bands, parts, columns of the inputs)."""
    stored = json.loads(_TEXT)[view]
    blocks = [np.array(stored[name])[:, :, None] * (np.array(PARTS) == part) for name, part in terms]
    return np.ascontiguousarray(np.concatenate(blocks).transpose(1, 2, 0))


_TEXT = files(__package__).joinpath("prior.json").read_text("utf-8")
