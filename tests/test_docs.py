"""The manual's examples run, and its links and defaults are true."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from kinetrace.methods.recipe import METHODS, Recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, clips, new_clips, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(clips, "clips")
    shutil.copy(new_clips / "wave/person0_wave.mp4", "new.mp4")
    for block in blocks(page, "python"):
        exec(block, {})
    assert capsys.readouterr().out.startswith("wave")


@pytest.mark.parametrize("method", METHODS)
def test_the_documented_defaults(method):
    documented = tomllib.loads(blocks(ROOT / "docs/settings.md", "toml")[0])
    deep = tomllib.loads(blocks(ROOT / "docs/deep.md", "toml")[0])
    dtd = tomllib.loads(blocks(ROOT / "docs/dtd.md", "toml")[0])
    if method == "dtd":
        documented["fisher"] |= dtd["fisher"]
    assert Recipe.from_table(dtd | documented | deep | {"method": method}) == Recipe.from_table(
        {"method": method, "network": {}, "people": {}}
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / file if file else page).read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
