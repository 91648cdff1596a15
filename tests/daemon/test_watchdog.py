from types import SimpleNamespace

import pytest

from nilometerd import watchdog as watchdog_module
from nilometerd.watchdog import Watchdog


@pytest.mark.parametrize(("step_s", "silence_s"), [(0.25, 600), (60, 0)], ids=["waiting", "kept_away"])
def test_training_is_blamed_only_for_the_time_that_the_cycle_waited_for_it(monkeypatch, step_s, silence_s):
    clock = SimpleNamespace(now_s=1000.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(watchdog_module, "time", clock)
    watchdog = Watchdog()
    watchdog.beat()
    watchdog.training_moved()
    while clock.now_s < 1600:
        clock.now_s += step_s
        watchdog.beat()
    assert watchdog.silence_s == silence_s
