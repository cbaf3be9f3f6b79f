"""Every row of the page on reproducing the papers runs, in miniature."""

import json
import re
import shlex
import statistics
import tomllib
from pathlib import Path

import pytest

from miniatures import lay_out

ROOT = Path(__file__).parents[1]
ROWS = re.findall(
    r"\| `([\w+]+)`[^|]*\|[^|]*\| `((?:shi|wang)[^`]+)` \|", (ROOT / "docs/reproducing.md").read_text("utf-8")
)
SMALLER = {
    "tracker": ["tracker.max_scales=2"],
    "fisher": ["fisher.gaussians=2"],
    "bow": ["bow.words=20"],
    "dtd": ["dtd.channels=[2,2,2,2]", "dtd.epochs=2"],
    "backbone": ["backbone.side=32", "backbone.frames=16", "network.width=16", "network.epochs=2", "network.views=1"],
    "targets": ["targets.gaussians=2", "targets.words=20"],
}


def test_every_recipe_is_on_the_page():
    assert {row.split()[0] for _, row in ROWS} == {path.stem for path in ROOT.glob("recipes/*")}


@pytest.mark.parametrize(("benchmark", "row"), ROWS)
def test_a_row(benchmark, row, run, clips, request, tmp_path):
    name, *options = shlex.split(row)
    sections = tomllib.loads((recipe := ROOT / f"recipes/{name}.toml").read_text())
    settings = [setting for section in sections for setting in SMALLER.get(section, ())]
    settings += ["people.source=file"] * (benchmark == "mpii")
    settings += ["backbone.frames=64", "backbone.flow=false", "network.width=64"] * ("conv" in row)
    options += [part for setting in settings for part in ("--set", setting)]
    if "backbone" in sections:
        options += ["--weights", request.getfixturevalue("i3d_weights")]
    folder = lay_out(benchmark, tmp_path / "data", clips)
    status, out, err = run("evaluate", folder, "--benchmark", benchmark, "--config", recipe, "--json", *options)
    assert status == 0, err
    result = json.loads(out)
    assert result["clips"] >= 2
    assert not any(figures["unjudged"] for figures in result["per_class"].values())
    assert list(result["benchmark"]["splits"]) == [fold["name"] for fold in result["folds"]]
    assert result["benchmark"]["score"] == pytest.approx(statistics.fmean(result["benchmark"]["splits"].values()))
