"""Opens a report in headless Chromium. The screenshot is saved beside the page."""

import json
import shutil
import subprocess

import pytest
from lxml import html
from matplotlib.image import imread

INJECTED_SCRIPT = "<script>document.title = 'injected'</script>"
"""Text for posts and labels. `open_page` fails if a page runs it."""

_PROBE_SCRIPT = """<script>onload = () => document.body.dataset.state = JSON.stringify({
  title: document.title,
  image_widths: [...document.images].map(image => image.naturalWidth),
  directions: [...document.querySelectorAll(".post")].map(p => getComputedStyle(p).direction),
  overflows: document.documentElement.scrollWidth > innerWidth,
})</script>"""


def open_page(path):
    """Return the rendered state and the text of a page, from a copy that may run scripts."""
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    tree = html.fromstring(path.read_text())
    assert not tree.xpath("//script | //link[not(starts-with(@href, 'data:'))]")
    assert all(source.startswith("data:") for source in tree.xpath("//@src"))
    copy, screenshot = path.with_name("probed.html"), path.with_suffix(".png")
    copy.write_text(path.read_text().replace("Content-Security-Policy", "none") + _PROBE_SCRIPT)
    command = [browser, "--headless", "--no-sandbox", "--disable-background-networking"]
    command += [f"--user-data-dir={path.parent / 'browser'}", "--window-size=1100,1800"]
    command += [f"--screenshot={screenshot}", "--dump-dom", copy.as_uri()]
    dom = html.fromstring(subprocess.check_output(command, text=True, timeout=120))
    assert imread(screenshot).std() > 0.02, "the screenshot is blank"
    state = json.loads(dom.body.get("data-state"))
    assert not state["overflows"] and state["title"] != "injected"
    return state | {"text": tree.text_content()}
