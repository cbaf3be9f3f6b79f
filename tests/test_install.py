import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_plain_install_runs_the_demo_and_both_programs(tmp_path):
    def run(program, *arguments):
        return subprocess.check_output([tmp_path / "env/bin" / program, *arguments], cwd=tmp_path, text=True)

    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "env"])
    run("pip", "install", "--quiet", Path(__file__).parents[1])
    assert "wave-01.mp4\twave" in run("kinetrace", "demo")
    for program in ("DenseTrack", "DenseTrackStab"):
        assert run(program, "kinetrace-demo/synthetic-clips/wave/wave-01.mp4").split("\n")[0].count("\t") == 436
