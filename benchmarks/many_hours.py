"""How training grows from 1 to 10 hours of labelled synthetic recordings, each time from a cold cache."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from animal import random_script, write_animal
from measuring import installed, measure, print_table, run_in_folder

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
    used = []
    for hours in HOURS:
        (table := folder / "labels.csv").write_text("".join(["path,label,start,end\n", *tables[: 2 * hours]]))
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            options = ("-o", folder / "model", "--size", 72, "--cache", cache, "-q")
            used.append(measure(installed("kinetrace"), "train", table, *options))
    rows = [
        [hours, f"{wall:.0f}", f"{wall / used[0].wall_seconds:.1f}", f"{peak:.0f} MB"]
        for hours, (wall, _, peak) in zip(HOURS, used, strict=True)
    ]
    print_table(["hours", "seconds", "against the first", "peak memory"], rows)


if __name__ == "__main__":
    run_in_folder(main, __doc__)
