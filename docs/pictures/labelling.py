"""Take the picture of the labelling page, with a third of one of the demo's recordings labelled."""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

SCORED_SECONDS = 16

demo = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    for video in demo.glob("*.mp4"):
        shutil.copy(video, folder)
    with (demo / "synthetic-recording.csv").open() as source, Path(folder, "labels.csv").open("w", newline="") as table:
        header, *rows = csv.reader(source)
        early = [row for row in rows if float(row[3]) <= SCORED_SECONDS]
        csv.writer(table).writerows([header, [rows[0][0], "(scored)", 0, SCORED_SECONDS], *early])
    command = [sys.executable, "-m", "kinetrace", "label", ".", "-o", "labels.csv", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 600})
        page.goto(server.stdout.readline())
        page.get_by_role("button", name="synthetic-recording").click()
        page.get_by_text("Suggestions are up to date").wait_for(timeout=120_000)
        for key in ["l", "l", "ArrowDown", *["ArrowRight"] * 20]:
            page.keyboard.press(key)
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(__file__).with_suffix(".png"))
        server.terminate()
