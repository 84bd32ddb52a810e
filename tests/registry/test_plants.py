import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrify.errors import InvalidInputError
from vitrify.usecases.plant_files import read_definition, read_plant
from vitrify.usecases.yaml_documents import parse_yaml


@pytest.fixture
def text(starter):
    return (starter / "plant.yaml").read_text()


def test_yaml_is_read_as_it_was_meant():
    content = b"""
    NO: 1e-3
    No: [no, on, 010, 1:30, 2027-01-02, -.5, 1E+2, 7, '7', true, ~]
    id: 1.10
    base: &base {a: 1, b: &two 2}
    merged: {b: 3, <<: *base, c: *two}
    """
    assert read_definition(content) == {
        "NO": 0.001,
        "No": ["no", "on", "010", "1:30", "2027-01-02", -0.5, 100, 7, "7", True, None],
        "id": "1.10",
        "base": {"a": 1, "b": 2},
        "merged": {"a": 1, "b": 3, "c": 2},
    }


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text("aN o:#"),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("aNO: "), inner),
        max_leaves=12,
    )
)
def test_what_pyyaml_writes_is_read_back(document):
    assert parse_yaml(yaml.safe_dump([document, document]).encode()) == [document, document]


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(15)
)


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (b"a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice"),
        (b'{"a": 1, "a": 2}', "duplicate"),
        (BOMB.encode(), "aliases"),
        (b"a: &a [*a]", "anchor"),
        (b"[" * 100_000, "nest"),
        (b"[" * 30 + b"]" * 30, "nested more than 20"),
        (b"a: !!python/object/apply:os.getcwd []", "tags"),
        (b"a: 1\n---\nb: 2", "one document"),
        (b"a: [1\nb: 2", "line 2"),
        (b"? [a]\n: 1", "key"),
        (b"a: 5 \xb0C", "UTF-8"),
        (b"# nothing", "empty"),
        (b"a:\n\tb: 1", "line 2 is indented with a tab"),
        ("a:\u00a01\nb: 2".encode(), "line 1 holds a no-break space"),
        (b"```yaml\na: 1\n```", "line 1 is a code fence"),
        (b" " * 1_000_001, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_file_is_refused(content, word):
    with pytest.raises(InvalidInputError, match=word):
        read_definition(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_saving_gives_one_plant(text, encoding):
    plant = read_plant(text.encode())
    assert plant.model_dump(mode="json", exclude_unset=True) == yaml.safe_load(text)
    assert read_plant(text.replace("\n", "\r\n").encode(encoding)) == plant
    assert read_plant(plant.model_dump_json(indent=2).encode(encoding)) == plant


def test_a_plant_is_shown_edited_and_sent_back(own_client):
    first = own_client.get("/v1/plants/demo-law").json()
    shown = own_client.get("/v1/plants/demo-law?format=yaml").text
    created = own_client.post("/v1/plants", content=f"{shown}volume_rsd: 1e-2\n")
    assert (created.status_code, len(created.json()["reference_waste_loadings"])) == (201, 6)
    second = own_client.get(created.headers["location"]).json()
    assert (second["version"], second["definition"]) == (
        2,
        first["definition"] | {"volume_rsd": 0.01},
    )
    assert own_client.get("/v1/plants/demo-law/versions/1").json() == first
    assert own_client.post("/v1/plants", json=first["definition"]).json()["plant"]["version"] == 3


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("model: demo-law-pct", "model: unheard-of", "properties.pct.model"),
        ("unit: Pa.s", "unit: poise", "properties.viscosity.unit"),
        ("Na: 8.583", "Na: 858.3", "reference_feeds.1.composition"),
        ("minimum: 2, maximum: 8", "minimum: 2, maximum: 2.01", "reference_feeds.0"),
        ("confidence: 0.9", "confidence: 0.9999", "confidence"),
    ],
)
def test_a_plant_that_cannot_serve_is_refused(own_client, text, old, new, field):
    refusal = own_client.post("/v1/plants", content=text.replace(old, new))
    assert refusal.status_code == 422
    assert refusal.json()["field"].startswith(field)
    assert own_client.get("/v1/plants/demo-law").json()["version"] == 1


def test_a_retired_plant_serves_no_more_but_replays(own_client, vitrify, text, feed):
    request = {"feed": feed, "plant": "demo-law", "engine": "sqp"}
    recipe = own_client.post("/v1/optimize", json=request).json()
    own_client.post("/v1/plants", content=text.replace("name: demo-law", "name: second"))
    assert own_client.post("/v1/plants/demo-law/retire").status_code == 409
    assert own_client.post("/v1/plants/second/default").json()["is_default"]
    vitrify("plants", "retire", "demo-law")
    assert own_client.post("/v1/optimize", json=request).status_code == 422
    assert own_client.post("/v1/plants/demo-law/default").status_code == 409
    assert own_client.post(f"/v1/formulations/{recipe['id']}/replay").status_code == 200
    own_client.post("/v1/plants", content=vitrify("plants", "show", "demo-law", 1))
    listed = json.loads(vitrify("plants", "list", "--json"))
    assert listed == own_client.get("/v1/plants").json()
    assert [(it["version"], it["is_default"], it["retired_at"]) for it in listed] == [
        (2, False, None),
        (1, True, None),
    ]
