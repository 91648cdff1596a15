"""The steps of one series must be taken in turn. To batch them, a rehearsal guesses what each will ask first."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from nilometer.engine.batching import Answers, Request, answered
from nilometer.engine.observation import Observation, observed
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.engine.step import stepping
from nilometer.window import Window


class Rehearsal:
    """Of the steps at some origins, each with the history known then, as if the state stayed as it is.

    A guess is used only for the very request that was guessed, so it changes no forecast.
    """

    def __init__(self, spec: Spec, state: EngineState, known: Mapping[int, Window]) -> None:
        self.known, self.observations, requests = known, dict[int, Observation](), dict[int, Request]()
        for origin, history in known.items():
            with suppress(Exception):  # The real step will meet the same.
                self.observations[origin] = observed(spec, state.watch, history, origin)
                requests[origin] = next(stepping(spec, state, self.observations[origin]))
        answers = zip(requests.values(), answered([*requests.values()]), strict=True)
        self._guessed = dict(zip(requests, answers, strict=True))

    def answer(self, requests: Sequence[Request]) -> Answers:
        guessed = self._guessed.get(requests[0].case.window.end) if len(requests) == 1 else None
        return (
            [guessed[1]]
            if guessed and _identity(guessed[0]) == _identity(requests[0])
            else answered(requests)
        )


def _identity(request: Request) -> tuple[object, ...]:
    """At one origin, only the values of a window can have changed."""
    window, settings, coefficients = request.case
    return id(request.model), request.leads, settings, id(coefficients), window.values.tobytes()
