"""The manual's commands and examples run, and its links, defaults and layout are true."""

import ast
import graphlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from kinetrace.cli.app import app
from kinetrace.model.methods import METHODS
from kinetrace.model.recipe import Recipe
from miniatures import lay_out
from support import SMALL_TOML, store, write_recording, write_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Installing is tested by test_install.py. The papers' recipes are swapped for a small one; test_recipes.py runs them.
_SHELL = "set -eo pipefail; pip() { :; }; pipx() { :; }\n"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def having(language, slow=()):
    pages = [page for page in PAGES if blocks(page, language)]
    cases = [pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in slow)) for page in pages]
    return pytest.mark.parametrize("page", cases)


@pytest.fixture
def readers_folder(page, clips, new_clips, model_file, tmp_path, monkeypatch):
    """The files that the manual takes its reader to have. The tutorial makes its own."""
    monkeypatch.chdir(tmp_path)
    if page.name == "tutorial.md":
        return
    shutil.copytree(clips, "clips")
    shutil.copy(new_clips / "wave/person0_wave.mp4", "new.mp4")
    shutil.copy(model_file, "model.safetensors")
    rows = write_recording(tmp_path / "long.mp4", [("jump", 2), (None, 2), ("wave", 2)] * 2)
    for name in ("segments.csv", "labels.csv"):
        write_table(tmp_path / name, "path,label,start,end", rows)
    (tmp_path / "videos").mkdir()
    shutil.copy("long.mp4", "videos")
    lay_out("hmdb51", tmp_path / "hmdb51", clips)
    (tmp_path / "recipes").mkdir()
    for recipe in ROOT.glob("recipes/*"):
        (tmp_path / "recipes" / recipe.name).write_text(f'method = "fisher"\n{SMALL_TOML}')
    for video in clips.glob("[jw]*/person[01]*") if page.name == "migration.md" else ():
        store(video, tmp_path / "stored" / video.parent.name / f"{video.stem}.txt")


@having("python")
def test_python_examples(page, readers_folder, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert capsys.readouterr().out.startswith("wave")


@having("sh", slow=[page.name for page in PAGES[1:]])
def test_commands(page, readers_folder, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    script, log = _SHELL + "".join(blocks(page, "sh")).replace("8786", port), tmp_path / "log"
    with (
        log.open("w") as file,
        subprocess.Popen(["bash", "-c", script], env=env, stdout=file, stderr=file, process_group=0) as shell,
    ):
        status = shell.wait()
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)  # what it left in the background
    assert status == 0, log.read_text()[-2000:]


@having("console")
def test_commands_that_do_not_end_are_spelled_right(page):
    for line in "".join(blocks(page, "console")).splitlines():
        _, name, *arguments = shlex.split(line)
        get_command(app).commands[name].make_context(name, arguments)


def test_imports_point_only_up_the_architectures_list():
    layers = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text("utf-8"), re.MULTILINE)
    package = ROOT / "src/kinetrace"
    assert sorted(layers) == sorted(path.parent.name for path in package.glob("*/__init__.py"))
    for file in (file for file in package.rglob("*.py") if not file.name.startswith("__")):
        own = file.relative_to(package).parts[0]
        allowed = layers[: layers.index(own) + 1] if own in layers else []
        used = set(re.findall(r"from kinetrace\.(\w+)", file.read_text("utf-8"))) & set(layers)
        assert used <= set(allowed), file


def test_the_architecture_names_what_exists():
    text, package = (ROOT / "docs/architecture.md").read_text("utf-8"), ROOT / "src/kinetrace"
    for folder, file in re.findall(r"^\| `(\w+)/`.*`(\w+\.py)` \|$", text, re.MULTILINE):
        assert (package / folder / file).is_file()
    source = "".join(file.read_text("utf-8") for file in package.rglob("*.py"))
    names = set(re.findall(r"`([A-Z]\w+|[a-z]+_\w+)`", text))
    assert {name for name in names if not re.search(rf"(class|def) {name}\b|^{name}\b", source, re.MULTILINE)} == set()


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and for type checking count too. The package's own lazy names do not."""
    package, imports = ROOT / "src/kinetrace", {}
    for file in package.rglob("*.py"):
        name = ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        nodes = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)]
        imports[name] = [(f"{node.module}.{each.name}", node.module) for node in nodes for each in node.names]
    graph = {
        name: {whole if whole in imports else module for whole, module in found} for name, found in imports.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph | {"kinetrace": set()}).static_order())) > 200


def test_no_code_tests_a_methods_name():
    pattern = rf"method\w* *(==|!=|in|not in) *[(\[{{]?[\"']({'|'.join(METHODS)})"
    assert [file for file in (ROOT / "src").rglob("*.py") if re.search(pattern, file.read_text("utf-8"))] == []


@pytest.mark.parametrize("method", METHODS)
def test_the_documented_defaults(method):
    documented = tomllib.loads(blocks(ROOT / "docs/settings.md", "toml")[0])
    deep = tomllib.loads(blocks(ROOT / "docs/deep.md", "toml")[0])
    dtd = tomllib.loads(blocks(ROOT / "docs/dtd.md", "toml")[0])
    if method == "auto":
        for section, own in tomllib.loads(blocks(ROOT / "docs/settings.md", "toml")[1]).items():
            documented[section] |= own
    if method == "dtd":
        documented["fisher"] |= dtd["fisher"]
    assert Recipe.from_table(dtd | documented | deep | {"method": method}) == Recipe.from_table(
        {"method": method, "network": {}, "people": {}}
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / file if file else page).read_text("utf-8", errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
