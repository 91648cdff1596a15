from hypothesis import given
from hypothesis import strategies as st

from nilometerd.web import rates
from nilometerd.web.rates import Allowance


@given(st.lists(st.floats(0, 0.7), max_size=80))
def test_no_more_is_admitted_than_the_burst_and_the_rate_allow(pauses_s):
    allowance, now_s, admitted = Allowance(2, 5), 0.0, 0
    for pause_s in pauses_s:
        now_s += pause_s
        admitted += allowance.admits("desk", now_s)
    assert min(len(pauses_s), 5) <= admitted <= 5 + 2 * now_s + 1e-9


def test_being_refused_does_not_lengthen_the_wait():
    allowance = Allowance(1, 1)
    assert [allowance.admits("desk", now_s) for now_s in (0, 0.25, 0.5, 1)] == [True, False, False, True]


def test_clients_are_apart_and_the_quietest_is_forgotten(monkeypatch):
    monkeypatch.setattr(rates, "MOST_CLIENTS", 2)
    allowance = Allowance(1, 1)
    assert [allowance.admits(client, 0) for client in "abacab"] == [True, True, False, True, False, True]
