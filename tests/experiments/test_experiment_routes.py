import json
import time

import pytest
from click.testing import CliRunner

from vitrify.cli.group import main
from vitrify.learning.experiments.suggestion import Experiment


def finished(client, location):
    deadline = time.monotonic() + 120
    while (body := client.get(location).json())["state"] in ("queued", "running"):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return body


def test_glasses_come_marked_as_experiments_and_agree_with_the_other_routes(client, feed):
    body, key = {"feeds": [feed], "count": 3}, {"Idempotency-Key": feed["id"]}
    started = client.post("/v1/experiments", json=body, headers=key)
    assert started.status_code == 202
    location = started.headers["Location"]
    assert location == f"/v1/experiments/{started.json()['id']}"
    assert client.post("/v1/experiments", json=body, headers=key).headers["Location"] == location

    done = finished(client, location)
    assert (done["state"], done["simulated"]) == ("succeeded", True)
    assert done["progress"]["done"] == len(done["glasses"]) == 3
    assert "not recipes" in done["notice"]
    assert "additions" not in json.dumps(done)
    today = client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    compositions = [glass["composition"] for glass in done["glasses"]]
    predicted = client.post("/v1/predict", json={"glasses": compositions}).json()["predictions"]
    for glass, prediction in zip(done["glasses"], predicted, strict=True):
        assert (glass["kind"], glass["feed_id"]) == ("experiment", feed["id"])
        assert glass["waste_loading_today"] == pytest.approx(today["waste_loading"])
        assert glass["waste_loading"] > glass["waste_loading_today"]
        as_first_stored = {name: own for name, own in glass.items() if name != "unusualness"}
        assert Experiment.model_validate(as_first_stored).unusualness is None
        assert glass["out_of_range"] == prediction["out_of_range"]
        for name, own in prediction["properties"].items():
            assert glass["properties"][name]["interval"] == pytest.approx(own["interval"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"count": 0}, "count"),
        ({"count": 51}, "count"),
        ({"count": True}, "count"),
        ({"method": "best"}, "method"),
        ({"seed": -1}, "seed"),
        ({"feeds": []}, "feeds"),
        ({"plant": "nowhere"}, "nowhere"),
    ],
)
def test_a_bad_request_is_refused_at_once(client, feed, change, named):
    refused = client.post("/v1/experiments", json={"feeds": [feed]} | change)
    assert refused.status_code == 422
    assert named in refused.text


def test_a_bad_feed_is_named_by_its_place(client, feed):
    bad = feed | {"composition": feed["composition"] | {"Xx": 1}}
    refused = client.post("/v1/experiments", json={"feeds": [feed, bad]})
    assert refused.status_code == 422
    assert "feeds.1.composition.Xx" in refused.text
    assert client.post("/v1/experiments", json={"feeds": [feed] * 501}).status_code == 422
    assert client.get("/v1/experiments/j_00000000000000000000").status_code == 404


def test_the_command_reads_a_table_and_refuses_a_bad_row(environment, tmp_path):
    table = tmp_path / "feeds.csv"
    table.write_text("id,Na,Al,K,SO4,Cl\nA,5.4,0.34,0.1,0.05,0.07\n")
    command = ["experiments", str(table), "--unit", "mol/L", "--count", "2"]
    result = CliRunner().invoke(main, command, env=environment)
    assert result.exit_code == 0, result.output
    assert [glass["feed_id"] for glass in json.loads(result.stdout)["glasses"]] == ["A", "A"]

    table.write_text(table.read_text() + "B,5.4,much,0.1,0.05,0.07\n")
    result = CliRunner().invoke(main, command, env=environment)
    assert result.exit_code == 1
    assert "line 3" in result.output
