"""The history's search, against a plain filter of the same rows."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import insert

from vitrify.store import outcome_search, outcomes, schema

START = datetime(2026, 1, 1, tzinfo=UTC)
MOMENTS = [START + timedelta(hours=hours) for hours in range(6)]
FEED_IDS = ["AP-107", "ap-107", "AN_102", "AN-102", "50%", "a/b\\c", "Å1", "å1"]
STATUSES = ["optimal", "infeasible", "invalid", "failed"]
FILTERS = {
    "feed_id": st.sampled_from(FEED_IDS),
    "feed_id_contains": st.sampled_from(["aP", "_", "%", "/", "\\", "Å", "10", "none"]),
    "status": st.sampled_from(STATUSES),
    "engine": st.sampled_from(["sqp", "gekko", "mip"]),
    "purpose": st.sampled_from(["live", "planning"]),
    "plant": st.sampled_from(["demo-law", "other"]),
    "since": st.sampled_from(MOMENTS),
    "until": st.sampled_from(MOMENTS),
}


def fits(row, name, wanted):
    match name:
        case "feed_id_contains":
            return wanted.encode().lower() in (row["feed_id"] or "").encode().lower()
        case "purpose":
            return row["live"] == (wanted == "live")
        case "plant":
            return wanted == "demo-law"
        case "since":
            return row["created_at"] >= wanted
        case "until":
            return row["created_at"] < wanted
    return row[name] == wanted


@pytest.mark.parametrize("few", [1, 1000])
def test_pages_hold_exactly_the_rows_that_fit(service, monkeypatch, few):
    monkeypatch.setattr(outcome_search, "_FEW", few)
    monkeypatch.setattr(outcome_search, "_FIRST_STRETCH", 7)
    monkeypatch.setattr(outcomes, "MOST_READ_FOR_TEXT", 90)
    choose = random.Random(1).choice
    shared = {"model_set_id": service.serving_set_id(None), "request": b"", "outcome": b""}
    rows = [
        {
            "token": token,
            "created_at": choose(MOMENTS),
            "live": choose([True, False]),
            "status": choose(STATUSES),
            "engine": choose([None, "sqp", "gekko", "one that is gone"]),
            "feed_id": choose([None, *FEED_IDS]),
            **shared,
        }
        for token in range(200)
    ]
    with service.database.write() as connection:
        connection.execute(insert(schema.outcomes), rows)

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.sets(st.sampled_from(list(FILTERS)), max_size=3), st.data())
    def check(names, data):
        filters = {name: data.draw(FILTERS[name]) for name in sorted(names)}
        found, cursor = [], None
        with service.database.read() as connection:
            while True:
                page = outcomes.page(
                    connection, outcomes.Search(**filters, cursor=cursor, limit=15)
                )
                found += [int(line.id[2:18], 16) for line in page.formulations]
                if (cursor := page.next_cursor) is None:
                    break
        kept = (row for row in rows[::-1] if all(fits(row, *each) for each in filters.items()))
        assert found == [row["token"] for row in kept]

    check()
