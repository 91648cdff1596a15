"""How much of each series a forecast walks through, and the checkpoints that spare it most of a long walk.

A checkpoint holds a view's running summaries as they stood some weeks before a fit. It serves only while all that came
before it is unchanged, so the forecast is the same with it as without.
"""

import zlib
from typing import NamedTuple

import numpy as np

from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, View
from nilometer.window import Window, last_reading


class Walk(NamedTuple):
    start: int
    resumed: bool


def checkpoint(view: type[View], window: Window, frame: Frame) -> Frame:
    """What to add to the frame that was studied from this window."""
    if view.look_back is None:
        return {}
    stop = window.start + last_reading(window.values) - view.period.count(view.look_back)
    if stop <= window.start + view.warm_up:
        return {}
    mark = np.array([stop, _checksum(window, window.start, stop)], float)
    return {"checkpoint": mark} | view(
        Timeline([window.before(stop, stop - window.start)]), [frame]
    ).carry_over()


def walk(view: type[View], window: Window, frame: Frame, origin: int) -> Walk:
    """Where to begin, for forecasts from `origin` on."""
    newest = window.start + last_reading(window.values[: origin - window.start])
    if newest < window.start:
        raise TooFewReadingsError("there is no reading to start from")
    first = int(frame["start"][0])
    if view.look_back and "checkpoint" in frame:
        stop, checksum = map(int, frame["checkpoint"].tolist())
        reaches = window.start <= first and stop <= newest - view.period.count(view.look_back)
        if reaches and checksum == _checksum(window, first, stop):
            return Walk(stop, True)
    start = max(newest - view.period.count(view.memory), min(first, newest), window.start)
    return Walk(start + int(np.isnan(window.values[start - window.start :]).argmin()), False)


def _checksum(window: Window, first: int, stop: int) -> int:
    own, found = slice(first - window.start, stop - window.start), 0
    for part in (window.values[own], window.covariates[own], window.predictors[own], window.holidays):
        if part.size:
            found = zlib.crc32(np.ascontiguousarray(part).data, found)
    return found
