from types import SimpleNamespace

import pytest

from nilometerd.work import pulse as pulse_module
from nilometerd.work.pulse import Pulse


@pytest.mark.parametrize(("step_s", "silence_s"), [(0.25, 600), (60, 0)], ids=["waiting", "kept_away"])
def test_training_is_blamed_only_for_the_time_that_the_cycle_waited_for_it(monkeypatch, step_s, silence_s):
    clock = SimpleNamespace(now_s=1000.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(pulse_module, "time", clock)
    pulse = Pulse()
    pulse.beat()
    pulse.training_moved()
    while clock.now_s < 1600:
        clock.now_s += step_s
        pulse.beat()
    assert pulse.silence_s == silence_s
