"""How training grows from 1 to 10 hours of labelled synthetic recordings, with and without a cache."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from animal import random_script, write_animal
from measuring import installed, measure, print_table

HOURS = (1, 10)
LENGTHS = {"run": (1, 5), "spin": (1, 6), "freeze": (2, 20), "shake": (0.4, 0.8)}


def half_an_hour(folder, number):
    if not (table := folder / f"{number}.rows").exists():
        rows = write_animal(folder / f"{number}.mp4", random_script(1800, LENGTHS, seed=number), seed=number)
        table.write_text("".join(f"{path.name},{name},{start:.2f},{end:.2f}\n" for path, name, start, end in rows))
    return table.read_text()


def main(folder):
    with ProcessPoolExecutor() as pool:
        tables = list(pool.map(partial(half_an_hour, folder), range(2 * max(HOURS))))
    used = {}
    for hours in HOURS:
        (table := folder / "labels.csv").write_text("".join(["path,label,start,end\n", *tables[: 2 * hours]]))
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            command = (installed("kinetrace"), "train", table, "-o", folder / "model", "--size", 72, "--cache", cache)
            for state in ("cold", "cached"):
                used[state, hours] = measure(*command, "-q")
    rows = [
        [state, hours, f"{wall:.0f}", f"{wall / used[state, HOURS[0]].wall_seconds:.1f}", f"{peak:.0f} MB"]
        for (state, hours), (wall, _, peak) in sorted(used.items())
    ]
    print_table(["cache", "hours", "seconds", "against one hour", "peak memory"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recordings here")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().keep or Path(scratch))
