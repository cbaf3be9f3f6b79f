import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import kinetrace
from kinetrace import InputError, KinetraceError
from kinetrace.data.benchmarks import BENCHMARKS, read_benchmark
from kinetrace.data.folds import given_folds
from miniatures import lay_out
from support import SMALL


@pytest.mark.parametrize(
    ("name", "clips", "classes", "splits"),
    [
        ("kth", 2391, 6, {"test": (1528, 863)}),
        ("hmdb51", None, 51, dict.fromkeys("123", (3570, 1530))),
        ("ucf101", 13_320, 101, {"1": (9537, 3783), "2": (9586, 3734), "3": (9624, 3696)}),
        ("mpii", 3748, 64, dict.fromkeys(["8", "10", "16", "17", "18", "19", "20"])),
        ("charades", 9848, 157, {"test": (7985, 1863)}),
    ],
)
def test_the_official_annotations(real_data, tmp_path, name, clips, classes, splits):
    held = read_benchmark(name, tmp_path, annotations=real_data / "annotations")
    sizes = {fold.name: (fold.train.sum(), fold.test.sum()) for fold in given_folds(held.listed)}
    assert (len(held.listed), len(held.listed.classes)) == (clips or len(held.listed), classes)
    assert sizes == {split: counts or sizes[split] for split, counts in splits.items()}
    assert held.shortfalls == [f"{len(held.missing):,} of {len(held.missing):,} videos are missing"]


def test_real_folders(real_data):
    whole = read_benchmark("ut-interaction", real_data / "ut-interaction-1")
    assert (whole.shortfalls, len(given_folds(whole.listed))) == ([], 10)
    assert all(clip.labels == (clip.path.parent.name,) for clip in whole.listed.clips)
    facts = kinetrace.info(real_data / "samples/kth", benchmark="kth", annotations=real_data / "annotations")
    assert (facts["clips"], len(facts["missing"]), facts["unreadable"]) == (2391, 592, [])


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_miniature_is_recognised_and_called_partial(name, clips, tmp_path):
    result = kinetrace.evaluate(lay_out(name, tmp_path / "data", clips), benchmark=name, config=SMALL, jobs=1)
    assert result.benchmark.score > 0.7
    assert not result.benchmark.complete
    assert "classes are listed" in str(result.benchmark.shortfalls) or name == "ut-interaction"
    assert "background" not in result.classes
    assert not result.failed


def test_missing_videos_and_unused_clips(clips, tmp_path, monkeypatch):
    root = lay_out("hmdb51", tmp_path / "data", clips)
    with (root / "splits/jump_test_split1.txt").open("a") as file:
        file.write("gone.avi 1\nunused.avi 0\n")
    (root / "jump/unused.avi").touch()
    assert kinetrace.info(root, benchmark="HMDB51", jobs=1)["missing"] == [str(root / "jump/gone.avi")]
    result = kinetrace.evaluate(root, benchmark="hmdb51", config=SMALL, jobs=1)
    assert ("1 of 7 videos are missing" in result.benchmark.shortfalls, result.failed) == (True, [])
    with pytest.raises(KinetraceError, match="split cannot be '4'"):
        kinetrace.evaluate(root, benchmark="hmdb51", split="4")
    with pytest.raises(InputError, match=r"holds no 00sequences\.txt; put it there"):
        kinetrace.evaluate(root, benchmark="kth")


def test_charades_map_is_scikit_learns_but_for_videos_without_labels(clips, tmp_path):
    root = lay_out("charades", tmp_path / "data", clips)
    for number, actions in ((3, ""), (4, "c001 0 1")):  # two more jumps: one with no label, and one mislabelled
        (root / f"X{number}.mp4").symlink_to(clips / f"jump/person{number}_jump.mp4")
        with (root / "Charades_v1_test.csv").open("a") as file:
            file.write(f"X{number},S9,,{actions},1\n")
    result = kinetrace.evaluate(root, benchmark="charades", config=SMALL, jobs=1)
    truth = np.array([[name in trial.clip.labels for name in result.classes] for trial in result.trials])
    scores = np.array([list(prediction.scores.values()) for prediction in result.predictions])
    assert result.mean_average_precision == pytest.approx(average_precision_score(truth, scores))
    scores[~truth.any(axis=1)] = -1
    assert result.benchmark.score == pytest.approx(average_precision_score(truth, scores))
