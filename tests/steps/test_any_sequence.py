"""Whatever steps are taken, and by whom, no verdict or order is one that the true vessel rejects.

Operators dose badly, transfer too much and name any step. They also make every mistake that the
service can know of: they leave things out, or send a part for the total, or a stale figure.
"""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.steps.true_vessel import TrueVessel

TANKS = {
    "AP-107": {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307, "NO3": 2.9},
    "AP-102": {"Na": 6.571, "Al": 0.4357, "K": 0.1222, "SO4": 0.07297, "Cl": 0.08145, "NO3": 2.7},
}
LITHIUM_LIMIT, PLANNED_L = 0.2, 800
NEW_BATCH = {
    "tank": st.sampled_from(list(TANKS)),
    "lithium": st.sampled_from([0, LITHIUM_LIMIT]),
    "confidence": st.sampled_from([0.9, 0.99]),
    "claims_exact": st.booleans(),
}
MISTAKES = [None, None, None, "part", "no totals", "stale transfer", "other feed", "what-if"]


class Melter(RuleBasedStateMachine):
    def __init__(self, users, seen):
        super().__init__()
        self.users, self.seen = users, seen
        self.vessel = TrueVessel(users.service.site(users.service.serving_set_id("wet")))

    @initialize(**NEW_BATCH)
    def begin(self, tank, lithium, confidence, claims_exact, heel=None):
        self.confidence, self.truth = confidence, TANKS[tank] | {"Li": lithium}
        self.feed = {
            "id": tank,
            "unit": "mol/L",
            "volume_l": PLANNED_L,
            "composition": TANKS[tank] | {"Li": LITHIUM_LIMIT},
            "below_detection": ["Li"],
        } | ({"rsd": 0} if claims_exact else {})
        self.litres, self.added, self.water_l, self.sucrose_kg = 0, {}, 0, 0
        self.reported_kg, self.reported_l, self.what_ifs = {}, PLANNED_L, []
        self.transfer(PLANNED_L)
        recipe = self.users.melter.formulate(
            self.feed, plant="wet", confidence=confidence, heel=heel
        )
        self.ids, self.planned_kg = [], recipe.get("feed_oxide_kg")
        self.take(recipe)

    def transfer(self, litres):
        self.litres += litres
        self.vessel.transfer(self.feed["id"], self.truth, litres)

    def take(self, answer):
        """Judge a live step that was stored."""
        self.ids.append(answer["id"])
        self.reported_kg, self.reported_l, self.order = dict(self.added), self.litres, None
        if "acceptable" in answer:
            self.seen.add(f"acceptable: {answer['acceptable']}")
            assert answer["confidence"] == self.confidence
            assert not (answer["acceptable"] and self.vessel.broken(self.confidence))
        elif rest := answer.get("still_to_add"):
            self.order = rest
            self.seen.add("order" if rest["additions_kg"] else "nothing to add")
            for end in (0, 1):
                after = self.vessel.copy()
                doses = {own["chemical"]: own["interval_kg"][end] for own in answer["additions"]}
                after.dose(doses, rest["water_l"], rest["sucrose_kg"])
                assert not after.broken(self.confidence)
            wanted_l = self.litres * (self.truth["Na"] / 5 - 1)
            wanted_kg = self.litres * self.truth["NO3"] * 0.75 * 0.3423 / 12
            assert self.water_l + rest["water_l"] == pytest.approx(wanted_l, rel=1e-4)
            assert self.sucrose_kg + rest["sucrose_kg"] == pytest.approx(wanted_kg, rel=1e-4)

    def add(self, chemicals_kg, water_l=0, sucrose_kg=0):
        self.vessel.dose(chemicals_kg, water_l, sucrose_kg)
        self.added = {
            name: self.added.get(name, 0) + chemicals_kg.get(name, 0)
            for name in self.added | chemicals_kg
        }
        self.water_l, self.sucrose_kg = self.water_l + water_l, self.sucrose_kg + sucrose_kg

    def carry_out(self, silica=1):
        if order := self.order:
            doses = {
                name: kg * (silica if name == "silica" else 1)
                for name, kg in order["additions_kg"].items()
            }
            self.add(doses, order["water_l"], order["sucrose_kg"])
            self.order = None

    @rule(
        route=st.sampled_from(["corrections", "optimize", "verify"]),
        silica=st.sampled_from([1, 1, 0.7, None]),
        extra_l=st.sampled_from([0, 0, 50, 300]),
        mistake=st.sampled_from(MISTAKES),
        is_admin=st.booleans(),
        pick=st.integers(0, 99),
    )
    def work_and_report(self, route, silica, extra_l, mistake, is_admin, pick):
        """With `silica` None, nothing of the last order has been dosed."""
        if silica:
            self.carry_out(silica)
        self.transfer(extra_l)
        step_id, added, feed = (
            self.ids[pick % len(self.ids)],
            self.added,
            self.feed | {"volume_l": self.litres},
        )
        if mistake == "part" and self.reported_kg:
            added = {name: kg - self.reported_kg.get(name, 0) for name, kg in added.items()}
        elif mistake == "stale transfer" and self.reported_l > PLANNED_L:
            as_oxides = {"volume_l": None, "oxide_mass_kg": self.planned_kg}
            feed = self.feed | (as_oxides if pick % 2 and route != "corrections" else {})
        elif mistake == "other feed" and route != "corrections":
            feed = feed | {"id": "another"}
        elif mistake == "what-if" and self.what_ifs:
            step_id = self.what_ifs[-1]
        elif not (mistake == "no totals" and route == "optimize"):
            mistake = None
        restated = {"feed": feed} if mistake or self.litres != self.reported_l or pick % 2 else {}
        path, body = {
            "corrections": (
                f"formulations/{step_id}/corrections",
                {"volume_l": feed["volume_l"], "added_kg": added},
            ),
            "optimize": (
                "optimize",
                {"corrects": step_id}
                | restated
                | ({} if mistake == "no totals" else {"added_kg": added}),
            ),
            "verify": ("verify", {"formulation_id": step_id, "additions_kg": added} | restated),
        }[route]
        reply = (self.users.admin if is_admin else self.users.melter).send(path, body)
        if mistake:
            self.seen.add(mistake)
            assert reply.status_code in (409, 422) and "id" not in reply.json(), reply.text
        elif "id" in reply.json():
            self.take(reply.json())
        else:  # no false stop
            assert self.vessel.volume_l > 0.9 * self.vessel.plant.vessel_capacity_l, reply.text
            assert reply.json()["field"] == "vessel_capacity_l"

    @rule()
    def mistype_and_amend(self):
        """The order that the wrong figure brings is not carried out."""
        path = f"formulations/{self.ids[0]}/corrections"
        body = {"volume_l": self.litres, "added_kg": self.added}
        wrong = self.users.melter.send(path, body | {"volume_l": 1.3 * self.litres}).json()
        if "id" in wrong:
            self.ids.append(wrong["id"])
            assert self.users.melter.send(path, body).json()["field"] == "volume_l"
            self.take(self.users.melter.send(path, body | {"amends": wrong["id"]}).json())
            self.seen.add("amended")

    @rule(is_correction=st.booleans(), factor=st.sampled_from([0.5, 1.3]))
    def ask_what_if(self, is_correction, factor):
        other = {name: factor * kg for name, kg in (self.added or {"silica": 200}).items()}
        body = (
            {"corrects": self.ids[-1], "added_kg": other}
            if is_correction
            else {"formulation_id": self.ids[0], "additions_kg": other}
        )
        answer = self.users.planner.send("optimize" if is_correction else "verify", body).json()
        if "id" in answer:
            assert answer["purpose"] == "planning"
            self.what_ifs.append(answer["id"])

    @rule(is_named=st.booleans(), **NEW_BATCH)
    def pour_and_begin_again(self, is_named, **batch):
        """Only a batch that is acceptable is poured, and its sample must be of the true glass."""
        self.carry_out()
        body = {
            "formulation_id": self.ids[0],
            "additions_kg": self.added,
            "feed": self.feed | {"volume_l": self.litres},
        }
        verdict = self.users.melter.post("verify", body)
        self.take(verdict)
        if not verdict["acceptable"]:
            return
        sample = {
            "formulation_id": self.ids[0],
            "values": {"pct": 1.5},
            "simulated": True,
            "replicate": 2,
        }
        (kept,) = self.users.melter.send("measurements", {"measurements": [sample]}).json()[
            "measurements"
        ]
        truth = self.vessel.glass
        for oxide in truth.keys() - {"Li2O"}:  # which the service counts at its detection limit
            ratio = kept["glass"][oxide] / kept["glass"]["SiO2"]
            assert ratio == pytest.approx(truth[oxide] / truth["SiO2"], rel=1e-3, abs=1e-9)
        self.vessel.pour_off(0.2)
        # The mass is as the service reckons it, with lithium at its detection limit.
        heel = {"oxide_mass_kg": 0.2 * verdict["glass_mass_kg"], "volume_l": self.vessel.volume_l}
        is_named |= batch["tank"] != self.feed["id"]
        heel |= {"formulation_id": self.ids[0]} if is_named else {"composition": verdict["glass"]}
        self.seen.add("named heel" if is_named else "heel by hand")
        self.begin(heel=heel, **batch)

    @invariant()
    def has_its_live_steps_alone(self):
        batch = self.users.melter.steps({"id": self.ids[-1]})
        assert [step["id"] for step in batch["steps"]] == self.ids
        assert [step["id"] for step in batch["what_ifs"]] == self.what_ifs
        assert batch["added_kg"] == self.reported_kg


@pytest.mark.parametrize("runs", [10, pytest.param(300, marks=pytest.mark.slow)])
def test_the_true_vessel_rejects_no_verdict_and_no_order(users, runs):
    seen = set()
    run_state_machine_as_test(
        lambda: Melter(users, seen),
        settings=settings(
            max_examples=runs,
            stateful_step_count=16,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert seen >= {"order", "acceptable: True", "acceptable: False", "named heel", "part"}
    assert "amended" in seen
