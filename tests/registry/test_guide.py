import json
import re
import runpy
import shlex


def test_the_guide_reaches_a_recipe(vitrify, example, monkeypatch):
    root = example.parents[1]
    monkeypatch.chdir(root)
    blocks = re.findall(r"```sh\n(.*?)```", (root / "docs/own-data.md").read_text(), re.DOTALL)
    for line in "".join(blocks).splitlines():
        program, *words = shlex.split(line)
        assert program == "vitrify"
        printed = vitrify(*words)

    recipe = json.loads(printed)
    glass = {name: 100 * fraction for name, fraction in recipe["glass"].items()}
    truth = runpy.run_path(str(example / "simulate.py"))
    assert 4 < truth["viscosity_pa_s"](glass) < 10
    assert truth["boron_release_g_per_l"](glass) < 1
    assert recipe["properties"]["homogeneous"]["interval"][0] >= 0.8
    assert truth["chance_of_no_yellow_phase"](glass) >= 0.8
    assert glass["Na2O"] + 0.22 * glass["Cs2O"] <= 12
    assert recipe["waste_loading"] > 0.15
    assert {model["origin"] for model in recipe["models"].values()} == {"simulated"}
