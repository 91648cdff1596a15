"""Public holidays as day numbers."""

from functools import lru_cache

from nilometer.errors import ConfigError
from nilometer.periods import DAY


@lru_cache(maxsize=256)
def public_holidays(country: str, region: str | None, first_year: int, last_year: int) -> tuple[int, ...]:
    """Those of the given years, and of a year either side for the models' lags and leads."""
    import holidays  # Slow to load, and not needed without a country.

    try:
        found = holidays.country_holidays(country, subdiv=region, years=range(first_year - 1, last_year + 2))
    except NotImplementedError as error:
        raise ConfigError(f"No public holidays are known: {error}. Use ISO codes, such as IT.") from None
    return tuple(sorted(DAY.index_of(day) for day in found))
