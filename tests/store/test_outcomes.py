from datetime import UTC, datetime, timedelta, timezone

import pytest

from vitrify.errors import NotFoundError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.request import StepRequest
from vitrify.store import outcomes
from vitrify.store.outcomes import Search


@pytest.fixture
def add(service, feed):
    model_set_id = service.serving_set_id(None)

    def add(feed_id="A", purpose="live", engine="sqp"):
        request = StepRequest(feed=feed | {"id": feed_id}, unavailable=("rutile",))
        outcome = Outcome("infeasible", engine, limits=("viscosity",))
        with service.database.write() as connection:
            return outcomes.add(
                connection,
                request,
                outcome,
                model_set_id=model_set_id,
                purpose=purpose,
                api_key_id=None,
            )

    return add


def page(service, **filters):
    with service.database.read() as connection:
        found = outcomes.page(connection, Search(**filters))
    return [line.id for line in found.formulations], found.next_cursor


def test_an_outcome_comes_back_as_it_was_stored(service, add):
    stored = add("007 ' ₂ \"; --")
    with service.database.read() as connection:
        assert outcomes.get(connection, stored.id) == stored


def test_an_id_with_any_one_character_wrong_finds_nothing(service, add):
    first, *_ = [add().id for _ in range(3)]
    with service.database.read() as connection:
        for index, character in enumerate(first):
            wrong = first[:index] + ("3" if character == "2" else "2") + first[index + 1 :]
            with pytest.raises(NotFoundError):
                outcomes.get(connection, wrong)


def test_pages_hold_each_outcome_once_while_new_ones_arrive(service, add):
    expected = [add().id for _ in range(6)][::-1]
    seen, cursor = page(service, limit=2)
    while cursor:
        add()
        more, cursor = page(service, limit=2, cursor=cursor)
        assert more
        seen += more
    assert seen == expected


def test_filters(service, add):
    a, b, c = add("A"), add("B", "planning"), add("A", engine="gekko")
    elsewhere = b.created_at.astimezone(timezone(timedelta(hours=-8)))
    for filters, expected in [
        ({"feed_id": "A"}, [c, a]),
        ({"feed_id": "A", "engine": "sqp"}, [a]),
        ({"purpose": "planning"}, [b]),
        ({"purpose": "live"}, [c, a]),
        ({"status": "optimal"}, []),
        ({"plant": "demo-law", "status": "infeasible"}, [c, b, a]),
        ({"plant": "other"}, []),
        ({"since": elsewhere}, [c, b]),
        ({"until": elsewhere, "since": datetime.min.replace(tzinfo=UTC)}, [a]),
    ]:
        assert page(service, **filters)[0] == [stored.id for stored in expected], filters
