"""What camera compensation is worth: UT-Interaction under synthetic camera shake."""

import csv
import tempfile
from pathlib import Path

import numpy as np

import kinetrace
from footage import grey_frames, require_real_data, shaken
from kinetrace.video.writing import write_mp4
from measuring import print_table

CAMERAS = ("moving", "fixed")


def main() -> None:
    source = require_real_data() / "ut-interaction-1"
    rows = list(csv.DictReader((source / "labels.csv").read_text().splitlines()))
    with tempfile.TemporaryDirectory() as folder:
        table, stills = Path(folder) / "labels.csv", []
        table.write_text((source / "labels.csv").read_text().replace(".avi", ".mp4"))
        for seed, row in enumerate(rows):
            frames = grey_frames(source / row["path"])
            colour = (np.dstack([frame] * 3) for frame in shaken(frames, seed=seed))
            write_mp4((Path(folder) / row["path"]).with_suffix(".mp4"), colour, fps=30)
            if seed % 6 == 0:
                stills.append(shaken(frames[:1] * 50, seed=seed))

        results = []
        for camera in CAMERAS:
            tracker = kinetrace.TrackerSettings(camera=camera)
            count = np.mean([len(kinetrace.extract_trajectories(still, tracker=tracker)) for still in stills])
            result = kinetrace.evaluate(table, camera=camera, cache=Path(folder) / "cache")
            low, high = result.accuracy_interval
            results.append([camera, f"{count:,.0f}", f"{result.accuracy:.1%} ({low:.1%} to {high:.1%})"])
    print_table(["--camera", "trajectories in 50 frames of a shaken still scene", "accuracy on shaken clips"], results)


if __name__ == "__main__":
    main()
