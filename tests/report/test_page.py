import html
import re
import shutil
import tomllib

import numpy as np
import pytest

import kinetrace
from kinetrace.model.recipe import Recipe
from support import SMALL, write_recording, write_table

NASTY = "<img src=x onerror=alert(1)> $\\bad$ {{ 7 }} 波 مرحبا"


@pytest.fixture(scope="module")
def evaluation(clips, new_clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    mislabelled = shutil.copy(new_clips / "wave/person0_wave.mp4", folder / "<script>.mp4")
    rows = [(path, NASTY if path.parent.name == "wave" else path.parent.name) for path in sorted(clips.glob("*/*"))]
    table = write_table(folder / "t.csv", "path,label", [*rows, (mislabelled, "jump"), ("<b>gone.mp4", "jump")])
    return kinetrace.evaluate(table, config=SMALL, diagnose=True, jobs=1)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_in_a_browser(evaluation, browser, tmp_path, width):
    kinetrace.write_report(evaluation, file := tmp_path / "report.html", command="kinetrace evaluate '<t>.csv'")
    page, faults, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    play = "v => v.play().then(() => new Promise(done => v.ontimeupdate = () => v.currentTime && done(v.videoWidth)))"
    assert {video.evaluate(play) for video in page.locator("video").all()} == {160}
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert (faults, [url for url in requests if not url.startswith("data:")]) == ([], [file.as_uri()])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    worst = page.locator("figcaption").first.inner_text()
    assert f"Labelled jump, taken for {NASTY}" in worst
    assert "<script>.mp4" in worst
    assert "<b>gone.mp4: no such file" in page.inner_text("body")


def test_the_page_of_recordings(browser, tmp_path):
    script = [("jump", 2), (None, 2), ("wave", 2)] * 2
    rows = [row for seed in range(2) for row in write_recording(tmp_path / f"<i>{seed}.mp4", script, seed=seed)]
    named = [(path, NASTY if label == "wave" else label, *span) for path, label, *span in rows]
    result = kinetrace.evaluate(write_table(tmp_path / "t.csv", "path,label,start,end", named), config=SMALL, jobs=1)
    kinetrace.write_report(result, file := tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto(file.as_uri())
    assert page.locator(".curves figcaption").all_inner_texts() == [NASTY, "jump"]
    assert ["<i>" in text for text in page.locator(".wide figcaption").all_inner_texts()] == [True, True]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_gives_the_settings_and_a_learning_curve(evaluation, tmp_path):
    kinetrace.write_report(evaluation, tmp_path / "report.html")
    settings = re.findall("<pre>(.*?)</pre>", (tmp_path / "report.html").read_text("utf-8"), re.DOTALL)[-1]
    assert Recipe.from_table(tomllib.loads(html.unescape(settings))) == evaluation.recipe
    assert [point.clips for point in evaluation.learning_curve] == [6, 13]
    assert evaluation.learning_curve[-1].accuracy == evaluation.accuracy


@pytest.mark.parametrize("network", [{}, {"network": {"width": 32, "epochs": 12, "views": 0, "learning_rate": 0.003}}])
def test_hallucination_errors_fall_and_watching_changes_nothing(clips, i3d_weights, tmp_path, network):
    rows = [
        (path, path.parent.name, "test" if "0" in path.name else "train")
        for path in sorted(clips.glob("*/person[012]*"))
    ]
    table = write_table(tmp_path / "t.csv", "path,label,split", rows)
    watched, plain = (
        kinetrace.evaluate(table, "hallucinate", config=SMALL | network, weights=i3d_weights, diagnose=diagnose)
        for diagnose in (True, False)
    )
    assert watched.predictions == plain.predictions
    first, *_, last = (errors for errors in watched.stream_errors if errors.stream == "fv1")
    bins = np.arange(len(first.training))
    assert last.training @ bins < first.training @ bins
    assert last.test.sum() == pytest.approx(1)
    kinetrace.write_report(watched, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8").count("Errors of stream") == 3


def test_reports_of_a_saved_model_and_of_a_comparison(run, clips, new_clips, model_file, tmp_path):
    assert run("evaluate", new_clips, "--model", model_file, "--report", "a.html")[0] == 0
    assert "No clip got a wrong label" in (tmp_path / "a.html").read_text("utf-8")
    status, out, _ = run("compare", new_clips, "--config", "small.toml", "--folds", "2", "--report", "a.html")
    assert (status, "within noise" in out, "kinetrace train" in out) == (0, True, True)
    assert "Methods, on the same folds" in (tmp_path / "a.html").read_text("utf-8")
