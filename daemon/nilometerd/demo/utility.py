"""The demo's utility: ten districts of an Italian city, day by day, and a river, month by month."""

from datetime import date
from pathlib import Path

from nilometerd.config import Config

DATA = Path(__file__).with_name("data")

CREDITS = (
    "Districts: Alvisi et al. (2025), Battle of Water Demand Forecasting, CC BY 4.0. "
    "River: U.S. Geological Survey."
)
STAND_INS = "The limits are examples, and the recorded weather stands in for its forecast."

OPENING_DAY = date(2022, 7, 18)
"""In a heat wave and a drought, when weather and limits matter."""

LAST_DAY = date(2023, 3, 25)
"""The last that has a week of weather ahead of it."""

_CAPACITIES_L_S = {
    "city-centre": 28,
    "countryside-1": 13,
    "countryside-2": 6.5,
    "hospital": 15,
    "inner-mixed": 90,
    "inner-residential": 32,
    "port-1": 30,
    "port-2": 35,
    "sports-and-offices": 13,
    "suburb": 40,
}

_RIVER = {
    "name": "delaware-river",
    "file": DATA / "delaware.csv",
    "period": "month",
    "reading": "rate",
    "unit": "m3/s",
    "horizon": 6,
    "minimum": 85,
}


def config(state_dir: Path, port: int = 0, *, districts: bool = True) -> Config:
    daily = [
        {
            "name": name,
            "file": DATA / "districts.csv",
            "value": name,
            "period": "day",
            "reading": "rate",
            "unit": "L/s",
            "covariates": ["temp_c", "rain_mm"],
            "country": "IT",
            "holidays": [date(year, 11, 3) for year in (2021, 2022)],  # The city's patron saint.
            "capacity": capacity,
        }
        for name, capacity in _CAPACITIES_L_S.items()
    ]
    settings = {"timezone": "Europe/Rome", "state_dir": state_dir, "listen": f"127.0.0.1:{port}"}
    return Config.model_validate(settings | {"series": [*daily, _RIVER] if districts else [_RIVER]})
