import csv
import shutil

import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.review import Review, regrouping
from dcspc.review.board.board import Board
from dcspc.review.board.tally import Tally
from dcspc.serve import Labeler


def names_on(board):
    return [board.names[one] for one in board.standing.cluster]


@pytest.mark.parametrize("seed", range(3))
def test_an_old_forecast_shows_each_step_as_the_engine_takes_it(rough, seed):
    model, vectors, truth = rough
    review, random = Review(model, vectors[:200]), np.random.default_rng(seed)
    board = review.board()
    for _ in range(25):
        rows, keys = random.integers(200, size=6).tolist(), board.standing.keys
        first, second = random.permutation(len(keys))[:2].tolist()
        match random.integers(10):
            case 0:
                board.set_aside(rows)
            case 1:
                board.take_back(rows)
            case 2:
                board.undo(again=False)
            case 3:
                board.undo(again=True)
            case 4:
                regrouping.name(board, first, random.choice(truth))
            case 5:
                regrouping.merge(board, [first, second])
            case 6 if board.names[first]:
                regrouping.rename(board, board.names[first], random.choice(truth))
            case 7:
                board = review.board()
            case _:
                board.answer(rows, random.choice(truth))
        standing, names = board.standing, names_on(board)
        assert review.answers() == {str(r): names[r] for r in np.flatnonzero(standing.is_checked)}
        assert sorted(map(int, review.aside())) == np.flatnonzero(standing.is_aside).tolist()
        assert standing.cluster.min() >= 0
        afresh = Board(Tally(model, board.catalogue), board.forecast)
        assert names_on(afresh) == names
    assert names_on(review.board()) == review.labels().name
    assert review.board().tally.checksum == review.board().forecast.steps


def test_a_split_a_merge_and_their_undoing_show_before_any_learning(review):
    board = review.board()
    before = board.standing.cluster.tolist()
    review.split(0, 2)
    board.tally.refresh()
    sizes = [one.size for one in board.standing.clusters]
    assert sizes[0] + sizes[3] == before.count(0) > sizes[0]
    regrouping.merge(board, [1, 2])
    assert [one.size for one in board.standing.clusters] == [sizes[0], sum(sizes[1:3]), sizes[3]]
    assert [board.undo(), board.undo()] == ["merge", "split"]
    assert board.standing.cluster.tolist() == before


def test_names_taught_on_another_pile_stay(own_model, images, truth):
    review = Review(own_model, images[:300])
    review.answer({one: truth[int(one)] for one in review.next(12)})
    later = Review(own_model, images[300:])
    assert sorted(one.name for one in later.clusters()) == ["four", "seven", "zero"]


def test_members_come_by_sureness_and_progress_counts_answers(named, images):
    review = Review(named, images)
    members, confidence = review.members(1), review.labels().confidence
    assert np.all(np.diff(confidence[list(map(int, members))]) < 0.011)
    assert review.members(1, doubtful_first=True) == members[::-1]
    review.set_aside(members[-2:])
    review.accept(members[:5])
    assert review.clusters()[1][2:] == (len(review.members(1)), 5)
    assert not set(members[-2:]) & set(review.members(1))
    with pytest.raises(InputError, match="no cluster 7"):
        review.members(7)


def test_what_is_set_aside_is_not_taught_asked_or_exported(named, folder, tmp_path):
    review = Review(named, folder)
    junk = review.next(3)
    review.answer(dict.fromkeys(junk, "junk"))
    review.set_aside(junk)
    assert review.answers() == {}
    assert not set(junk) & {*review.next(600), *review.next(600, audit=True)}
    review.save()
    assert "junk" not in Labeler(named).manifest.names
    review.write_table(tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open() as file:
        blank = {row["id"]: row["error"] for row in csv.DictReader(file) if not row["name"]}
    assert blank == dict.fromkeys(junk, "set aside")
    assert review.sort_into(tmp_path / "sorted") == len(list(tmp_path.glob("sorted/*/*"))) == 535
    review.answer({junk[0]: None, junk[1]: "four"})
    assert Review(named, folder).aside() == junk[2:]


def test_files_that_have_changed_are_not_exported_and_stop_no_save(named, folder, tmp_path):
    review = Review(named, pile := shutil.copytree(folder, tmp_path / "pile"))
    review.accept(ids := review.members(0)[:3])
    (pile / ids[0]).write_bytes((pile / review.members(1)[0]).read_bytes())
    (pile / ids[1]).unlink()
    (pile / ids[2]).touch()
    review.save()
    assert review.sort_into(tmp_path / "sorted") == 536
    names = [(pile / one).name for one in ids]
    assert {one.name for one in tmp_path.glob("sorted/*/*")} & set(names) == {names[2]}


def test_a_replaced_answers_file_is_read_afresh(named, images):
    review = Review(named, images)
    board = review.board()
    board.answer([0, 1, 2], "old")
    assert review.labels().name.count("old") >= 3
    board.tally.file.path.unlink()
    Review(named, images).answer({5: "new"})
    board.tally.refresh()
    assert review.answers() == {"5": "new"}
    assert np.flatnonzero(board.standing.is_checked).tolist() == [5]


def test_embeddings_that_a_killed_server_left_out_are_written_later(review, images):
    board = review.board()
    assert board.answer(range(len(images)), "all") == len(images)
    assert board.answer([0], "ALL") == 0
    (later := Tally(board.tally.model, board.catalogue)).find_unwritten()
    assert len(later.file.keys_with_codes(board.catalogue.guess)) < len(images)
    while later.write_codes():
        pass
    assert len(later.file.keys_with_codes(board.catalogue.guess)) == len(images)


def test_search_takes_a_name_as_it_is_spelt(own_model, images, encode, tmp_path):
    (pile := tmp_path / "pile").mkdir()
    for name, image in zip(["Rose\u0301 100%25.png", "=sum.png", "b.png"], images, strict=False):
        (pile / name).write_bytes(encode(image))
    review = Review(own_model, pile)
    assert review.search("ROSÉ 100%25") == ["Rose\u0301 100%2525.png"]
    assert review.search("rose 1") == review.search("ROSÉ")
    assert review.search("=s") == ["%3Dsum.png"]
    assert review.search(str(pile / "b.png")) == ["b.png"]
    assert review.search("%3D") == review.search(" ") == []


def test_the_map_keeps_kinds_together_beyond_its_sample(own_model, images, truth, monkeypatch):
    monkeypatch.setattr("dcspc.review.mapping.LAID_OUT", 100)
    points = Review(own_model, [*images, b""]).map()
    assert np.isnan(points[-1]).all()
    gaps = np.linalg.norm(points[:-1, None] - points[:-1], axis=2) + 9 * np.eye(len(images))
    assert np.mean(truth[gaps.argmin(1)] == truth) > 0.95
