import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nilometer.errors import DataError
from nilometerd.connectors.influx import influxql
from nilometerd.connectors.influx.lines import Integer, line, original, prefix, stored

PUNCTUATION = " ,=\"'#/;%<é水n"
any_text = st.text(PUNCTUATION + "\\\n\r\t\0\u240a\u29f5\u2426", min_size=1, max_size=6)
names = st.text(PUNCTUATION, min_size=1, max_size=5)
numbers = itertools.count()


def encode(lines):
    return "".join(lines).encode()


@settings(max_examples=500)
@given(any_text | st.text())
def test_stored_text_can_be_turned_back(text):
    assert original(stored(text)) == text


@pytest.mark.parametrize("text", ["St. John's <b>(N/2)", r"PLANT\north", "demand/N%2F2", "a=b, c"])
def test_ordinary_text_is_stored_as_it_is(text):
    assert stored(text) == text


@settings(max_examples=150)
@given(measurement=names, key=names, value=any_text, field=names)
@example(measurement="m", key="zone", value="north m3=1 0\nother", field="m3")
@example(measurement="m", key="zone", value="north\\", field="zone")
def test_any_name_stays_text_in_writes_and_queries(database, measurement, key, value, field):
    measurement = f"m{next(numbers)}{measurement}"
    influx = database.client()
    influx.write(database.name, encode([line(prefix(measurement, {key: value}), {field: 1.5}, 60)]))
    (rows,) = influx.query(
        f"SELECT {influxql.identifier(field)}::field FROM {influxql.identifier(measurement)} "
        f"WHERE {influxql.tag_equals(key, stored(value))} GROUP BY *"
    )
    assert (rows.name, rows.tags, rows.values) == (measurement, {key: stored(value)}, [[60, 1.5]])


@given(st.text(PUNCTUATION + "\\\n", max_size=8))
def test_a_text_field_is_one_line_and_comes_back(database, text):
    point = line("notes", {"text": text, "after": 1}, 0)
    assert point.count("\n") == 1
    database.client().write(database.name, point.encode())
    assert database.query("SELECT * FROM notes") == [
        {"time": 0, "text": text.replace("\n", "\u240a"), "after": 1}
    ]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_come_back_exactly(database, value):
    database.client().write(database.name, line("flow", {"m3": np.float64(value)}, 0).encode())
    assert float(database.query("SELECT m3 FROM flow")[0]["m3"]) == value


def test_a_bound_clipped_to_zero_and_a_later_fraction_are_both_stored(database):
    points = [
        line("forecast", {"lower": lower, "issued_at": Integer(7), "late": True}, stamp)
        for stamp, lower in enumerate([0, np.int64(0), 0.4])
    ]
    database.client().write(database.name, encode(points))
    assert [row["lower"] for row in database.query("SELECT * FROM forecast")] == [0, 0, 0.4]
    types = {row["fieldKey"]: row["fieldType"] for row in database.query("SHOW FIELD KEYS")}
    assert types == {"lower": "float", "issued_at": "integer", "late": "boolean"}


def test_what_is_missing_is_left_out():
    series = prefix("flow", {"zone": "", "b": "2", "a": "1"})
    assert line(series, {"x": np.nan, "y": 2, "z": np.inf, "w": None}, 5) == "flow,a=1,b=2 y=2.0 5\n"
    assert line(series, {"x": np.nan}, 5) == ""


@pytest.mark.parametrize(
    ("measurement", "key"), [("#m", "k"), ("", "k"), ("a\nb", "k"), ("m\\", "k"), ("m", "time"), ("m", "k\\")]
)
def test_names_that_cannot_be_stored_are_refused(measurement, key):
    with pytest.raises(DataError, match="cannot store"):
        prefix(measurement, {key: "value"})


def test_text_that_a_query_cannot_hold_is_refused():
    with pytest.raises(DataError, match="carriage return"):
        influxql.string("north\r")
