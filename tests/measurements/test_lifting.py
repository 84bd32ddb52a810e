"""An alarm is named wherever it stops a plant, and lasts only as long as its evidence."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from runpy import run_path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import text

from vitrify.learning.specimen import Specimens
from vitrify.store import aliases, drift, jobs, models, plants
from vitrify.usecases import drift as drift_report
from vitrify.usecases import measurements, overview, promotion
from vitrify.usecases.service import open_service

MODEL = "demo-law-viscosity"
(MIGRATION,) = Path(__file__).parents[2].glob("migrations/versions/*_lifted_alarms.py")
POISE = Path(__file__).parents[1] / "data/poise.csv"
"""Six viscosities in poise, in a column that is read as Pa.s."""


class Laboratory:
    def __init__(self, service, specimens):
        self.service, self.specimens = service, specimens

    def send(self, count, shift=0.0):
        request = Specimens(measurements=self.specimens(count, shift))
        return measurements.add_measurements(self.service, request, "lab").measurements

    def mistype(self):
        options = measurements.FileOptions()
        return measurements.add_file(self.service, POISE, POISE.name, options, "lab").measurements

    def review(self, decision, rows, service=None):
        ruling = measurements.Ruling(ids=[it.id for it in rows], decision=decision, reason="seen")
        return measurements.review(service or self.service, ruling, "ada")

    def correct(self, row, value):
        amendment = measurements.Amendment(value=value, reason="retyped")
        return measurements.correct(self.service, row.id, amendment, "ada")

    def roll_back(self, **fields):
        return promotion.roll_back(self.service, MODEL, promotion.Rollback(**fields), "bob").version

    def promote_a_copy(self):
        with self.service.database.write_catalogue() as connection:
            content = models.load(connection, MODEL, 1).content
            version = models.add_version(connection, MODEL, content, "bob")
            plants.promote(connection, MODEL, version, "bob", "my choice")
        return version

    @property
    def now(self):
        lines = drift_report.report(self.service).properties
        return next(line for line in lines if line.model == MODEL)

    @property
    def moves(self):
        with self.service.database.read() as connection:
            return [(it.action, it.version) for it in aliases.history(connection, MODEL)[1:]]

    @property
    def job_states(self):
        with self.service.database.read() as connection:
            return [it.state for it in jobs.page(connection, jobs.JobSearch()).jobs]


@pytest.fixture
def lab(service, specimens):
    return Laboratory(service, specimens)


def test_six_mistyped_values_stop_two_plants_until_a_scientist_rejects_them(
    quiet_client, change_plant, feed, lab
):
    api = quiet_client
    change_plant(name="sister")
    key = api.post("/v1/keys", json={"name": "ada", "role": "scientist"}).json()["secret"]
    asked = {"feed": feed, "engine": "sqp", "plant": "sister"}
    receipt = api.post("/v1/measurements", files={"file": (POISE.name, POISE.read_bytes())}).json()
    (alarm,) = receipt["alarms"]

    refusal = api.post("/v1/optimize", json=asked)
    (named,) = refusal.json()["alarms"]
    assert refusal.status_code == 422 and named["widening"] == alarm["widening"] > 5
    assert (named["property"], named["model"], named["version"]) == ("viscosity", MODEL, 2)
    assert (named["raised_by_plant"], named["first_number"], named["last_number"]) == (
        "demo-law",
        1,
        6,
    )
    for words in ("Drift alarm 1", f"viscosity {alarm['widening']:.3g} times", "reject or correct"):
        assert words in refusal.json()["detail"]
    assert api.get("/v1/overview?plant=sister").json()["alarms"] == [named]
    asks = {"verify": {"feed": feed, "additions_kg": {}}, "predict": {"glasses": [{"SiO2": 1}]}}
    for path, body in asks.items():
        assert api.post(f"/v1/{path}", json=body).json()["alarms"] == [named]
    labels = f'cause="too_high",model="{MODEL}",plant="sister",property="viscosity"'
    sample = f"vitrify_drift_alarm_widening_ratio{{{labels}}} {alarm['widening']}"
    assert sample in api.get("/metrics").text
    stored = api.get(refusal.headers["location"]).json()

    ids = [it["id"] for it in receipt["measurements"]]
    ruling = {"ids": ids, "decision": "reject", "reason": "typed in poise"}
    as_ada = {"Authorization": f"Bearer {key}"}
    (lifted,) = api.post("/v1/measurements/reviews", json=ruling, headers=as_ada).json()["lifted"]
    assert (lifted["id"], lifted["lifted_by"]) == (alarm["id"], "ada")

    recipe = api.post("/v1/optimize", json=asked).json()
    assert (recipe["models"]["viscosity"]["version"], recipe["alarms"]) == (1, [])
    assert api.get("/v1/overview?plant=sister").json()["alarms"] == []
    assert "vitrify_drift_alarm_widening_ratio{" not in api.get("/metrics").text
    move = api.get(f"/v1/models/{MODEL}/history").json()[-1]
    assert (move["action"], move["overrode"]) == ("roll_back", [])
    assert "ada" in move["reason"] and "typed in poise" in move["reason"]
    back, lift = api.get("/v1/audit?limit=2").json()["entries"]
    assert back["details"]["plants"] == ["demo-law", "sister"]
    assert (lift["action"], lift["created_by"]) == ("lift_alarm", "ada")
    assert lab.job_states == ["cancelled"]
    lab.service._cached_source.cache_clear()  # as after a restart
    assert api.get(refusal.headers["location"]).json() == stored


def test_the_widening_follows_corrections_and_a_rejection_that_is_taken_back(lab):
    rows, first = lab.mistype(), lab.now.widening
    lab.review("reject", rows)
    assert len(lab.review("accept", rows).alarms) == 1
    assert (lab.now.widening, lab.job_states) == (first, ["queued", "cancelled"])

    rows = [lab.correct(it, 580).measurements[0] for it in rows]
    assert lab.now.in_alarm and lab.now.widening > 1.5 * first
    with lab.service.database.read() as connection:  # the narrower widening is no way round it
        assert "version 1, which it widens" in drift.objections(connection, MODEL, 3)[0].detail

    for it in rows:
        lab.correct(it, 5.8)
    assert (lab.now.version, lab.now.in_alarm, lab.now.measurements) == (1, False, 6)
    assert lab.now.evidence < 0.3 and "queued" not in lab.job_states


def test_an_alarm_stays_as_wide_as_what_remains_needs(lab):
    sound = lab.send(5)
    request = Specimens(measurements=lab.specimens(12, 0.5) + lab.specimens(12, 2.3))
    rows = measurements.add_measurements(lab.service, request, "lab").measurements
    assert lab.review("reject", sound[:1]).lifted == [] and lab.moves == [("promote", 2)]

    receipt = lab.review("reject", rows[12:])
    ((old,), (new,)) = receipt.lifted, receipt.alarms
    assert lab.now.in_alarm and 2 < lab.now.widening == new.widening < old.widening / 2
    assert lab.review("reject", rows[12:]).lifted == []


def test_a_change_of_policy_lifts_no_alarm(lab, change_plant):
    rows = lab.mistype()
    change_plant(learning={"false_alarm_rate": 1e-4})
    assert lab.review("accept", rows).lifted == [] and lab.now.version == 2


def test_a_shift_that_the_wider_intervals_hid_keeps_the_plant_in_alarm(lab):
    rows, wide = lab.mistype(), lab.now.widening
    lab.send(30, 0.5)
    assert lab.now.coverage == 1
    (alarm,) = lab.review("reject", rows).alarms
    assert alarm.first_number == 7 and 2 < lab.now.widening < wide / 2


def test_stacked_alarms_are_lifted_each_by_its_own_evidence(lab):
    real, narrow = lab.send(12, 0.5), lab.now.widening
    wrong, wide = lab.send(12, 4.0), lab.now.widening
    assert [it.version for it in overview.alarms(lab.service, None)] == [2, 3]
    assert [it.id for it in lab.review("reject", wrong).lifted] == [2]
    assert (lab.now.version, lab.now.widening) == (2, narrow)

    lab.review("accept", wrong)
    assert lab.now.widening == wide
    lab.review("reject", real)
    assert lab.now.widening == pytest.approx(wide, rel=0.25)
    lab.review("reject", wrong)
    assert (lab.now.version, lab.now.in_alarm) == (1, False)


def test_a_later_promotion_or_rollback_is_never_undone(lab):
    rows = lab.mistype()
    assert lab.roll_back(override=True, reason="I doubt them") == 1
    worse = lab.correct(rows[0], 580)
    assert (worse.alarms, worse.lifted, lab.now.version, lab.now.in_alarm) == ([], [], 1, True)
    rows[0] = worse.measurements[0]
    assert len(lab.review("reject", rows).lifted) == 1
    assert (lab.now.in_alarm, lab.moves) == (False, [("promote", 2), ("roll_back", 1)])

    lab.review("accept", rows)
    chosen = lab.promote_a_copy()
    assert len(lab.review("reject", rows).lifted) == 1
    assert lab.now.version == chosen and "queued" not in lab.job_states
    assert lab.roll_back() == 3
    assert "roll the model back" in overview.alarms(lab.service, None)[0].remedy
    assert lab.review("reject", rows).lifted == [] and lab.now.version == 3
    assert lab.roll_back() == 1

    chosen = lab.promote_a_copy()
    (alarm,) = lab.review("accept", rows).alarms
    assert (alarm.version, alarm.widened_version, lab.now.version) == (1, None, chosen)


def test_racing_instances_lift_once_and_lose_no_evidence(lab, settings, monkeypatch):
    rows = lab.mistype()
    late = measurements.prepare(lab.service, Specimens(measurements=lab.specimens(12, 0.5)), "lab")
    with open_service(settings) as other, ThreadPoolExecutor() as threads:
        receipts = threads.map(lambda own: lab.review("reject", rows, own), (lab.service, other))
        assert sum(len(it.lifted) for it in receipts) == 1
    assert lab.moves == [("promote", 2), ("roll_back", 1)]

    # These were set against the wider version, and are stored only after it has gone.
    monkeypatch.setattr(measurements, "prepare", lambda *_: late)
    lab.send(1)
    assert (lab.now.version, lab.now.alarm.version) == (3, 1)


def test_an_alarm_of_the_first_release_is_lifted_by_repeating_the_rejection(lab, change_plant):
    rows, threshold = lab.mistype(), lab.now.alarm.threshold
    change_plant(learning={"false_alarm_rate": 0.01})
    with lab.service.database.write() as connection:
        connection.execute(text("UPDATE measurements SET status = 'rejected'"))
        for column in ("threshold", "lifted_at", "lifted_by", "lifted_because"):
            connection.execute(text(f"ALTER TABLE drift_alarms DROP COLUMN {column}"))
        with Operations.context(MigrationContext.configure(connection)):
            run_path(str(MIGRATION))["upgrade"]()
    assert (lab.now.version, lab.now.alarm.threshold) == (2, threshold)
    receipt = lab.review("reject", rows)
    assert (receipt.repeated, len(receipt.lifted), lab.now.version) == (6, 1, 1)
