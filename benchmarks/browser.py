"""A real browser for the review's benchmarks."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

WINDOW = {"width": 1440, "height": 900}


@contextmanager
def new_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(120_000)
        yield page
