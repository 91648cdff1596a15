"""The two wavelet transforms that use nothing from later periods (Quilty and Adamowski 2018)."""

import numpy as np
import pywt

from nilometer.arrays import FloatArray
from nilometer.dynamics.series import embed

NAMES: list[str] = [name for family in ("haar", "db", "sym", "coif") for name in pywt.wavelist(family)]


def warm_up(wavelet: str, levels: int) -> int:
    """How many first outputs would need readings from before the start."""
    return int((2**levels - 1) * (pywt.Wavelet(wavelet).rec_len - 1))


def _smooths(values: FloatArray, wavelet: str, levels: int) -> tuple[FloatArray, FloatArray]:
    """The smooths of levels 0 to `levels`, and the MODWT's details of levels 1 on."""
    scaling = np.array(pywt.Wavelet(wavelet).rec_lo) / np.sqrt(2)
    taps = np.arange(len(scaling))
    smooths, details = [values], []
    for level in range(levels):
        recent = embed(smooths[-1], taps * 2**level)
        smooths.append(recent @ scaling)
        details.append(recent @ (scaling[::-1] * (-1.0) ** taps))
    return np.array(smooths), np.array(details)


def modwt(values: FloatArray, wavelet: str, levels: int) -> FloatArray:
    """(levels + 1, n): the details from fastest to slowest, then the smooth. NaN until each has warmed up."""
    smooths, details = _smooths(values, wavelet, levels)
    return np.vstack([details, smooths[-1]])


def a_trous(values: FloatArray, wavelet: str, levels: int) -> FloatArray:
    """Laid out like `modwt`, but the components add up to the series."""
    smooths, _ = _smooths(values, wavelet, levels)
    return np.vstack([-np.diff(smooths, axis=0), smooths[-1]])
