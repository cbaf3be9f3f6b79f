"""A Numba whose private parts have changed costs speed, and nothing else."""

import os
import subprocess
import sys

import pytest

CHANGES = {
    "none": "",
    "a newer release": "numba.version_info = numba.version_info._replace(short=(9, 0))",
    "the runtime has moved": "del numba.core.runtime.rtsys",
    "the cache is closed": """
class Closed(numba.core.dispatcher.FunctionCache):
    def __setattr__(self, name, value):
        assert not name.endswith("_overload")
        super().__setattr__(name, value)
numba.core.dispatcher.FunctionCache = Closed""",
    "its class has moved": "del numba.core.caching.FunctionCache",
}
SCRIPT = """
import numba, numba.core.runtime, numpy as np
numba.njit(lambda: np.ones(1))()
{change}
from summing import summed
print(summed(np.ones(8, np.float32)), len(summed.stats.cache_hits))
"""
KERNEL = """
from kinetrace.simd import kernel, load, sqrt, total
@kernel
def summed(values):
    return total(sqrt(load(values, 0)))
"""


def run(folder, change=""):
    (folder / "script.py").write_text(SCRIPT.format(change=change))
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    return subprocess.check_output([sys.executable, folder / "script.py"], env=env, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    ((folder := tmp_path_factory.mktemp("kernel")) / "summing.py").write_text(KERNEL)
    assert run(folder) == "8.0 0\n"
    return folder


@pytest.mark.parametrize("change", CHANGES)
def test_a_kernel_is_loaded_from_the_cache(folder, change):
    assert run(folder, CHANGES[change]) == "8.0 1\n"


def test_a_damaged_cache_is_compiled_again(folder):
    for file in folder.rglob("*.nbi"):
        file.write_bytes(b"damage")
    assert [run(folder), run(folder)] == ["8.0 0\n", "8.0 1\n"]
