"""The CPU time of `predict` with a default model of `hallucinate`, beside that of release 0.1.0; and its export."""

import subprocess
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import onnxruntime

import kinetrace
from footage import require_real_data
from measuring import installed, measure, print_table
from released import released_command


def seconds_to_predict(command, model, videos, folder):
    """Of all processes, on one thread and from a cold cache."""
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        return measure(*command, "predict", model, *videos, "--cache", cache, "--jobs", 1, "-q").cpu_seconds


def frames_of(video, fps):
    """As the manual says to take them."""
    with av.open(video) as container:
        pictures = list(container.decode(video=0))
    steps = np.diff(sorted(picture.time for picture in pictures)) * fps
    times = np.cumsum([0, *np.where(abs(steps - steps.round()) < 0.05, steps.round(), steps)])
    shown = times.searchsorted(np.arange(int(times[-1] + 1e-6) + 1) + 1e-6) - 1
    return np.array([pictures[n].to_ndarray(format="rgb24") for n in shown])


def exported(file, videos):
    """The largest difference in a probability, and the network's CPU seconds a clip."""
    model, options = kinetrace.load(file), onnxruntime.SessionOptions()
    kinetrace.export_onnx(model, file.with_suffix(".onnx"))
    options.intra_op_num_threads = 1
    session, differences, seconds = onnxruntime.InferenceSession(file.with_suffix(".onnx"), options), [], []
    for video, prediction in zip(videos, model.predict_many(videos), strict=True):
        frames, start = frames_of(video, model.recipe.analysis.video.fps), time.process_time()
        (found,) = session.run(None, {"frames": frames})
        seconds.append(time.process_time() - start)
        differences.append(np.abs(found - list(prediction.scores.values())).max())
    return max(differences), np.mean(seconds)


def main(folder):
    data = kinetrace.read_dataset(require_real_data().resolve() / "fights/labels.csv")
    (table := folder / "few.csv").write_text(
        "".join(["path,label\n", *(f"{c.path},{c.labels[0]}\n" for c in data.clips[::15])])
    )
    videos, rows = data.paths[7::8], {}
    for name, command in {"0.1.0": released_command(folder), "today": [installed("kinetrace")]}.items():
        subprocess.check_call(
            [*command, "train", table, "--method", "hallucinate", "-o", model := folder / f"{name}.model", "-q"]
        )
        one, many = (seconds_to_predict(command, model, videos[:count], folder) for count in (1, len(videos)))
        rows[name] = np.array([one, many, (many - one) / (len(videos) - 1)])
    rows["ratio"] = rows["today"] / rows["0.1.0"]
    header = ["CPU seconds", "one clip, with starting", f"{len(videos)} clips, with starting", "each further clip"]
    print_table(header, [[name, *(f"{value:.2f}" for value in values)] for name, values in rows.items()])
    difference, seconds = exported(model, [*videos, *sorted(require_real_data().glob("ut-*/*/*.avi"))[::6]])
    print(f"Exported: {seconds:.2f} CPU seconds a clip, decoded; probabilities differ by {difference:.4f} at most.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
