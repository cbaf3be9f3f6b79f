import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_plain_install_runs_the_demo_and_both_programs(source, tmp_path):
    def run(program, *arguments):
        return subprocess.check_output([tmp_path / "env/bin" / program, *arguments], cwd=tmp_path, text=True)

    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "env"])
    if source == "wheel":
        run("pip", "wheel", "--quiet", "--no-deps", ROOT)
    run("pip", "install", "--quiet", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    assert "wave-01.mp4\twave" in run("kinetrace", "demo")
    for program in ("DenseTrack", "DenseTrackStab"):
        assert run(program, "kinetrace-demo/synthetic-clips/wave/wave-01.mp4").split("\n")[0].count("\t") == 436
    saved = ("kinetrace-demo/synthetic-new-clips", "--model", "kinetrace-demo/synthetic-model.safetensors")
    assert "Accuracy" in run("kinetrace", "evaluate", *saved, "--report", "report.html")
