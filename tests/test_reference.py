"""Every public name is documented in full, and every example in a docstring runs."""

import dataclasses
import doctest
import inspect
import re
import shutil
import typing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import kinetrace
import kinetrace.encoding
from support import store, write_recording

PACKAGE = Path(kinetrace.__file__).parent
PUBLIC = {name: getattr(module, name) for module in (kinetrace, kinetrace.encoding) for name in module.__all__}
PUBLIC |= {f"Model.{name}": getattr(kinetrace.Model, name) for name in ("predict", "predict_many", "transform", "save")}
PUBLIC["Stream.push"] = kinetrace.Stream.push
WITH_EXAMPLES = [
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
    for file in sorted(PACKAGE.rglob("*.py"))
    if b">>> " in file.read_bytes()
]


def sections(thing):
    _, *parts = re.split(r"^(\w+)\n-{4,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The names that a section lists. Their descriptions are indented."""
    return {name.strip("* ") for line in re.findall(r"^\S[^:\n]*", section, re.MULTILINE) for name in line.split(",")}


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)])
def test_a_function(name):
    found, signature = sections(PUBLIC[name]), inspect.signature(PUBLIC[name])
    assert entries(found["Parameters"]) == set(signature.parameters) - {"self"}
    assert ("Returns" in found) == (signature.return_annotation is not None)
    assert entries(found["Raises"]) <= {"KinetraceError", "InputError", "ValueError"}
    assert ">>> " in found["Examples"]


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if inspect.isclass(thing)])
def test_a_class(name):
    found = sections(kind := PUBLIC[name])
    if typing.is_typeddict(kind):
        own = set(kind.__annotations__) - set(kinetrace.RunOptions.__annotations__ if name == "Options" else ())
    elif dataclasses.is_dataclass(kind):
        own = {each.name for each in dataclasses.fields(kind)}
    else:
        own = set(inspect.signature(kind.__init__).parameters) - {"self", "args", "kwargs"}
    assert own <= entries(found.get("Parameters", "") + found.get("Attributes", ""))
    assert ">>> " in found["Examples"]


@pytest.fixture(scope="module")
def examples_files(clips, new_clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(clips, folder / "clips")
    shutil.copy(new_clips / "wave/person0_wave.mp4", folder / "new.mp4")
    store(folder / "new.mp4", folder / "stored.txt")
    write_recording(folder / "long.mp4", [("jump", 2), (None, 2), ("wave", 2)])
    kinetrace.train(clips).save(folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, examples_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples_files, tmp_path / "here"))
    failed, run = doctest.testmod(import_module(module), extraglobs={"kinetrace": kinetrace, "np": np, "Path": Path})
    assert (failed, run > 0) == (0, True)
