"""Steps are written for one series, and run for many.

A step is a generator that yields a `Request` wherever it needs a model's forecast. `together` runs every step up to
its next request, and has each model answer all of its own at once.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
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


class Rehearsal:
    """Batches the steps of one series, which must be taken in turn, by guessing what each will ask first.

    A guess is used only for the very request that was guessed, so it changes no forecast.
    """

    def __init__(self, steps: Iterable[Steps[T]] = ()) -> None:
        requests = []
        for one in steps:
            with suppress(Exception):  # The real step will meet the same.
                requests.append(next(one))
        self._guessed = {
            one.case.window.end: (one, found) for one, found in zip(requests, answered(requests), strict=True)
        }

    def covers(self, origin: int) -> bool:
        return origin in self._guessed

    def answer(self, requests: Sequence[Request]) -> Answers:
        """The windows must be cut from one history, in which only the values may have changed."""
        guessed = self._guessed.get(requests[0].case.window.end) if len(requests) == 1 else None
        return (
            [guessed[1]]
            if guessed and _identity(guessed[0]) == _identity(requests[0])
            else answered(requests)
        )


def _identity(request: Request) -> tuple[object, ...]:
    window, settings, coefficients = request.case
    return id(request.model), request.leads, settings, id(coefficients), window.values.tobytes()
