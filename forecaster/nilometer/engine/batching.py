"""Steps are written for one series, and run for many.

A step is a generator that yields a `Request` wherever it needs a model's forecast. `together` runs every step up to
its next request, and has each model answer all of its own at once.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

from nilometer.models.contract import Case, Model
from nilometer.predictions import Prediction

T = TypeVar("T")


class Request(NamedTuple):
    model: Model
    leads: int
    case: Case


Steps = Generator[Request, Prediction, T]
"""A model's failure is raised where the request was made."""
Answers = Sequence[Prediction | Exception]


def answered(requests: Sequence[Request]) -> Answers:
    places = defaultdict[tuple[int, int], list[int]](list)
    for at, request in enumerate(requests):
        places[id(request.model), request.leads].append(at)
    found: dict[int, Prediction | Exception] = {}
    for alike in places.values():
        model, leads, _ = requests[alike[0]]
        found.update(zip(alike, _isolated(model, [requests[at].case for at in alike], leads), strict=True))
    return [found[at] for at in range(len(requests))]


def _isolated(model: Model, cases: Sequence[Case], leads: int) -> Answers:
    """A batch that fails is halved until each failure stands alone."""
    try:
        return model.predict_all(cases, leads)
    except Exception as error:
        if len(cases) == 1:
            return [error]
    half = len(cases) // 2
    return [*_isolated(model, cases[:half], leads), *_isolated(model, cases[half:], leads)]


def together(
    steps: Sequence[Steps[T]], answer: Callable[[Sequence[Request]], Answers] = answered
) -> list[T | Exception]:
    """What each returns, or raises. None affects another."""
    results: dict[int, T | Exception] = {}
    answers: dict[int, Prediction | Exception | None] = dict.fromkeys(range(len(steps)))
    while answers:
        requests: dict[int, Request] = {}
        for at, given in answers.items():
            try:
                requests[at] = _resumed(steps[at], given)
            except StopIteration as stop:
                results[at] = stop.value
            except Exception as error:
                results[at] = error
        answers = dict(zip(requests, answer(list(requests.values())), strict=True))
    return [results[at] for at in range(len(steps))]


def alone(steps: Steps[T], answer: Callable[[Sequence[Request]], Answers] = answered) -> T:
    """A batch of one, whose failure is raised."""
    (result,) = together([steps], answer)
    if isinstance(result, Exception):
        raise result
    return result


def _resumed(steps: Steps[T], answer: Prediction | Exception | None) -> Request:
    if answer is None:
        return next(steps)
    return steps.throw(answer) if isinstance(answer, Exception) else steps.send(answer)
