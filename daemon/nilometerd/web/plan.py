"""The route that hands over the current plan."""

import io
from collections import Counter
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic_core import to_json

from nilometerd.reports import export
from nilometerd.reports.plan import side_by_side
from nilometerd.service import Service
from nilometerd.spreadsheet import Row, workbook, write_csv
from nilometerd.state import series as series_table
from nilometerd.state.database import snapshot
from nilometerd.views import lookup

MOST_ROWS = 200_000

_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def routes(service: Service) -> APIRouter:
    router, config = APIRouter(prefix="/api", tags=["Reading"]), service.config

    @router.get(
        "/plan", response_class=Response, responses={200: {"content": {t: {} for t in _TYPES.values()}}}
    )
    def show_plan(
        series: Annotated[
            list[str] | None, Query(description="Ids, names or patterns. Default: all.")
        ] = None,
        last: Annotated[date, Query(alias="to", description="The last day wanted.")] = date.max,
        wide: Annotated[bool, Query(description="A row a series, and a column a period.")] = False,
        form: Annotated[Literal["json", "csv", "xlsx"], Query(alias="format")] = "json",
    ) -> Response:
        """The newest forecast of each period from the one in progress on, as `nilometer export --latest` gives it."""
        wanted, now_s = (
            export.RowFilter(date.min, last, None, False, latest=True, ended=False),
            service.clock(),
        )
        horizons = {entry.name: entry.horizon for entry in config.entries}
        with snapshot(config.state_dir) as db:
            chosen = lookup.chosen(db, series) if series else []
            names = Counter(one.name for one in chosen) if series else series_table.sizes(db)
            if sum(horizons.get(name, 0) * count for name, count in names.items()) > MOST_ROWS:
                raise lookup.RefusedError(
                    f"The plan has over {MOST_ROWS:,} rows. Name fewer series, or use `nilometer export --latest`."
                )
            chosen = chosen or series_table.active(db)
            rows = [row for one in chosen for row in export.rows(db, config, one, wanted, now_s)]
        headings, rows = side_by_side(export.HEADINGS, rows) if wide else (export.HEADINGS, rows)
        saved = {} if form == "json" else {"Content-Disposition": f'attachment; filename="plan.{form}"'}
        return Response(_encoded(form, headings, rows), media_type=_TYPES[form], headers=saved)

    return router


def _encoded(form: str, headings: Row, rows: list[Row]) -> bytes:
    if form == "xlsx":
        return workbook(headings, rows)[0]
    if form == "csv":
        write_csv(text := io.StringIO(), headings, rows)
        return text.getvalue().encode("utf-8-sig")
    keys = [one.isoformat() if isinstance(one, date) else one for one in headings]
    return to_json([dict(zip(keys, row, strict=True)) for row in rows])
