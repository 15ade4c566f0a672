"""Photographs the reports that the manual shows. It needs Chromium, OpenCV, torch and scikit-image."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import skimage.data
from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parents[1]
WIDTH, MARGIN = 900, 8

# Each picture's command, the status that it must exit with, and the element at which the picture ends.
SCREENSHOTS = {
    "run": ("run thumbs.py:resize --like opencv.linear --matrix small", 1, "[id^=cause-]"),
    "diff": ("diff pillow.bicubic opencv.cubic --image rocket.jpg --size 288x192", 0, ".viewer"),
    "bench": ("bench pillow.bilinear torch.bilinear-aa --matrix timing-preprocessing", 0, ".charts figure"),
}


def write_inputs(folder):
    """Save the tutorial's function, and SpaceX's public-domain photograph of a launch."""
    tutorial = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    (folder / "thumbs.py").write_text(re.search(r"(?s)```py\n(.*?)```", tutorial)[1], encoding="utf-8")
    shutil.copy(Path(skimage.data.data_dir, "rocket.jpg"), folder)


def write_report(folder, command, status):
    outcome = subprocess.run([sys.executable, "-m", "resizecheck", *shlex.split(command)], cwd=folder)
    if outcome.returncode != status:
        sys.exit(f"resizecheck {command} exited with {outcome.returncode}, not {status}.")
    return folder / "resizecheck-out/report.html"


def photograph(tab, report, last_element):
    tab.goto(report.as_uri())
    box = tab.locator(last_element).first.bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
    return Image.open(io.BytesIO(tab.screenshot(full_page=True, clip=clip)))


def take(names):
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary)
        write_inputs(folder)
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.set_viewport_size({"width": WIDTH, "height": 800})
        for name in names:
            command, status, last_element = SCREENSHOTS[name]
            picture = photograph(tab, write_report(folder, command, status), last_element)
            picture.save(DOCS / f"images/{name}.webp", quality=80, method=6)


if __name__ == "__main__":
    take(sys.argv[1:] or SCREENSHOTS)
