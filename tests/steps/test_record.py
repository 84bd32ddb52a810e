"""A batch's steps are one record, whichever route, id or key is used."""

import threading

import pytest

from models.rebuild import PLANT
from tests.steps.users import WET, masses
from vitrify.usecases import tasks

HEEL = {
    "composition": {"SiO2": 0.45, "Na2O": 0.22, "B2O3": 0.12, "Al2O3": 0.09}
    | {"CaO": 0.05, "ZnO": 0.03, "ZrO2": 0.04},
    "oxide_mass_kg": 120,
    "volume_l": 150,
}


@pytest.fixture
def melter(users):
    return users.melter


def test_a_step_inherits_the_heel_by_every_route(melter, feed):
    suit_no_heel = masses(melter.formulate(feed))
    recipe = melter.formulate(feed, heel=HEEL)
    stated = melter.post("verify", {"feed": feed, "heel": HEEL, "additions_kg": suit_no_heel})
    for restated in ({}, {"feed": feed}, {"heel": None}):
        verdict = melter.verify(recipe, suit_no_heel, **restated)
        assert (verdict["broken"], verdict["glass"]) == (stated["broken"], stated["glass"])
    assert stated["broken"]
    direct = melter.correct(recipe, suit_no_heel)["additions"]
    for restated in ({}, {"feed": feed}):
        body = {"corrects": recipe["id"], "added_kg": suit_no_heel} | restated
        assert melter.post("optimize", body)["additions"] == direct != []


def test_a_step_inherits_the_confidence_and_the_options(melter, feed):
    options = {"confidence": 0.99, "min_chance": 0.99, "unavailable": ["olivine"]}
    recipe = melter.formulate(feed, stock_kg={"Silica": 300}, **options)
    assert melter.verify(recipe, {"silica": 100})["confidence"] == 0.99
    request = melter.correct(recipe, {"silica": 120})["request"]
    assert request.items() >= (options | {"stock_kg": {"silica": 180}, "engine": "sqp"}).items()


def test_the_size_that_a_recipe_aimed_at_is_no_measurement(melter, feed):
    aimed = feed | {"volume_l": None, "glass_mass_kg": 1000}
    recipe = melter.formulate(aimed)
    short = masses(recipe) | {"silica": 100}
    assert melter.verify(recipe, short, feed=aimed)["feed_volume_l"] == recipe["feed_volume_l"]
    body = {"corrects": recipe["id"], "added_kg": short, "feed": aimed | {"glass_mass_kg": 900}}
    assert melter.post("optimize", body, 422)["field"] == "feed.glass_mass_kg"


def test_what_a_new_measurement_could_not_change_is_refused_until_it_is_amended(melter, feed):
    feed["composition"]["Li"], feed["rsd"] = 0.01, {"Na": 0.05}
    recipe = melter.formulate(feed, heel=HEEL, confidence=0.95, vessel_capacity_l=2000)
    added = masses(recipe)
    now = feed | {"volume_l": 1060, "composition": feed["composition"] | {"SO4": 0.06}}
    latest = melter.post("optimize", {"corrects": recipe["id"], "feed": now, "added_kg": added})
    without_lithium = {name: x for name, x in now["composition"].items() if name != "Li"}
    restatements = {
        "additions_kg.silica": {"additions_kg": added | {"silica": 0.98 * added["silica"]}},
        "feed.volume_l": {"feed": now | {"volume_l": 1000}},
        "heel.oxide_mass_kg": {"heel": HEEL | {"oxide_mass_kg": 0}},
        "confidence": {"confidence": 0.9},
        "vessel_capacity_l": {"vessel_capacity_l": 20_000},
        "feed.rsd": {"feed": now | {"rsd": {"SO4": 0.05}}},
        "feed.composition": {"feed": feed | {"volume_l": 1060}},
    }
    body = {"formulation_id": recipe["id"], "additions_kg": added}
    lost = ("feed.composition", {"feed": now | {"composition": without_lithium}})
    respelt = {name.lower(): x for name, x in feed["composition"].items()}
    back = ("feed.composition", {"feed": now | {"composition": respelt}})
    for field, restated in (*restatements.items(), lost, back):
        refusal = melter.post("verify", body | restated, 422)
        assert refusal["field"] == field and f'"amends": "{latest["id"]}"' in refusal["detail"]
    assert melter.post("verify", body | {"amends": recipe["id"]}, 422)["field"] == "amends"
    other = {"feed": now | {"id": "another"}, "amends": latest["id"]}
    assert melter.post("verify", body | other, 422)["field"] == "feed.id"

    mended = {name: x for own in restatements.values() for name, x in own.items()}
    amendment = melter.post("verify", body | mended | {"amends": latest["id"]})
    after = melter.verify(recipe, mended["additions_kg"])
    assert (after["glass"], after["confidence"]) == (amendment["glass"], 0.9)
    assert melter.steps(after)["steps"][2]["amends"] == latest["id"]


@pytest.mark.parametrize("measured_l", [1000, 1150])
def test_a_measured_transfer_cannot_fall_however_it_is_given(melter, feed, measured_l):
    recipe = melter.formulate(feed)
    added, unsized = masses(recipe), feed | {"volume_l": None}
    melter.correct(recipe, added, measured_l)
    sizes = {"volume_l": 900, "oxide_mass_kg": 180, "glass_mass_kg": 680, "vessel_volume_l": 1150}
    for name, size in sizes.items():
        refusal = melter.verify(recipe, added, 422, feed=unsized | {name: size})
        assert refusal["field"] == f"feed.{name}" and f"{measured_l} L of feed" in refusal["detail"]


def test_a_transfer_that_was_only_ordered_may_be_measured_as_anything(melter, feed):
    recipe = melter.formulate(feed)
    for _ in range(2):
        (note,) = melter.verify(recipe, {})["adjusted"]
        assert (note["field"], note["value"]) == ("feed.volume_l", 1000)
    melter.correct(recipe, {}, 500)
    assert melter.verify(recipe, {})["adjusted"] == []
    aimed = feed | {"volume_l": None, "glass_mass_kg": 700}
    refusal = melter.formulate(aimed, 422, min_waste_loading=0.5)
    assert melter.post("optimize", {"corrects": refusal["id"], "added_kg": {}})["additions"]
    melter.correct(refusal, {}, 900)


def test_a_heel_is_measured_or_named_again(melter, feed):
    last = melter.formulate(feed)
    heel = {"formulation_id": last["id"], "oxide_mass_kg": 100, "volume_l": 120}
    too_much = melter.formulate(feed, 422, heel=heel | {"oxide_mass_kg": 5000})
    assert too_much["field"] == "heel.oxide_mass_kg"
    assert melter.formulate(feed, 422, heel={"oxide_mass_kg": 100})["field"] == "heel"
    recipe, made = melter.formulate(feed, heel=heel), melter.verify(last, masses(last))
    added = masses(recipe)
    for restated in ({}, {"formulation_id": made["id"]}):
        used = melter.verify(recipe, added, heel=restated | {"oxide_mass_kg": 105})["request"]
        assert used["heel"].items() >= (heel | restated | {"oxide_mass_kg": 105}).items()
    another = {"formulation_id": melter.formulate(feed)["id"]}
    for restated in (another, {"formulation_id": made["id"], "composition": HEEL["composition"]}):
        refusal = melter.verify(recipe, added, 422, heel=heel | restated)
        assert refusal["field"] == f"heel.{list(restated)[-1]}"


def test_a_plant_that_is_eased_does_not_ease_an_open_batch(users, melter, feed):
    plant = PLANT.model_dump(mode="json") | WET | {"name": "eased", "confidence": 0.99}
    users.admin.post("plants", plant, 201)
    recipe = melter.formulate(feed, plant="eased")
    users.admin.post("plants", plant | {"confidence": 0.9}, 201)
    assert [melter.verify(recipe, masses(recipe))["confidence"] for _ in range(2)] == [0.99, 0.99]


def test_a_second_weighing_may_be_a_little_lower_but_not_again_and_again(melter, feed):
    recipe = melter.formulate(feed)
    for factor, status in ((1, 200), (0.993, 200), (0.986, 422)):
        melter.verify(recipe, {name: factor * kg for name, kg in masses(recipe).items()}, status)


def test_no_route_orders_the_chemicals_twice(melter, feed):
    recipe = melter.formulate(feed)
    assert (
        melter.post("optimize", {"corrects": recipe["id"], "feed": feed}, 422)["field"]
        == "added_kg"
    )
    correction = melter.correct(recipe, masses(recipe), 1060)
    for step in (recipe, correction):
        assert "gone in already" in melter.correct(step, masses(correction), 1060, 422)["detail"]
    assert melter.correct(recipe, masses(recipe, correction), 1060)["additions"] == []


@pytest.mark.parametrize("keys", [("a", "b"), ("same", "same")])
def test_of_two_racing_corrections_one_is_stored(melter, feed, monkeypatch, keys):
    recipe = melter.formulate(feed)
    both_solved, solve_one, replies = threading.Barrier(2, timeout=30), tasks.solve_one, []

    def in_step(*arguments):
        outcome = solve_one(*arguments)
        both_solved.wait()
        return outcome

    def correct(key):
        body, header = (
            {"volume_l": 1060, "added_kg": masses(recipe)},
            {"Idempotency-Key": feed["id"] + key},
        )
        replies.append(melter.send(f"formulations/{recipe['id']}/corrections", body, **header))

    monkeypatch.setattr(tasks, "solve_one", in_step)
    threads = [threading.Thread(target=correct, args=[key]) for key in keys]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    statuses = sorted(reply.status_code for reply in replies)
    assert statuses == ([200, 200] if keys[0] == keys[1] else [200, 409])
    (stored,) = {reply.json()["id"] for reply in replies if reply.is_success}
    assert [step["id"] for step in melter.steps(recipe)["steps"]] == [recipe["id"], stored]


def test_a_retry_gets_its_answer_after_the_batch_has_moved_on(melter, feed):
    recipe = melter.formulate(feed)
    path, key = f"formulations/{recipe['id']}/corrections", {"Idempotency-Key": feed["id"]}
    body = {"volume_l": 1060, "added_kg": masses(recipe)}
    first = melter.send(path, body, **key).json()
    melter.verify(recipe, masses(recipe, first))
    assert melter.send(path, body, **key).json() == first


def test_a_vessel_holds_no_more_than_it_is_known_to(melter, feed):
    recipe = melter.formulate(feed | {"volume_l": None, "vessel_volume_l": 1500})
    added, planned_l = masses(recipe), recipe["feed_volume_l"]
    assert melter.correct(recipe, added, planned_l + 3)["additions"] == []
    refusal = melter.correct(recipe, added, 12000, 422)
    assert refusal["smallest_conflict"] == ["vessel_capacity_l"]
    assert "give its capacity" in refusal["detail"]
    assert melter.steps(recipe)["state"] == "no_recipe"
    more = {"vessel_capacity_l": 1700, "amends": refusal["id"]}
    assert melter.correct(recipe, added, planned_l + 60, **more)["additions"]
    overfull = melter.verify(recipe, {name: 2 * kg for name, kg in added.items()})
    assert "vessel_capacity_l" in overfull["broken"]


def test_water_and_sucrose_are_ordered_once(melter, feed):
    feed["composition"]["NO3"] = 2.9
    recipe = melter.formulate(feed, plant="wet")
    water_l, sucrose_kg = 1000 * (5.392 / 5 - 1), 1000 * 2.9 * 0.75 * 0.342297 / 12

    def rest(answer):
        return pytest.approx([answer["still_to_add"][name] for name in ("water_l", "sucrose_kg")])

    assert rest(recipe) == [water_l, sucrose_kg]
    assert rest(melter.correct(recipe, {})) == [water_l, sucrose_kg]
    for _ in range(2):  # asking again is not dosing
        correction = melter.correct(recipe, masses(recipe), 1060)
        assert rest(correction) == [0.06 * water_l, 0.06 * sucrose_kg]
    assert correction["water_l"] == pytest.approx(1.06 * water_l)
    assert [own["field"] for own in correction["adjusted"]] == ["added_water_l", "added_sucrose_kg"]
    stated = melter.correct(recipe, masses(recipe), 1060, added_water_l=50, added_sucrose_kg=99)
    assert (rest(stated), stated["adjusted"]) == ([1.06 * water_l - 50, 0], [])
    refusal = melter.correct(recipe, masses(recipe), 1060, 422, added_water_l=33)
    assert refusal["field"] == "added_water_l"
    replaced = melter.formulate(feed, plant="wet")
    dosed = masses(melter.correct(replaced, {}, 800))
    assert rest(melter.correct(replaced, dosed, 900)) == [0.1 * water_l, 0.1 * sucrose_kg]
    unlinked = melter.formulate(feed, plant="wet", added_kg={"silica": 100})
    assert unlinked["still_to_add"]["water_l"] is None


def test_a_what_if_leaves_a_live_batch_as_it_is(users, melter, feed):
    recipe = melter.formulate(feed)
    made = melter.verify(recipe, masses(recipe))
    what_if = users.planner.verify(recipe, masses(recipe) | {"silica": 100})
    further = users.planner.correct(what_if, masses(recipe) | {"silica": 100})
    assert masses(further)["silica"] > 100

    batch = melter.steps(what_if)
    assert (batch["id"], batch["state"], batch["verifications"]) == (
        recipe["id"],
        "acceptable",
        [made],
    )
    assert [
        (own["created_by"], own["purpose"], own["kind"])
        for own in batch["steps"] + batch["what_ifs"]
    ] == [
        ("melter", "live", "recipe"),
        ("melter", "live", "verification"),
        ("planner", "planning", "verification"),
        ("planner", "planning", "correction"),
    ]
    sample = {"formulation_id": recipe["id"], "values": {"pct": 1.5}}
    (kept,) = melter.send("measurements", {"measurements": [sample]}).json()["measurements"]
    assert (kept["glass"], kept["verification_id"]) == (made["glass"], made["id"])
    melter.post("measurements", {"measurements": [sample | {"formulation_id": further["id"]}]}, 422)
    for user in (melter, users.admin):
        user.correct(further, masses(recipe), status=409)


def test_a_live_step_does_not_build_on_a_planning_batch(users, melter, feed):
    plan = users.planner.formulate(feed)
    melter.correct(plan, masses(plan), status=409)
    melter.verify(plan, masses(plan), 409)
    for user in (melter, users.admin):
        user.formulate(feed, 409, heel={"formulation_id": plan["id"], "oxide_mass_kg": 100})
    assert users.admin.correct(plan, masses(plan))["purpose"] == "planning"


def test_a_sample_is_of_the_glass_that_the_last_step_made(melter, feed):
    recipe = melter.formulate(feed)

    def sample(number, status=201):
        own = {"formulation_id": recipe["id"], "values": {"pct": 1.5}, "sample": str(number)}
        reply = melter.send("measurements", {"measurements": [own]})
        return reply.json()["measurements"][0] if reply.is_success else reply.json()

    made = melter.verify(recipe, masses(recipe))
    melter.correct(recipe, masses(recipe))
    assert sample(1)["verification_id"] == made["id"]
    correction = melter.correct(recipe, masses(recipe), 1060)
    assert (sample(2)["glass"], sample(2)["composition"]) == (correction["glass"], "planned")
    melter.correct(recipe, masses(recipe), 1200, 422, vessel_capacity_l=1465)
    assert sample(3)["field"] == "measurements.0.formulation_id"


@pytest.mark.parametrize("given", ["named", "by hand", "by hand, as no waste"])
def test_loading_does_not_creep_along_a_chain_of_heels(melter, feed, given):
    feed |= {"volume_l": None, "glass_mass_kg": 1000}
    first = last = melter.formulate(feed)
    for _ in range(9 if given == "named" else 3):
        heel = {
            "named": {"formulation_id": last["id"]},
            "by hand": {"composition": last["glass"], "waste_loading": last["waste_loading"]},
            "by hand, as no waste": {"composition": last["glass"]},
        }[given]
        last = melter.formulate(feed, heel=heel | {"oxide_mass_kg": 250})
    assert last["glass"]["Na2O"] == pytest.approx(first["glass"]["Na2O"], rel=1e-4)
    assert last["properties"]["pct"]["process_sd"] == pytest.approx(
        first["properties"]["pct"]["process_sd"], rel=0.01
    )
    if given != "by hand, as no waste":
        assert last["waste_loading"] == pytest.approx(first["waste_loading"], abs=2e-5)
    assert melter.post(f"formulations/{last['id']}/replay")["matches"]


def test_a_named_heel_serves_planning_too(users, melter, feed):
    last = melter.formulate(feed)
    asked = {"feed": feed, "heel": {"formulation_id": last["id"], "oxide_mass_kg": 200}}
    front = users.planner.post("trade-offs", asked | {"against": "margin", "points": 2})
    assert front["points"][-1]["waste_loading"] == pytest.approx(last["waste_loading"], abs=1e-4)
    for path, body in (("searches", asked), ("batches", {"feeds": [feed], "heel": asked["heel"]})):
        job = users.admin.client.get(users.planner.send(path, body).headers["location"]).json()
        assert "SiO2" in str(job), job
    asked["heel"]["composition"] = HEEL["composition"]
    assert melter.post("optimize", asked, 422)["field"] == "heel.composition"


def test_a_live_request_cannot_claim_a_smaller_error(users, melter, feed):
    usual, exact = melter.formulate(feed), feed | {"rsd": 0}
    raised = melter.formulate(exact)
    assert (raised["additions"], usual["adjusted"]) == (usual["additions"], [])
    assert {own["field"]: own["value"] for own in raised["adjusted"]} == {
        f"feed.rsd.{name}": 0.03 for name in feed["composition"]
    }
    assert melter.post(f"formulations/{raised['id']}/replay")["replayed"] == raised
    bold = users.planner.formulate(exact)
    assert bold["waste_loading"] > usual["waste_loading"] + 0.004
    verdict = melter.post("verify", {"feed": exact, "additions_kg": masses(bold)})
    assert verdict["adjusted"] and not verdict["acceptable"]
