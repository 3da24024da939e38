"""A simulated person, who sorts a pile in the page. True labels stand in for their eyes."""

from collections import Counter, defaultdict

import numpy as np
from browser import new_page
from correction_jobs import drawn, first_guess
from playwright.sync_api import expect

from dcspc.review import Review, ReviewApp
from dcspc.serve import Labeler

GOAL = 0.99
QUESTIONS = """tiles => tiles.map(tile => [
    +tile.dataset.row,
    tile.querySelector('.guess bdi').textContent,
    tile.querySelector('.runner-up bdi')?.textContent,
])"""


class Person:
    """Each click, key press and typed name is an action. A name's closing Enter is part of it."""

    def __init__(self, page, kind_of):
        self.page, self.kind_of, self.actions = page, kind_of, 0

    def click(self, target):
        self.actions += 1
        target.click()

    def press(self, key):
        self.actions += 1
        self.page.keyboard.press(key)

    def type(self, name):
        self.actions += 1
        self.page.keyboard.insert_text(name)
        self.page.keyboard.press("Enter")

    def name_clusters(self):
        """Each by the commonest kind among the pictures on its card."""
        self.click(self.page.locator(".card input").first)
        for card in self.page.locator(".card").all():
            sources = card.locator("img").evaluate_all("all => all.map(one => one.src)")
            kinds = Counter(self.kind_of[int(one.rpartition("/")[2])] for one in sources)
            self.type(kinds.most_common(1)[0][0])
        expect(self.page.locator(".unnamed")).to_have_count(0)

    def answer_screen(self):
        """Corrects the wrong guesses, and accepts the rest. False if there was nothing to ask."""
        page, others = self.page, defaultdict(list)
        page.wait_for_selector(".guess, .empty:not([aria-busy=true])")
        if not (questions := page.locator(".tile").evaluate_all(QUESTIONS)):
            return False
        for row, guess, runner_up in questions:
            if self.kind_of[row] == runner_up:
                self.click(page.locator(f"#tile-{row} .runner-up"))
                page.wait_for_selector(f"#tile-{row}.checked")
            elif self.kind_of[row] != guess:
                others[self.kind_of[row]].append(row)
        for kind, rows in others.items():
            self._move(rows, kind)
        self.press("Shift+A")
        page.wait_for_selector(f"#tile-{questions[0][0]}", state="detached")
        return True

    def _move(self, rows, kind):
        page = self.page
        if len(rows) == 1:
            self.click(page.locator(f"#tile-{rows[0]} .other"))
        else:
            for row in rows:
                self.click(page.locator(f"#tile-{row} .frame"))
            self.press("m")
        page.wait_for_selector("dialog input")
        self.type(kind)
        page.wait_for_selector(f"#tile-{rows[0]}.checked")


def sorting(data, name, set_name, limit, seed):
    """The actions until 99% are right, and until all are checked. Both include the save."""
    samples, truth = drawn(data, set_name, limit, seed)
    with first_guess(name, samples, truth, seed) as copy, new_page() as page:
        onlooker = Review(model := copy("sorted"), samples)
        catalogue = onlooker.board().catalogue
        person = Person(page, [truth[catalogue.places(row)[0]] for row in range(len(catalogue))])
        with ReviewApp(model, samples) as app:
            page.goto(app.address)
            person.name_clusters()
            right = np.mean(onlooker.labels().name == truth)
            found = {"images": len(truth), "named": right, "goal": person.actions + 1}
            person.press("2")
            while person.answer_screen():
                if right < GOAL:
                    right = np.mean(onlooker.labels().name == truth)
                    found["goal"] = person.actions + 1
            person.press("Control+s")
            page.wait_for_selector(".saved")
        final = np.mean(Labeler(model, "cpu").label(samples).name == truth)
        return found | {"reached": right, "all": person.actions, "final": final}
