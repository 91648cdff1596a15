"""What can go wrong with InfluxDB, sorted by what the caller should do next."""

import re

from nilometer.errors import NilometerError

RAISE_SERIES_LIMITS = (
    "Set max-series-per-database = 0 and max-values-per-tag = 0 under [data] in InfluxDB's config, "
    "and restart it."
)


class InfluxError(NilometerError):
    """A failed request. Its class says what is worth trying next."""

    remedy = "See InfluxDB's own log."

    def __init__(self, cause: str, remedy: str | None = None, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy or self.remedy
        self.retry_after = retry_after  # Seconds, where the server named a time.

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"


class UnreachableError(InfluxError):
    """No connection, no answer in time, or an answer from something that is not InfluxDB."""

    remedy = "Check that InfluxDB is running and that influxdb.url names it."


class TryLaterError(InfluxError):
    """The server is overloaded or failing, or its reply broke off."""

    remedy = "This usually passes; if it does not, see InfluxDB's own log."


class NotPermittedError(InfluxError):
    remedy = "Check the token, or the username and password, and its read and write rights on the database."


class NoSuchDatabaseError(InfluxError):
    remedy = (
        "Correct the name in the config, or create it (on InfluxDB 2 before 2.4 and on Cloud, "
        "map the bucket with `influx v1 dbrp create`)."
    )


class RejectedLinesError(InfluxError):
    """Some lines can never be stored. The others may or may not have been; sending them again is harmless."""

    remedy = (
        "Check that the database keeps data long enough and has room for more series, "
        "and that nothing else writes the same fields with another type."
    )


class SeriesLimitError(RejectedLinesError):
    """The lines of new series were dropped, and the others stored."""

    remedy = RAISE_SERIES_LIMITS


class TooLargeError(InfluxError):
    """The same lines may pass in smaller batches."""

    remedy = "Raise max-body-size in InfluxDB, or the limit of a proxy in front of it."


class FileLimitError(InfluxError):
    """InfluxDB 3 Core would have to open too many files. A shorter time range may pass."""

    remedy = "Start InfluxDB 3 with a higher --query-file-limit."


class QueryError(InfluxError):
    remedy = "Check that the field holds numbers, and InfluxDB's max-select limits."


_MISSING = re.compile(
    r"(database|retention policy|bucket)\b.{0,200}\bnot found|no dbrp|(not|unable to) find (database|dbrp)"
)
_DENIED = re.compile(r"not authorized|error authorizing|authorization failed|insufficient permissions")
_BAD_LINES = re.compile(r"unable to parse|parsing failed|line protocol|type conflict|invalid column type")
_UNWANTED_LINES = re.compile(r"partial write|retention|write was empty|writing requires points")
_SERIES_LIMIT = re.compile(r"max-(series-per-database|values-per-tag) limit exceeded")
_PASSING = re.compile(r"timeout|interrupted|max-concurrent-queries|engine is closed|shutdown")


def classify(status: int, said: str, *, writing: bool) -> type[InfluxError]:
    """The kind of failure behind an HTTP status and the server's words, which vary between versions.

    Lines count as unacceptable only where InfluxDB itself says so, since the caller then gives them up:
    a proxy, or a TLS port spoken to in plain text, answers 400 as well.
    """
    said = said.lower()
    if status in (401, 403):
        return NotPermittedError
    if status == 413:
        return TooLargeError
    if writing and _SERIES_LIMIT.search(said):
        return SeriesLimitError
    # InfluxDB 3 before 3.10 answers a malformed line with 500.
    if writing and status in (400, 422, 500) and _BAD_LINES.search(said):
        return RejectedLinesError
    if "file limit" in said:
        return FileLimitError
    if _MISSING.search(said):
        return NoSuchDatabaseError
    if writing and (status == 422 or (status == 400 and _UNWANTED_LINES.search(said))):
        return RejectedLinesError
    if _DENIED.search(said):
        return NotPermittedError
    if status in (408, 429) or status >= 500 or _PASSING.search(said):
        return TryLaterError
    if not writing and status in (200, 400, 422) and "https server" not in said:
        return QueryError
    return UnreachableError
