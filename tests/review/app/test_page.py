"""The main paths, in a real browser."""

import csv
import re
import shutil

import numpy as np
from playwright.sync_api import expect

from dcspc.core.naming import name_clusters
from dcspc.review import Review
from dcspc.serve import Client, Labeler, Server

WORDS = {"0": "zero", "4": "four", "7": "seven"}
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;"


def files_of(page, selector=".tile"):
    expect(page.locator(".tile:not([aria-label])")).to_have_count(0)
    labels = page.locator(selector).evaluate_all("all => all.map(one => one.ariaLabel)")
    return [one.partition(", ")[0] for one in labels]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def type_in(page, name):
    page.wait_for_selector("input:focus")
    page.keyboard.insert_text(name)
    press(page, "Enter")


def test_from_first_sight_to_a_served_model(start, visit, own_model, pile, tmp_path, until):
    originals = {one: one.read_bytes() for one in pile.rglob("*.png")}
    page = visit(start(own_model, pile).address)
    expect(page.locator("h1")).to_have_text("180 images in 3 clusters")
    expect(page.locator(".save")).to_have_text("Model up to date")
    names = [WORDS[Review(own_model, pile).members(one)[0][0]] for one in range(3)]
    page.get_by_label("Name of cluster 0").click()
    for name in names:
        type_in(page, name)
    expect(page.locator(".save")).to_contain_text("Model behind")

    page.get_by_role("link", name="Questions", exact=True).click()
    page.wait_for_selector(".guess")
    asked, second = files_of(page), page.locator(".runner-up bdi").nth(1).inner_text()
    press(page, "a", "r", "m")
    type_in(page, "Odd")
    expect(page.locator(".tile.checked")).to_have_count(3)
    press(page, "s", "Shift+A")
    page.wait_for_selector(".grid:not(:has(.checked, .aside)) .guess")
    assert not set(files_of(page)) & set(asked)
    review = Review(own_model, pile)
    assert review.aside() == [asked[3]]
    assert review.answers().keys() == set(asked) - {asked[3]}
    assert [review.answers()[one] for one in asked[1:3]] == [second, "Odd"]

    with Server(own_model, port=0) as server, Client(server.address) as client:
        press(page, "Control+s")
        expect(page.locator(".save")).to_have_text("Model up to date")
        until(lambda: client.label([pile / asked[2]]).name == ["Odd"])
    press(page, "e")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    with download.value.path().open() as file:
        table = {row["id"]: row["name"] for row in csv.DictReader(file)}
    served = Labeler(own_model).label(pile)
    assert table == dict(zip(served.id, served.name, strict=True)) | {asked[3]: ""}
    page.get_by_label("A new or empty folder").fill(str(pile))
    press(page, "Enter")
    expect(page.locator(".outcome")).to_contain_text("not an empty folder")
    page.get_by_label("A new or empty folder").fill(str(tmp_path / "sorted"))
    press(page, "Enter")
    expect(page.locator(".outcome")).to_contain_text("Sorted 179 images")
    kept = tmp_path / "sorted/Odd" / (pile / asked[2]).name
    assert (kept.samefile(pile / asked[2]), kept.is_symlink()) == (True, False)
    page.get_by_label("A new or empty folder").fill(str(tmp_path / "linked"))
    page.get_by_label("Kind of file").select_option("Symbolic links")
    page.get_by_text("Sort into folders").click()
    expect(page.locator(".outcome")).to_contain_text("linked")
    assert (tmp_path / "linked/Odd" / kept.name).is_symlink()
    assert {one: one.read_bytes() for one in pile.rglob("*.png")} == originals


def test_selecting_with_the_mouse(start, visit, named, folder):
    review = Review(named, folder)
    members, name = review.members(0), review.clusters()[0].name
    page = visit(start(named, folder).address, "#cluster=0")
    tiles, picked = page.locator(".tile"), ".tile[aria-selected=true]"
    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    tiles.nth(2).click()
    assert files_of(page, picked) == [members[1], members[3]]
    assert files_of(page) == members[: tiles.count()] != members  # only what is in view
    tiles.nth(8).click()
    press(page, "Shift+ArrowRight")
    assert files_of(page, picked) == [members[at] for at in (1, 3, 8, 9)]
    page.get_by_label("Select none").click()
    tiles.nth(4).drag_to(tiles.nth(6))
    assert files_of(page, picked) == members[4:7]
    page.get_by_label("Move to…").click()
    type_in(page, "new one")
    expect(page.get_by_role("status")).to_contain_text("3 images → new one")

    page.locator(".grid").evaluate("grid => grid.scrollTop = grid.scrollHeight")
    last = page.get_by_label(members[-3])
    last.hover()
    last.get_by_title("Select all down to here").click()
    page.get_by_label("Accept").click()
    expect(tiles).to_have_count(2)
    assert files_of(page) == members[-2:]
    assert review.answers() == dict.fromkeys(members[:-2], name) | dict.fromkeys(
        members[4:7], "new one"
    )
    page.get_by_label("Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undid")
    assert len(review.answers()) == 3
    page.get_by_text("Doubtful first").click()
    expect(tiles.first).to_have_attribute("aria-label", re.compile(members[-1]))


def test_naming_splitting_and_merging_by_keys_in_a_narrow_window(start, visit, own_model, pile):
    page, review = visit(start(own_model, pile).address), Review(own_model, pile)
    page.set_viewport_size({"width": 360, "height": 640})
    while not page.locator(".card a:focus").count():
        press(page, "Tab")
    press(page, "Enter")
    page.wait_for_selector(".tile")
    press(page, "ArrowRight", "ArrowRight", "u", "a")
    type_in(page, "first")  # accepting asks for the cluster's name
    expect(page.locator(".progress")).to_contain_text("2 of")
    press(page, "n")
    type_in(page, "second")
    page.wait_for_selector(".offer:focus")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("Named it second")
    assert set(review.answers().values()) == {"second"}
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    press(page, "x")
    page.wait_for_selector("dialog input:focus")
    press(page, "Enter")
    expect(page.locator(".card")).to_have_count(4)
    page.locator(".card a").last.press("Enter")
    page.wait_for_selector(".tile")
    press(page, "g")
    page.wait_for_selector("dialog input:focus")
    press(page, "Enter")  # takes none
    type_in(page, "ster 1")
    expect(page.get_by_role("status")).to_contain_text("Merged into second")
    assert [one.name for one in review.clusters()] == ["second", "second", ""]
    press(page, "1", "z", "z")
    expect(page.get_by_role("status")).to_contain_text("Undid the split")
    press(page, "Shift+Z")
    expect(page.locator(".card")).to_have_count(4)


def test_the_check_gives_an_estimate_only_when_all_of_it_is_answered(start, visit, named, pile):
    page = visit(start(named, pile).address, "#check")
    page.get_by_text("Start the check").click()
    page.locator(".runner-up").first.click()
    page.wait_for_selector(".tile.checked")
    page.reload()
    left = 59
    while left:
        expect(page.locator(".toolbar")).to_contain_text(f"{left} to go")
        page.wait_for_selector(".guess")
        left -= len(files_of(page))
        press(page, "Shift+A")
    page.wait_for_selector(".interval")
    estimate = Review(named, pile).estimate()
    assert (estimate.right, estimate.audited) == (59, 60)
    expect(page.locator(".empty")).to_contain_text(f"{estimate.low:.1%} and {estimate.high:.1%}")


def test_only_what_was_seen_is_accepted_and_undoing_brings_it_back(start, visit, named, pile):
    page, review = visit(start(named, pile).address, "#questions"), Review(named, pile)
    page.wait_for_selector(".guess")
    asked = files_of(page)
    page.locator(".actions .primary").dblclick(delay=50)
    page.get_by_label(asked[0]).wait_for(state="detached")
    assert review.answers().keys() == set(asked)
    page.set_viewport_size({"width": 400, "height": 450})
    press(page, "z")
    page.get_by_label(re.compile("|".join(asked))).first.wait_for()
    press(page, "Shift+A")
    expect(page.get_by_role("status")).to_contain_text("Accepted")
    assert 0 < len(review.answers()) <= 4
    assert review.answers().keys() < set(asked)


def test_a_lasso_takes_the_points_within_it(start, visit, named, pile):
    page, review = visit(start(named, pile).address, "#map"), Review(named, pile)
    box = page.wait_for_selector("canvas").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    for x, y in [(0.5, 0), (0.5, 1), (0, 1)]:
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * (box["height"] - 2))
    page.mouse.up()
    page.get_by_label("Set aside").click()
    expect(page.get_by_role("status")).to_contain_text("aside")
    assert set(review.aside()) == set(np.array(review.labels().id)[review.map()[:, 0] < 0.5])
    page.get_by_label("Zoom in").click(click_count=2)
    press(page, "v")
    page.wait_for_selector(".has-selection")
    assert int(page.inner_text(".actions b").split()[0]) < 180 - len(review.aside())


def test_a_branch_of_the_tree_becomes_a_class(start, visit, own_model, pile):
    page, review = visit(start(own_model, pile).address, "#tree"), Review(own_model, pile)
    branches = review.tree().branches
    expect(page.locator(".branch")).to_have_count(len(branches))
    page.locator(".branch").last.click()
    page.wait_for_selector(".tile")
    press(page, "m")
    type_in(page, "twig")
    expect(page.locator(".toast")).to_contain_text("twig")
    assert review.answers() == dict.fromkeys(branches[-1].ids, "twig")


def test_lists_search_and_details_keep_text_as_text(start, visit, own_model, pile, encode):
    odd = pile / f"={MARKUP} 100%25.png"
    odd.write_bytes((pile / "0/000.png").read_bytes())
    (pile / f"{MARKUP}.png").write_bytes(b"no picture")
    (pile / "noise.png").write_bytes(encode(np.uint8(np.indices((8, 8)).sum(0) % 2 * 255)))
    name_clusters(own_model, {0: MARKUP})
    review = Review(own_model, pile)
    review.answer({f"{one.parent.name}/{one.name}": one.parent.name for one in pile.glob("[47]/*")})
    review.answer({(slip := f"4/{min(pile.glob('4/*')).name}"): "7"})
    page = visit(start(own_model, pile).address)
    expect(page.get_by_label("Name of cluster 0")).to_have_value(MARKUP)

    press(page, "/")
    type_in(page, f"={MARKUP} 100%25".upper())
    page.locator(".tile").dblclick()
    expect(page.locator("dialog .path")).to_have_text([str(pile / "0/000.png"), str(odd)])
    page.get_by_label("Copy the path").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == str(odd)
    neighbours = page.locator(".neighbours button").evaluate_all("all => all.map(o => o.title)")
    assert neighbours == review.similar("0/000.png", 12)
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 8)
    press(page, "Escape", "5")
    for title, shown in {"Likely mistakes": slip, "Duplicates": "0/000.png"}.items():
        page.get_by_role("link", name=title).click()
        expect(page.get_by_role("option", name=shown)).to_be_visible()
    page.get_by_role("link", name="Outliers").click()
    expect(page.locator(".tile")).to_have_count(int(review.labels().outlier.sum()))
    page.get_by_role("link", name="Unreadable").click()
    expect(page.locator(".unreadable code")).to_have_text(str(pile / f"{MARKUP}.png"))
    page.get_by_role("link", name="Set aside").click()
    expect(page.locator(".empty h2")).to_have_text("Nothing is set aside")


def test_a_lesson_moves_nothing_until_it_is_taken(start, visit, rough):
    model, vectors, truth = rough
    review = Review(model, vectors)
    page = visit(start(model, vectors).address, "#cluster=1")
    page.wait_for_selector(".tile")
    before, first = files_of(page), review.labels().cluster
    rows = [row for row in map(int, review.next(80)) if first[row] != 1]
    review.answer({row: truth[row] for row in rows})
    page.wait_for_selector("button.lesson")
    assert files_of(page) == before
    press(page, "l", "1")
    page.locator("a.lesson").click()
    page.wait_for_selector(".tile")
    moved = list(map(int, files_of(page)))
    assert (first[moved] != review.labels().cluster[moved]).all()
    expect(page.locator(".grid h2").first).to_contain_text("→")


def test_views_lie_side_by_side(start, visit, view_models, views, tmp_path):
    model = shutil.copytree(view_models["auto"], tmp_path / "model")
    page = visit(start(model, views).address, "#cluster=0")
    picture = page.locator(".tile img").first
    expect(picture).to_have_js_property("naturalWidth", 448)
    expect(picture).to_have_js_property("naturalHeight", 224)
    page.locator(".tile").first.dblclick()
    expect(page.locator("figcaption")).to_contain_text("front, text")
    expect(page.locator(".neighbours button")).to_have_count(12)
