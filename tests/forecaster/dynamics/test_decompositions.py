import numpy as np
import pytest
import pywt
from PyEMD import EMD
from scipy.interpolate import CubicSpline

from nilometer.dynamics.emd import SIFTS, emd
from nilometer.dynamics.wavelets import a_trous, modwt, warm_up
from tests.support.systems import FLOWS, noise


@pytest.mark.parametrize("transform", [modwt, a_trous])
def test_haar_on_the_papers_flows(transform):
    parts = transform(FLOWS, "haar", 2)
    assert parts[:, 3] == pytest.approx([74, 154.25, 331.75])
    assert parts[:, 19] == pytest.approx([49.5, 63.25, 198.25])


@pytest.mark.parametrize("name", ["haar", "db2", "db4"])
def test_modwt_agrees_with_pywavelets_once_warm(name):
    values, wavelet, cold = noise(256), pywt.Wavelet(name), warm_up(name, 3)
    bank = pywt.Wavelet(filter_bank=[wavelet.rec_lo, wavelet.rec_hi, wavelet.dec_lo, wavelet.dec_hi])
    theirs = [
        np.roll(part / 2 ** (level / 2), wavelet.rec_len // 2 * (2**level - 1))
        for part, level in zip(pywt.swt(values, bank, 3, trim_approx=True)[::-1], [1, 2, 3, 3], strict=True)
    ]
    ours = modwt(values, name, 3)
    np.testing.assert_allclose(ours[:, cold:], np.array(theirs)[:, cold:], atol=1e-12)
    assert np.isnan(ours[-1, :cold]).all()
    np.testing.assert_allclose(a_trous(values, name, 3).sum(axis=0)[cold:], values[cold:], atol=1e-12)


def naive_emd(signal, modes):
    def upper(values):
        peaks = [t for t in range(1, len(values) - 1) if values[t - 1] < values[t] >= values[t + 1]]
        if len(peaks) < 2:
            return np.full(len(values), np.nan)
        heights = [max(values[0], values[peaks[0]]), *values[peaks], max(values[-1], values[peaks[-1]])]
        return CubicSpline([0, *peaks, len(values) - 1], heights, bc_type="natural")(range(len(values)))

    found = []
    for _ in range(modes):
        mode = residue = signal - sum(found)
        for _ in range(SIFTS):
            if np.isnan(middle := (upper(mode) - upper(-mode)) / 2).any():
                break
            mode = mode - middle
        found.append(mode * (mode is not residue))
    return [*found, signal - sum(found)]


def test_emd_matches_its_twin():
    stretches = np.array([noise(64, 0), noise(64, 1).cumsum(), np.arange(64.0), np.ones(64)])
    np.testing.assert_allclose(emd(stretches, 5), [naive_emd(row, 5) for row in stretches], atol=1e-9)


def test_emd_separates_two_tones_as_pyemd_does():
    t = np.arange(600.0)
    fast, slow = np.sin(t / 1.9), 2 * np.sin(t / 13)
    ours, theirs = emd((fast + slow + t / 200)[None], 2)[0], EMD()(fast + slow + t / 200)
    for mode, tone in enumerate([fast, slow]):
        np.testing.assert_allclose(ours[mode, 150:-150], tone[150:-150], atol=0.1)
        np.testing.assert_allclose(ours[mode, 150:-150], theirs[mode, 150:-150], atol=0.1)
