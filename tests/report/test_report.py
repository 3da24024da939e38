import shlex

import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.core.naming import name_clusters
from dcspc.export import export_model
from dcspc.report import thumbnails, write_report
from dcspc.serve import Labeler

MARKUP = "<img src=x onerror=alert(1)>\"'<script>"


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of a model and data. Any error, dialog or request fails the test."""
    page, trouble = browser.new_context(offline=True).new_page(), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda found: trouble.append(found))
    page.on("request", lambda one: one.url.endswith("report.html") or trouble.append(one.url))

    def open_report(model, data, /, **options):
        labeler = Labeler(model)
        labels = labeler.label(data, embeddings=True)
        write_report(tmp_path / "report.html", data, labels, labeler.manifest, **options)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.context.close()
    assert not trouble


def test_the_page_shows_everything(show, model, images, expected):
    page = show(
        model,
        [*images, b""],
        curves={"pretraining": [3.0, 2.0, 1.0]},
        separations=[0.9, 0.25, 1],
        verdict="Arbitrary.",
    )
    sizes = page.locator("#sizes .number").all_inner_texts()
    assert sizes == list(map(str, np.bincount(expected.cluster)))
    assert page.locator("#groups img").count() == 3 * 24
    assert page.evaluate("[...document.querySelectorAll('main img')].every(i => i.naturalWidth)")
    assert "No two clusters touch" in page.inner_text("#closest")
    assert page.locator("#outliers img").count() == expected.outlier.sum()
    assert "empty file" in page.inner_text("#unreadable")
    assert "Separation 0.25" in page.inner_text("#group-1")
    assert "Arbitrary." in page.inner_text("header")
    assert "from 3 to 1" in page.inner_text("#curves")
    point = page.locator("#map circle").last
    point.hover()
    assert page.inner_text("#preview").split()[0] == point.get_attribute("data-row")


def test_typed_names_reach_the_model(show, own_model, images):
    page = show(own_model, images[:60])
    for cluster in (0, 2):
        page.get_by_label(f"Name of cluster {cluster}").fill("rosé")
    assert apply(page, own_model) == ["rosé", "", "rosé"]
    assert show(own_model, images[:60]).locator("article h3").count() == 2


def apply(page, model):
    with page.expect_download() as download:
        page.click("#download")
    return name_clusters(model, download.value.path()).names


def test_a_page_never_erases_names_that_it_does_not_know(show, own_model, images):
    page = show(own_model, images[:60])
    name_clusters(own_model, {0: "zero"})
    page.get_by_label("Name of cluster 1").fill("four")
    assert apply(page, own_model) == ["zero", "four", ""]
    page = show(own_model, images[:60])
    page.get_by_label("Name of cluster 2").fill("seven")
    assert apply(page, own_model) == ["zero", "four", "seven"]
    page.get_by_label("Name of cluster 0").fill("")
    page.get_by_label("Name of cluster 2").fill("")
    assert apply(page, own_model) == ["", "four", ""]


def test_a_merged_group_is_renamed_whole_or_apart(show, own_model, images):
    name_clusters(own_model, {0: "rose", 2: "rose"})
    page = show(own_model, images[:60])
    page.locator("#groups input").first.fill("tulip")
    assert apply(page, own_model) == ["tulip", "", "tulip"]
    page.get_by_text("Name them apart").click()
    page.get_by_label("Name of cluster 2").fill("lily")
    assert apply(page, own_model) == ["tulip", "", "lily"]


def test_typing_after_a_download_is_warned_of_and_outlives_a_reload(
    browser, show, own_model, images
):
    address = show(own_model, images[:60]).url
    with browser.new_context(offline=True) as context:
        page, warnings = context.new_page(), []
        page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
        page.goto(address)
        page.get_by_label("Name of cluster 0").fill("zero")
        apply(page, own_model)
        page.get_by_label("Name of cluster 1").press_sequentially("four")
        page.reload()
        assert warnings == ["beforeunload"]
        assert page.get_by_label("Name of cluster 1").input_value() == "four"
        assert apply(page, own_model) == ["zero", "four", ""]
        page.get_by_label("Name of cluster 1").fill("4")
        page.goto(show(own_model, images[:60]).url)  # made again, with the names applied
        assert apply(page, own_model) == ["zero", "4", ""]


def test_markup_in_names_stays_text(show, own_model, images, encode, tmp_path):
    data = tmp_path / "data" / f"{MARKUP}<" / "script>"
    data.mkdir(parents=True)
    (data / "good.png").write_bytes(encode(images[0]))
    (data / "bad.png").touch()
    name_clusters(own_model, dict.fromkeys(range(3), f"{MARKUP}</script>"))
    page = show(own_model, tmp_path / "data")
    assert MARKUP in page.inner_text("#sizes")
    assert MARKUP in page.inner_text("#unreadable")
    page.hover("#groups img")
    assert MARKUP in page.inner_text("#preview")
    assert page.locator("input").first.input_value() == f"{MARKUP}</script>"


def test_a_picture_enlarges_by_keys_and_its_path_is_as_on_disk(
    show, model, images, encode, tmp_path
):
    (pile := tmp_path / "my pile").mkdir()
    (file := pile / "=100%25.png").write_bytes(encode(images[0]))
    page = show(model, pile, model=model)
    assert page.inner_text("h1") == "1 image in 3 groups"
    command = shlex.split(page.locator("#acting code").first.inner_text())
    assert command == ["dcspc", "review", str(model), str(pile)]
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.locator("#groups img").bounding_box()["width"] >= 70
    page.locator("#groups button").press("Enter")
    assert page.locator("#enlarged img").bounding_box()["width"] > 250
    assert page.inner_text("#enlarged code") == str(file)


def test_a_shared_page_leaves_out_the_home_folder(show, own_model, images, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    page = show(own_model, images[:20], model=own_model)
    assert "dcspc name ~/model names.json" in page.inner_text("#acting")
    assert str(tmp_path) not in page.content()


def test_only_clusters_that_touch_are_called_close(show, quick, images, tmp_path):
    export_model(quick("kmeans", 6).fit(images), tmp_path / "fine")
    assert 0 < show(tmp_path / "fine", images).locator("#closest tr").count() < 8


def test_a_page_of_only_unreadable_files(show, model):
    page = show(model, [b""] * 201, model=model)
    assert "0 images" in page.inner_text("h1")
    assert f"1 more. For a table with all of them: dcspc label {model}" in page.inner_text(
        "#unreadable"
    )


def test_thumbnails_shrink_to_the_size_limit(labeler, tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "TOTAL_BYTES", 100_000)
    noise = np.random.default_rng(0).integers(0, 256, (60, 128, 128, 3), np.uint8)
    write_report(
        tmp_path / "r.html", noise, labeler.label(noise, embeddings=True), labeler.manifest
    )
    assert (tmp_path / "r.html").stat().st_size < 130_000


def test_a_strangers_page_is_not_written_over(labeler, images, expected, tmp_path):
    (tmp_path / "index.html").write_text("<h1>Mine</h1>")
    with pytest.raises(InputError, match="--replace"):
        write_report(tmp_path / "index.html", images, expected, labeler.manifest)
    write_report(tmp_path / "index.html", images, expected, labeler.manifest, replace=True)
    assert (tmp_path / "index.kept-1.html").read_text() == "<h1>Mine</h1>"


def test_the_tree_shows_each_branch(show, model, images):
    page = show(model, [*images, b""], model=model)
    sizes = [int(one.split()[-2]) for one in page.locator(".branch p").all_inner_texts()]
    assert (len(sizes), sum(sizes)) == (9, len(images))
    assert page.locator(".forks span").all_inner_texts() == list(map(str, range(2, 10)))
    assert page.evaluate(
        "[...document.querySelectorAll('.branch')].every(b => b.querySelector('img').naturalWidth)"
    )
