"""The default method beside `fisher`: on few clips, on order in time, on motion that it has not seen, and in cost."""

import argparse
import logging
import tempfile
from pathlib import Path

import cv2
import numpy as np

import kinetrace
from footage import grey_frames, require_real_data, shaken
from kinetrace.video.probing import probe
from kinetrace.video.writing import encode_mp4
from measuring import installed, measure, print_table

METHODS = ("auto", "fisher")
UT, UCF, FIGHTS = "ut-interaction-1", "ucf9", "fights"
DRAWS = 10


def listed(name: str) -> kinetrace.Dataset:
    return kinetrace.read_dataset(require_real_data() / name / "labels.csv")


def few() -> None:
    data, random, accuracies = listed(UT), np.random.default_rng(0), []
    for _ in range(DRAWS):
        chosen = random.choice(sorted({clip.group for clip in data.clips}), 3, replace=False)
        known, new = (data.where((clip.group in chosen) == side for clip in data.clips) for side in (True, False))
        accuracies.append([kinetrace.evaluate(new, model=kinetrace.train(known, each)).accuracy for each in METHODS])
    print_table(
        ["UT-Interaction", *METHODS], [["3 sequences, 7 tested", *(f"{a:.1%}" for a in np.mean(accuracies, 0))]]
    )


def order() -> None:
    data, videos, labels, groups = listed(UT), [], [], []
    for group in sorted({clip.group for clip in data.clips}):
        paths = {clip.labels[0]: clip.path for clip in data.clips if clip.group == group}
        parts = {name: [cv2.resize(f, (320, 240)) for f in grey_frames(paths[name])] for name in ("kick", "push")}
        videos += [parts["kick"] + parts["push"], parts["push"] + parts["kick"]]
        labels += ["kick, push", "push, kick"]
        groups += [group] * 2
    logging.disable(logging.WARNING)  # each pair is rightly named as the same footage
    joined = kinetrace.read_dataset(videos, labels=labels, groups=groups)
    accuracies = [kinetrace.evaluate(joined, each, source_fps=30).accuracy for each in METHODS]
    logging.disable(logging.NOTSET)
    print_table(["UT-Interaction", *METHODS], [["which came first", *(f"{a:.1%}" for a in accuracies)]])


def refused(model: kinetrace.Model, videos: list[Path]) -> str:
    """Of those in which anything moves."""
    reasons = [each.reason or "" for each in model.predict_many(videos)]
    count = sum("unlike" in reason for reason in reasons)
    moving = count + reasons.count("")
    return f"{count} of {moving} ({count / moving:.0%})"


def foreign() -> None:
    sets, rows = {name: listed(name) for name in (UT, UCF, FIGHTS)}, []
    for name, data in sets.items():
        model = kinetrace.train(data)
        rows.append([name, *("" if other is data else refused(model, other.paths) for other in sets.values())])
    print_table(["a model of", *(f"refuses of {name}" for name in sets)], rows)
    models = (model, kinetrace.train(sets[FIGHTS], "fisher"))
    shares = [np.mean([each.label == "fight" for each in m.predict_many(sets[UCF].paths)]) for m in models]
    print_table(["a model of the fights", *METHODS], [[f"calls {UCF} a fight", *(f"{s:.0%}" for s in shares)]])


def copies() -> None:
    """Of clips that the model was not trained on. All copies are grey, and encoded anew."""
    kinds = {
        "re-encoded": (lambda frames: frames, 32),
        "shaken": (shaken, 20),
        "darkened": (lambda frames: [(0.4 * frame).astype(np.uint8) for frame in frames], 20),
    }
    rows = []
    for name, folds in {UT: {"1", "2", "3"}, UCF: {"1"}, FIGHTS: {"1"}}.items():
        data = listed(name)
        known, new = (data.where((clip.fold in folds) == side for clip in data.clips) for side in (False, True))
        model = kinetrace.train(known)
        with tempfile.TemporaryDirectory() as folder:
            for number, path in enumerate(new.paths):
                frames, fps = grey_frames(path), probe(path).fps
                for kind, (change, quality) in kinds.items():
                    timed = ((n / fps, np.dstack([frame] * 3)) for n, frame in enumerate(change(frames)))
                    with Path(folder, f"{kind}-{number}.mp4").open("wb") as file:
                        encode_mp4(file, timed, quality=quality)
            rows.append([name, *(refused(model, sorted(Path(folder).glob(f"{kind}-*"))) for kind in kinds)])
    print_table(["a model of", *(f"refuses {kind}" for kind in kinds)], rows)


def cost() -> None:
    """Whole commands, on all cores. Predicting is for the same clips."""
    rows = []
    for name in (UT, "gestures"):
        data, seconds = require_real_data() / name, []
        for method in METHODS:
            with tempfile.TemporaryDirectory() as folder:
                model, caches = Path(folder, "model"), [("--cache", Path(folder, c), "--quiet") for c in "ab"]
                train = (installed("kinetrace"), "train", data / "labels.csv", "-o", model, "--method", method)
                predict = (installed("kinetrace"), "predict", model, data)
                commands = [(*train, *caches[0])] * 2 + [(*predict, *caches[1])] * 2
                seconds.append([measure(*command).wall_seconds for command in commands])
        rows.append([name, *(f"{own / other:.2f} ({own:.0f} s)" for own, other in zip(*seconds, strict=True))])
    print_table(["auto's time against fisher's", "train, cold", "cached", "predict, cold", "cached"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (few, order, foreign, copies, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
