"""Health checks and Prometheus metrics. No label names a series, so their number does not grow with the fleet."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from nilometerd.service import Service
from nilometerd.state import health, requests, series
from nilometerd.state.database import Database, snapshot
from nilometerd.state.folder import StateError
from nilometerd.statuses import SEVERITY

_DEEDS = ("issued", "reissued", "retuned", "refitted", "delivered")


def routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Monitoring"], default_response_class=PlainTextResponse)
    registry = CollectorRegistry()
    registry.register(_Metrics(service))
    ProcessCollector(registry=registry)

    # The checks need no thread and no state, so they answer however busy those are.
    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz", responses={503: {"description": "Work has stalled."}})
    async def check_health() -> Response:
        """Whether work is moving. An InfluxDB that is down does not count against it."""
        return PlainTextResponse("ok\n") if service.healthy else PlainTextResponse("stalled\n", 503)

    @router.head("/readyz", include_in_schema=False)
    @router.get("/readyz", responses={503: {"description": "Not ready."}})
    async def check_readiness() -> Response:
        """Whether the state is usable and the sources have been tried."""
        return PlainTextResponse("ready\n") if service.ready else PlainTextResponse("not ready\n", 503)

    @router.get("/metrics")
    def show_metrics() -> Response:
        """Prometheus' text format."""
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return router


class _Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        service = self._service
        yield _gauge("healthy", "1 while work is moving.", service.healthy)
        yield _gauge("ready", "1 while cycles can run.", service.ready)
        # With the state unusable, the two above are all there is to say, and they matter most.
        with suppress(sqlite3.Error, StateError), snapshot(service.config.state_dir) as db:
            yield from _from_state(db)


def _from_state(db: Database) -> Iterator[Metric]:
    last = health.load(db)
    counts = Counter(series.counts(db))
    by_status = GaugeMetricFamily("nilometer_series", "Series with each status.", labels=["status"])
    for status in SEVERITY:
        by_status.add_metric([status], counts[status])
    yield by_status
    work = CounterMetricFamily(
        "nilometer_work", "Forecasts, fits and points since the start.", labels=["kind"]
    )
    for deed in _DEEDS:
        work.add_metric([deed], last.totals.get(deed, 0))
    yield work
    yield CounterMetricFamily("nilometer_cycles", "Cycles since the start.", last.cycles)
    yield _gauge("last_cycle_timestamp_seconds", "When the last cycle ended.", last.cycle_s)
    yield _gauge("last_cycle_duration_seconds", "How long it took.", last.duration_s)
    yield _gauge("training_series", "Series being trained or waiting to be.", last.training)
    yield _gauge("open_requests", "Operators' requests not yet finished.", len(requests.open_numbers(db)))
    yield _gauge("undelivered_parcels", "Output that waits for InfluxDB.", last.undelivered)
    yield _gauge("refused_parcels", "Output that InfluxDB will not accept.", last.refused)
    yield _gauge("output_failing", "1 while InfluxDB cannot be written to.", last.output_failure is not None)
    yield _gauge(
        "output_at_risk", "1 while the output is near a limit of InfluxDB's.", bool(last.output_warning)
    )
    yield _gauge("notify_failing", "1 while a channel of `notify` fails.", last.notify_failure is not None)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"nilometer_{name}", meaning, value)
