"""Opens a page in headless Chromium, and notes all that it asks for or complains of."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def opened(path):
    """Yields the page. It must cause no message in the console, and no request but for itself."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium")
    complaints, asked = [], set()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET, chromium_sandbox=os.geteuid() != 0)
        page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: asked.add(request.url))
        page.goto(path.as_uri())
        yield page
        browser.close()
    assert (complaints, asked) == ([], {path.as_uri()})
