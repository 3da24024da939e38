"""Nothing that the page has shown as done is lost, and nothing else is shown as done."""

import re
import signal
import sqlite3
from contextlib import closing

import psutil
from playwright.sync_api import expect

from dcspc.export import train_model
from dcspc.review import Review


def accept_first(page, count):
    page.wait_for_selector(".tile")
    for key in ("Home", *["ArrowRight"] * (count - 1), "u", "a"):
        page.keyboard.press(key)


def test_a_reload_a_closed_tab_and_two_tabs_lose_nothing(start, visit, named, pile):
    address = start(named, pile).address
    one, other = visit(address, "#cluster=0"), visit(address, "#cluster=0")
    other.locator(".tile").nth(1).click()
    other.locator(".tile").nth(9).click()
    accept_first(one, 3)
    expect(one.locator(".progress")).to_contain_text("3 of")
    one.reload()
    expect(one.locator(".progress")).to_contain_text("3 of")
    expect(other.locator(".progress")).to_contain_text("3 of")
    other.keyboard.press("s")  # of its two, one has been answered since, and keeps that
    expect(other.get_by_role("status")).to_contain_text("Set 1 image aside")
    other.close()
    one.close()
    expect(visit(address).locator(".toolbar")).to_contain_text("3 of 179 checked")
    review = Review(named, pile)
    assert (len(review.answers()), len(review.aside())) == (3, 1)


def test_a_killed_server_is_told_of_and_loses_nothing(launch, start, visit, named, pile, until):
    start(named, pile)  # so that the command starts from what this one has stored
    with launch("review", named, "--no-browser") as server:
        try:
            page = visit(re.search(r"http://\S+", server.stderr.readline())[0], "#cluster=0")
            accept_first(page, 4)
            expect(page.locator(".progress")).to_contain_text("4 of")
            until(psutil.Process(server.pid).children)
            children = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.send_signal(signal.SIGKILL)
    expect(page.get_by_role("dialog")).to_contain_text("The server is gone")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_visible()
    until(lambda: not any(one.is_running() and one.status() != "zombie" for one in children))
    expect(visit(start(named).address).locator(".toolbar")).to_contain_text("4 of 180 checked")


def test_after_a_dropped_connection_nothing_unseen_is_selected(start, visit, named, pile):
    page = visit(start(named, pile).address, "#cluster=0")
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (text) { (window.own = this), send.call(this, text) };
    }""")
    page.wait_for_function("() => window.own")
    page.locator(".tile").first.click()
    page.evaluate("own.close()")
    expect(page.get_by_role("status")).to_contain_text("The connection is back")
    expect(page.locator(".tile").first).to_have_attribute("aria-selected", "false")
    accept_first(page, 2)
    expect(page.locator(".progress")).to_contain_text("2 of")


def test_an_answer_that_cannot_be_written_is_not_shown_as_done(start, visit, named, pile):
    page = visit(start(named, pile).address, "#cluster=0")
    with closing(sqlite3.connect(f"{named}.answers", isolation_level=None)) as file:
        file.execute(
            "CREATE TRIGGER t BEFORE INSERT ON marks BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
        accept_first(page, 2)
        expect(page.get_by_role("status")).to_contain_text("Check its disk")
        expect(page.locator(".progress")).to_contain_text("0 of")
        file.execute("DROP TRIGGER t")
    page.keyboard.press("a")  # they are still selected
    expect(page.locator(".progress")).to_contain_text("2 of")


def test_a_file_that_has_changed_is_not_shown_for_the_old_one(start, visit, named, pile):
    first, second = Review(named, pile).members(0)[:2]
    address = start(named, pile).address
    (pile / first).write_bytes((pile / second).read_bytes())
    page = visit(address, "#cluster=0")
    expect(page.get_by_label(first)).to_have_text("File changed or gone")
    page = visit(start(named, pile).address)  # the stored pile serves, until the learner has looked
    expect(page.locator("h1")).to_have_text("179 images in 3 clusters")


def test_a_model_trained_anew_keeps_the_answers_and_the_page(start, visit, named, pile, quick):
    page = visit(start(named, pile).address, "#cluster=0")
    accept_first(page, 5)
    page.keyboard.press("1")
    expect(page.locator(".toolbar")).to_contain_text("5 of")
    train_model(quick("kmeans", 4), pile, named, replace=True)
    expect(page.locator("h1")).to_have_text("180 images in 4 clusters")
    expect(page.get_by_role("status")).to_contain_text("the model has changed")
    expect(page.locator(".toolbar")).to_contain_text("5 of 180 checked")
