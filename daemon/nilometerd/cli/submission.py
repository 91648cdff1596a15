"""Seeing an operator's request through: by the daemon if one runs, or else here and now."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from nilometer.formatting import counted
from nilometerd import kernel_cache
from nilometerd.cli import outcome
from nilometerd.cli.access import explained
from nilometerd.cli.progress import progress_bar
from nilometerd.cli.text import say
from nilometerd.config import Config, verify
from nilometerd.logs import start_logging
from nilometerd.views import requests as request_views
from nilometerd.views.shapes import Request
from nilometerd.web.client import Client, NoAnswerError, reach

POLL_S = 0.25
DELIVERY_PATIENCE_S = 10.0
INTERRUPTED = 130


class Submission(NamedTuple):
    label: str
    action: Callable[..., Request]
    """One of `actions`. A running daemon has a route of the same name."""
    arguments: dict[str, object]
    if_left: str = ""
    """What to tell someone who stops waiting."""


def carry_out(config: Config, submission: Submission, *, wait: bool = True) -> None:
    """Print the outcome, and raise if any of the work failed."""
    folder = config.state_dir
    with explained(folder):
        if (client := reach(folder)) is None:
            _alone(config, submission)
            return
        before = outcome.forecasts(folder) if wait else {}
        request = client.post(submission.action.__name__, **submission.arguments)
        if not wait:
            series = counted(sum(request["counts"].values()), "series")
            say(f"Request {request['id']}, for {series}, is {request['state']}. Add --wait to follow it.")
            return
        with _leavable(request, submission):
            _follow(client, request, submission.label)
        outcome.report(folder, request["id"], before)


def _follow(client: Client, request: Request, label: str) -> None:
    def latest() -> Request:
        time.sleep(POLL_S)
        found: Request = client.get(f"requests/{request['id']}", limit=0)
        return found

    with progress_bar(label) as show:
        while request["state"] in request_views.OPEN:
            request = latest()
            show(request["progress"])
    deadline = time.monotonic() + DELIVERY_PATIENCE_S
    while (waiting := request["undelivered"]) and time.monotonic() < deadline:
        request = latest()
        if request["undelivered"] < waiting:
            deadline = time.monotonic() + DELIVERY_PATIENCE_S


def _alone(config: Config, submission: Submission) -> None:
    verify(config)
    kernel_cache.prepare()
    from nilometerd.cycle.standalone import standalone_worker

    say("No daemon is running, so this command does the work itself.", aside=True)
    start_logging()
    with standalone_worker(config, resume=True) as worker:
        before = outcome.forecasts(config.state_dir)
        request = submission.action(worker.db, worker.health.cycle_s, **submission.arguments)
        with _leavable(request, submission), progress_bar(submission.label) as show:
            shown_s = 0.0

            def show_progress() -> bool:
                nonlocal shown_s
                if time.monotonic() - shown_s > POLL_S:
                    show(request_views.request(worker.db, request["id"], 0)["progress"])
                    shown_s = time.monotonic()
                return False

            worker.cycle(interrupted=show_progress)
        outcome.report(config.state_dir, request["id"], before)


@contextmanager
def _leavable(request: Request, submission: Submission) -> Iterator[None]:
    stays = f"Request {request['id']} stays in the queue."
    try:
        yield
    except KeyboardInterrupt:
        say(aside=True)
        say(f"{stays} {submission.if_left}".rstrip(), aside=True)
        sys.exit(INTERRUPTED)
    except NoAnswerError as error:
        raise NoAnswerError(f"{error} {stays}") from None
