import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from dcspc.review import ReviewApp
from dcspc.review.app import remote

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def _learners_process():
    process = remote.start_process()
    yield process
    remote.end_process(process)


@pytest.fixture
def start(_learners_process, monkeypatch):
    """Starts an app. All share the learner's process, whose imports take longer than a test."""
    monkeypatch.setattr(remote, "start_process", lambda: _learners_process)
    monkeypatch.setattr(remote, "end_process", lambda _: None)
    monkeypatch.setattr("dcspc.review.app.desk.HEAD_START", 0)
    monkeypatch.setattr("dcspc.review.app.desk.PAUSE", 0)
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(ReviewApp(*arguments, **options))


@pytest.fixture
def pile(folder, tmp_path):
    """A third of the digits, as files that a test may change."""

    def skipped(_, names):
        return [one for one in names if one.endswith("png") and int(one[:3]) % 3]

    return shutil.copytree(folder, tmp_path / "pile", ignore=skipped)


@pytest.fixture
def visit(browser):
    """Opens a tab. An error in the page, an alert or a request to elsewhere fails the test."""
    trouble = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(30_000)

        def open_tab(address, screen=""):
            page, own = context.new_page(), (address, "data:", "blob:")
            for event in ("pageerror", "dialog"):
                page.on(event, lambda found: trouble.append(found))
            page.on("request", lambda one: one.url.startswith(own) or trouble.append(one.url))
            page.goto(address + screen)
            page.wait_for_selector("header")
            return page

        yield open_tab
    assert not trouble
