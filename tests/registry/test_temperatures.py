"""A model holds at one temperature, however it was made and whichever plant uses it."""

from dataclasses import replace

import pytest

from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.plant import Plant
from vitrify.learning.comparison import ComparisonSettings
from vitrify.learning.plant_trial import Vacancy
from vitrify.learning.study import Study
from vitrify.store import plants
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.tables.temperatures import celsius_of
from vitrify.usecases import promotion
from vitrify.usecases.datasets import get_dataset
from vitrify.usecases.models import add_model
from vitrify.usecases.plants import create_plant, get_plant, retire

NAME = "demo-law-viscosity"
QUICK = ("--log", "--family", "pqm", "--interval", "delta")


@pytest.fixture
def plant_at(service):
    """The starter plant under another name, with its viscosity changed."""
    starter = get_plant(service, "demo-law").definition.model_dump() | {"reference_feeds": []}

    def plant_at(celsius, name="other", model=NAME, **more):
        viscosity = starter["properties"]["viscosity"] | {"celsius": celsius, "model": model}
        properties = {"viscosity": viscosity} | {k: viscosity | v for k, v in more.items()}
        return Plant.model_validate(starter | {"name": name, "properties": properties})

    return plant_at


@pytest.fixture
def promote_at(service, viscosity):
    """Promotes a copy of the starter's model that records this temperature, as the model `old`."""

    def promote_at(celsius):
        model = replace(viscosity, record=viscosity.record | {"celsius": celsius})
        version = add_model(service, "old", model.to_bytes(), "test").version
        request = promotion.Promotion(version=version, override=True, reason="please")
        promotion.promote(service, "old", request, "test")

    return promote_at


@pytest.fixture
def table_headed(starter, tmp_path):
    def table_headed(heading):
        lines = (starter / "training.csv").read_text().splitlines()[:41]
        text = "\n".join(lines).replace("viscosity (Pa.s)", f'"{heading}"')
        (path := tmp_path / "table.csv").write_text(text, "utf-8")
        return path

    return table_headed


@pytest.mark.parametrize(
    ("heading", "celsius"),
    [
        ("viscosity at 950 °C (Pa.s)", 950),
        ("eta_1150C_Pa_s", 1150),
        ("visc@1,150ºC [P]", 1150),
        ("viscosity (Pa.s, 1423 K)", 1149.85),
        ("pct_7d_90_deg_C (g/L)", 90),
        ("viscosity 950-1150 C (P)", None),
        ("viscosity 2 (10 cP)", None),
        ("T_13_C (°C)", None),
    ],
)
def test_a_heading_states_a_temperature(table_headed, heading, celsius):
    assert celsius_of(read_glass_table(Source(table_headed(heading))), heading) == celsius


def test_a_plant_agrees_with_its_model_or_takes_its_temperature(service, own_client, plant_at):
    refusal = own_client.post("/v1/plants", content=plant_at(950).model_dump_json())
    assert refusal.status_code == 422
    assert all(word in refusal.text for word in ("properties.viscosity.celsius", "950", "1150"))
    assert "1150 °C" in create_plant(service, plant_at(None), "test").warnings[-1]
    assert get_plant(service, "other").definition.properties["viscosity"].celsius == 1150


def test_a_measurement_is_held_to_the_models_temperature(service, own_client, plant_at):
    with service.database.write_catalogue() as connection:  # as release 0.1.0 stored a plant
        plants.add_version(connection, plant_at(None), "test")
    glass = {"SiO2": 0.5, "Na2O": 0.25, "B2O3": 0.15, "Al2O3": 0.1}
    sample = {"glass": glass, "values": {"viscosity": {"value": 5, "celsius": 950}}}
    reply = own_client.post("/v1/measurements", json={"plant": "other", "measurements": [sample]})
    assert "modelled at 1150 °C" in reply.json()["detail"]


def test_a_new_version_learns_its_temperature_without_an_option(vitrify, table_headed):
    def train(name, dataset, target, *more, **options):
        words = ("--dataset", dataset, "--target", target, *QUICK, *more)
        return vitrify("models", "train", name, *words, **options)

    for name, heading in {"plain": "viscosity (Pa.s)", "cool": "viscosity 950 C (Pa.s)"}.items():
        vitrify("datasets", "add", name, table_headed(heading), "--origin", "simulated")
    assert "°C" not in train("new", "plain", "viscosity")
    assert "at 1100 °C" in train("new", "plain", "viscosity", "--celsius", 1100)
    assert "at 1100 °C" in train("of-the-column", "plain", "viscosity (Pa.s)")
    assert "1100 °C" in train("pooled", "plain", "viscosity", "--dataset", "demo-law", exit_code=1)
    assert "at 1150 °C" in train("demo-law-conductivity", "plain", "conductivity")
    assert "°C" not in train("not-of-that-guess", "plain", "conductivity")
    assert "950 °C" in train(NAME, "cool", "viscosity 950 C", "--celsius", 1150, exit_code=1)
    assert "at 950 °C" in train(NAME, "cool", "viscosity 950 C")
    refusal = vitrify("models", "promote", NAME, 2, "--override", "--reason", "x", exit_code=1)
    assert "950 °C" in refusal and "No override" in refusal


def test_a_column_has_one_temperature_which_its_first_plant_fixes(
    vitrify, service, table_headed, plant_at
):
    def train(name, dataset, celsius, **options):
        words = ("--dataset", dataset, "--target", "viscosity", "--celsius", celsius, *QUICK)
        return vitrify("models", "train", name, *words, **options)

    def promote(name, version):
        return vitrify("models", "promote", name, version, "--override", "--reason", "x")

    for name in ("cold", NAME):
        assert f"model {NAME}, is at 1150 °C" in train(name, "demo-law", 950, exit_code=1)
    vitrify("datasets", "add", "plain", table_headed("viscosity (Pa.s)"), "--origin", "simulated")
    for name in ("one", "two"):
        train(name, "plain", 115)
        promote(name, 1)
    assert "wrong again" in train("three", "plain", 1150, exit_code=1)
    train("one", "plain", 1150)
    promote("one", 2)
    with pytest.raises(InvalidInputError, match=r"115 °C.*model one, is at 1150 °C"):
        create_plant(service, plant_at(None, model="two"), "test")
    create_plant(service, plant_at(1150, model="one"), "test")
    assert "1150 °C" in train("two", "plain", 115, exit_code=1)


def test_a_column_that_a_plant_uses_keeps_its_temperature(vitrify, service, viscosity):
    cold = replace(viscosity, record=viscosity.record | {"celsius": 950})
    add_model(service, "cold", cold.to_bytes(), "test", [get_dataset(service, "demo-law", 1)])
    words = ("--dataset", "demo-law", "--target", "viscosity", *QUICK)
    assert "at 1150 °C" in vitrify("models", "train", NAME, *words)


def test_a_comparison_refuses_a_column_of_another_temperature(service, table_headed):
    table = read_glass_table(Source(table_headed("viscosity at 950 C (Pa.s)")))
    settings = ComparisonSettings(
        target="viscosity at 950 C", plant="demo-law", property="viscosity"
    )
    vacancy = Vacancy.of(service.site(service.serving_set_id(None)), settings)
    with pytest.raises(InvalidInputError, match=r"950 °C.*1150 °C"):
        Study.of(table, settings, vacancy)


def test_a_model_with_no_record_of_it_keeps_its_first_plants(service, plant_at, promote_at):
    promote_at(None)
    with pytest.raises(InvalidInputError, match="one temperature"):
        create_plant(service, plant_at(1150, model="old", cool={"celsius": 950}), "test")
    create_plant(service, plant_at(1150, model="old"), "test")
    for name in ("other", "third"):
        with pytest.raises(InvalidInputError, match="of plant other, is at 1150 °C"):
            create_plant(service, plant_at(950, name, "old"), "test")

    with service.database.write_catalogue() as connection:  # as release 0.1.0 allowed
        plants.add_version(connection, plant_at(950, "third", "old"), "test")
    with pytest.raises(InvalidInputError, match=r"plant third.*First retire the wrong plant"):
        create_plant(service, plant_at(1150, model="old"), "test")
    promote_at(None)
    for name in ("third", "other"):
        assert service.site(service.serving_set_id(name)).models["viscosity"].version == 2
        retire(service, name, "test")
    with pytest.raises(InvalidInputError, match="950 °C"):
        create_plant(service, plant_at(1000, "fourth", "old"), "test")


def test_a_model_with_no_record_of_it_is_known_by_its_column(service, viscosity, plant_at):
    content = replace(viscosity, record=viscosity.record | {"celsius": None}).to_bytes()
    add_model(service, "old", content, "test", [get_dataset(service, "demo-law", 1)])
    promotion.promote(service, "old", promotion.Promotion(version=1), "test")
    with pytest.raises(InvalidInputError, match=r"column of demo-law.*1150 °C"):
        create_plant(service, plant_at(950, model="old"), "test")


def test_a_plant_that_states_none_is_not_moved_to_another(service, plant_at, promote_at):
    promote_at(None)
    create_plant(service, plant_at(None, model="old"), "test")
    promote_at(1150)
    promote_at(None)
    with pytest.raises(promotion.RefusedError, match=r"950 °C.*1150 °C.*No override"):
        promote_at(950)


def test_a_slip_can_be_mended_until_a_plant_uses_the_model(service, plant_at, promote_at):
    promote_at(115)
    promote_at(1150)
    create_plant(service, plant_at(None, model="old"), "test")
    with pytest.raises(ConflictError, match="115 °C"):
        promotion.roll_back(service, "old", promotion.Rollback(), "test")
