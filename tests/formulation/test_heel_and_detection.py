"""The errors of a heel and of values below detection, the least errors, and the vessel's room."""

import numpy as np
import pytest

from tests import plants
from tests.plants import AP107, HEEL, additions, changed, solve
from vitrify.analysis.case import Case
from vitrify.analysis.monte_carlo import simulate
from vitrify.analysis.verification import verify
from vitrify.errors import InvalidInputError
from vitrify.formulation.heel import Heel
from vitrify.formulation.least_errors import with_least_errors
from vitrify.formulation.request import Options, StepRequest, VerifyRequest
from vitrify.formulation.vessel import Vessel

PLAIN_HEEL = HEEL.model_copy(update={"traces": {}})


def _heel_of(site, feed, heel, added_kg, share):
    """What is left of a batch as it was weighed."""
    made = verify(site, VerifyRequest(feed=feed, heel=heel, additions_kg=added_kg))
    vessel = Vessel.of(site, Options(heel=heel, added_kg=added_kg))
    return Heel(
        formulation_id="last",
        composition=made.glass,
        oxide_mass_kg=share * made.glass_mass_kg,
        waste_loading=made.waste_loading,
        errors=vessel.errors_handed_on(feed, made.feed_oxide_kg, np.zeros(len(site.stock_kg))),
    )


def test_a_chain_of_heels_has_the_error_that_drawing_the_whole_chain_gives():
    """The first analysis comes back in the third batch. Each transfer has an error of its own."""
    site = plants.site_with(chemical={"assay_rsd": 0.01}, volume_rsd=0.02)
    first, second = site.plant.reference_feeds[0], site.plant.reference_feeds[2]
    chain, heel = [first, second, first], None
    added_kg = additions(site, solve(site, first))
    for feed in chain[:-1]:
        heel = _heel_of(site, feed, heel, added_kg, 0.6)
    verdict = verify(site, VerifyRequest(feed=first, heel=heel, additions_kg=added_kg))

    rng, count = np.random.default_rng(0), 40_000
    doses = np.array(list(added_kg.values())) * rng.normal(1, 0.01, (count, len(added_kg)))
    drawn, held = {}, 0
    for feed in chain:
        analysis = site.reader.read(feed)
        factors = drawn.setdefault(feed.id, rng.normal(1, 0.03, (count, len(analysis.analytes))))
        oxides = factors * analysis.analyte_shares @ np.eye(20)[analysis.analyte_components]
        waste_kg = feed.volume_l * analysis.oxide_kg_per_l * rng.normal(1, 0.02, (count, 1))
        held = 0.6 * held + waste_kg * oxides + doses @ site.chemical_oxides
    means, _ = site.predict(held / held.sum(axis=1, keepdims=True))
    stated = [own.process_sd for own in verdict.properties.values()]
    np.testing.assert_allclose(stated, means.std(axis=0), rtol=0.02)


def test_a_heel_with_an_error_of_its_own_is_independent_of_the_feed():
    site = plants.starter()

    def variance(feed_rsd, heel_rsd):
        heel, feed = PLAIN_HEEL.model_copy(update={"rsd": heel_rsd}), changed(AP107, rsd=feed_rsd)
        request = VerifyRequest(
            feed=feed, heel=heel, additions_kg={"silica": 300, "boric_acid": 150}
        )
        return verify(site, request).properties["conductivity"].process_sd ** 2

    both = variance(0.03, 0.03)
    assert both == pytest.approx(variance(0.03, 0.0) + variance(0.0, 0.03))
    assert variance(0.03, None) > both > variance(0.03, 0.0)


def test_sampling_draws_the_heels_errors_too():
    site, heel = (
        plants.real_plant(),
        HEEL.model_copy(update={"oxide_mass_kg": 600, "waste_loading": 0.2}),
    )
    request = StepRequest(feed=site.plant.reference_feeds[0], heel=heel)
    drawn = simulate(Case.of(site, request), solve(site, request.feed, heel=heel).batch, 20_000)
    for spread in (drawn.waste_loading_sd, *drawn.process_sd.values()):
        assert spread.sampled == pytest.approx(spread.first_order, rel=0.04)


IN_OXIDES = {"Na2O": 80, "Al2O3": 9, "K2O": 3, "SO3": 2, "Cl": 1, "Li2O": 1.5, "B2O3": 3.5}


@pytest.mark.parametrize("engine", ["sqp", "gekko"])
@pytest.mark.parametrize(
    "feed",
    [
        changed(AP107, composition=AP107.composition | {"Li": 0.05}, below_detection=["Li"]),
        changed(
            AP107,
            composition=AP107.composition | {"Li": 0.6, "V": 0.03},
            below_detection=["Li", "V", "SO4"],
        ),
        changed(
            AP107,
            unit="wt%",
            composition=IN_OXIDES,
            oxide_mass_kg=200,
            below_detection=["Li2O", "B2O3"],
        ),
    ],
)
def test_a_recipe_holds_for_anything_up_to_a_detection_limit(feed, engine):
    site, rng = plants.starter(), np.random.default_rng(0)

    def broken(added_kg, factors):
        scaled = {
            name: feed.composition[name] * x
            for name, x in zip(feed.below_detection, factors, strict=True)
        }
        true = feed.composition | scaled
        if feed.unit == "wt%":
            true = {name: 100 * x / sum(true.values()) for name, x in true.items()}
        truth = changed(feed, composition=true, below_detection=())
        return verify(site, VerifyRequest(feed=truth, additions_kg=added_kg)).broken

    count = len(feed.below_detection)
    truths = [*np.ndindex(*[2] * count), *rng.random((4, count))]
    safe = additions(site, solve(site, feed, engine))
    assert not any(broken(safe, map(float, factors)) for factors in truths)
    at_the_limit = additions(site, solve(site, changed(feed, below_detection=())))
    assert any(broken(at_the_limit, map(float, factors)) for factors in truths)
    assert verify(site, VerifyRequest(feed=feed, additions_kg=at_the_limit)).broken


@pytest.mark.parametrize("engine", ["sqp", "gekko"])
@pytest.mark.parametrize("size", [{}, {"glass_mass_kg": 740}, {"vessel_volume_l": 1240}])
def test_room_is_a_limit_of_the_problem(engine, size):
    site, feed = plants.site_with(vessel_capacity_l=1240), changed(AP107, **size)

    def fullest_l(outcome):
        chemicals = site.plant.chemicals
        doses_l = (
            kg / chemicals[name].density_kg_per_l for name, kg in additions(site, outcome).items()
        )
        return outcome.batch.feed_volume_l + 1.005 * sum(doses_l)

    free, fitted = solve(plants.starter(), feed), solve(site, feed, engine)
    assert fullest_l(free) > 1240.5
    assert 1239.9 < fullest_l(fitted) <= 1240 + 1e-9
    assert ("vessel_capacity_l" in fitted.limits) == ("vessel_volume_l" not in size)


def test_a_capacity_that_cannot_be_met_or_reckoned_says_so():
    site = plants.starter()
    assert "vessel_capacity_l" in solve(site, AP107, vessel_capacity_l=1100).limits
    as_oxides = changed(AP107, unit="wt%", composition=IN_OXIDES, oxide_mass_kg=200)
    assert solve(site, as_oxides, vessel_capacity_l=1100).field == "vessel_capacity_l"
    too_high = changed(AP107, vessel_volume_l=1200)
    assert solve(site, too_high, vessel_capacity_l=1100).field == "feed.vessel_volume_l"
    with pytest.raises(InvalidInputError, match=r"heel\.volume_l"):
        solve(
            site,
            AP107,
            vessel_capacity_l=2000,
            heel=PLAIN_HEEL.model_copy(update={"volume_l": None}),
        )
    with pytest.raises(ValueError, match="needs density_kg_per_l"):
        plants.site_with(chemical={"density_kg_per_l": None}, vessel_capacity_l=2000)


def test_every_error_that_a_request_states_has_a_least():
    plant = plants.real_plant().plant.model_dump()
    plant["feed"]["least_rsd"] = {"Na": 0.01, "S": 0.05}
    site = plants.site_with(**plant | {"least_volume_rsd": 0.005})
    feed = changed(AP107, rsd=0.02, volume_rsd=0, traces={"tc-99": 3e6})
    heel = HEEL.model_copy(update={"rsd": {"sio2": 0.001}})
    request, notes = with_least_errors(site, StepRequest(feed=feed, heel=heel))
    used = {note.field: note.value for note in notes}
    assert "feed.rsd.Na" not in used and request.feed.rsd["Na"] == 0.02
    wanted = {"feed.rsd.SO4": 0.05, "feed.rsd.Al": 0.03, "feed.rsd.tc-99": 0.1}
    assert used.items() >= (wanted | {"feed.volume_rsd": 0.005, "heel.rsd.SiO2": 0.03}).items()
    charge = Case.of(site, request).charge
    assert charge.analysis_sd[0, -1] / charge.sources[0, 0, -1] == pytest.approx(0.1)
    assert with_least_errors(site, request) == (request, [])
