import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dcspc.core.errors import InputError
from dcspc.core.inputs.spreading import adjacency, spread
from dcspc.core.sources.reader import open_data

FEATURES = np.arange(8, dtype=np.float32).reshape(4, 2) / 3
PAIRS = [[0, 1], [2, 1], [3, 0]]
NODES = "id,x,y\nann,0.5,1\n007,1.5,2\nZoë,2.5,3\n=d,3.5,4\n"


def edges_of(given, nodes=FEATURES):
    return open_data({"features": nodes, "edges0": given}).edges["edges0"].tolist()


@pytest.fixture
def by_id(tmp_path):
    def read(text, nodes=NODES, encoding="utf-8"):
        (tmp_path / "nodes.csv").write_text(nodes)
        (tmp_path / "edges.csv").write_text(text, encoding)
        return edges_of(tmp_path / "edges.csv", tmp_path / "nodes.csv")

    return read


@pytest.mark.parametrize(
    "given",
    [
        PAIRS,
        np.array(PAIRS, np.uint16, order="F"),
        np.array(PAIRS, float),
        np.array(PAIRS).T,
        pd.DataFrame(PAIRS).assign(weight=0.5).rename(columns={0: "from", 1: "to"}),
        sparse.coo_array(([2, 1, 1, 0], ([0, 2, 3, 1], [1, 1, 0, 3])), (4, 4)),
    ],
)
def test_every_form_gives_the_same_edges(given):
    assert edges_of(given) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nann,007\nZoë,007\n=d,ann\n",
        "ann 007\nZoë 007\n=d ann",
        "# Citing\tcited\nann\t007\t0.5\n\nZoë\t007\t1\n=d\tann\t2\n",
        '\ufeffId;Target;Source\r\n1;"007";ann\r\n2; 007 ;Zoë\r\n3;ann;=d\r\n',
        "0,1\nann,007\nZoë,007\n=d,ann\n",
        ",paper,cites\n0,ann,007\n1,Zoë,007\n2,=d,ann\n",
    ],
)
def test_a_table_names_nodes_by_id(by_id, text):
    assert by_id(text) == PAIRS


def test_ids_that_are_numbers_are_not_rows(tmp_path):
    nodes = pd.DataFrame(FEATURES, index=[3, 2, 1, 0])
    pd.DataFrame(3.0 - np.array(PAIRS), columns=["a", "b"]).to_parquet(tmp_path / "e.parquet")
    assert edges_of(3 - np.array(PAIRS), nodes) == edges_of(tmp_path / "e.parquet", nodes) == PAIRS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[0, 1], [1, 4]], "edges0, row 1: there is no node 4"),
        ([[0, 1], [0, 2], [-1, 2]], "row 2: there is no node -1"),
        ([[0, 1.5]], "row 0: there is no node 1.5"),
        ([[0, np.nan]], "no node nan"),
        ([[0, 1], [2]], "not a list of pairs"),
        (np.eye(4), "sparse matrix"),
        (sparse.eye_array(5), "4 nodes"),
    ],
)
def test_bad_edges_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        edges_of(given)


@pytest.mark.parametrize(
    ("text", "nodes", "message"),
    [
        ("source,target\nann,007\n\nann,7\n", NODES, "line 4: there is no node '7'"),
        ("ann,007\nann\n", NODES, "line 2: there is no node ''"),
        ("8,9\nann,007\n", NODES, "line 1: there is no node '8'"),
        ("p8,p9\np1,p2\n", "id,x\np1,0.5\np2,1\n", "line 1: there is no node 'p8'"),
        ("0,1,2\n1,2,0\n", "x,y\n0.5,1\n1.5,1\n2,3\n", "more than two columns"),
        ("key,a,b\n1,ann,007\n", NODES, "`source` and `target`"),
        ("ann,007\n", NODES + "ann,1,1\n", "Several nodes have the id 'ann'"),
        ("0,1\n", "paper,x\n" + "".join(f"{9 - n},0.5\n" for n in range(10)), "Call it `id`"),
    ],
)
def test_a_bad_table_is_refused(by_id, text, nodes, message):
    with pytest.raises(InputError, match=message):
        by_id(text, nodes)


def test_no_edges_of_a_file_are_passed_over_in_silence(tmp_path, caplog):
    np.savez(tmp_path / "graph", features=FEATURES, edges=PAIRS, labels=[0, 0, 1, 1])
    graph = open_data(tmp_path / "graph.npz")
    assert (graph.edges["edges0"].tolist(), len(graph.true_labels())) == (PAIRS, 4)
    np.savez(tmp_path / "views", view0=FEATURES, edges0=PAIRS)
    with caplog.at_level(logging.WARNING):
        open_data(tmp_path / "views.npz")
    assert "left out" in caplog.text


def test_edges_need_nodes(tmp_path):
    np.savez(tmp_path / "edges", edges0=PAIRS)
    for data in (tmp_path / "edges.npz", {"edge_index": np.array(PAIRS).T}):
        with pytest.raises(InputError, match="no `features`"):
            open_data(data)


def test_numpys_and_pandas_own_text_is_read(tmp_path):
    np.savetxt(tmp_path / "numpy.txt", PAIRS)
    pd.DataFrame(PAIRS).to_csv(tmp_path / "pandas.csv")
    assert edges_of(tmp_path / "numpy.txt") == edges_of(tmp_path / "pandas.csv") == PAIRS


def test_a_view_may_still_be_called_edges():
    assert open_data({"features": FEATURES, "edges": PAIRS}).edges["edges0"].tolist() == PAIRS
    assert list(open_data({"features": FEATURES, "edges": np.ones((4, 5))}).views()) == [
        "features",
        "edges",
    ]


def test_one_hop_is_as_worked_out_by_hand():
    star = adjacency(np.array([[0, 1], [1, 0], [0, 2], [0, 3], [3, 3]]), np.ones(5, bool))
    step = spread(np.eye(5, dtype=np.float32), [star], [0.7], [0, 1])
    hub, leaf = (43 / 40) ** -0.75, (41 / 40) ** -0.75
    np.testing.assert_allclose(step[0], np.r_[hub, [leaf] * 3, 0] / (hub + 3 * leaf), rtol=1e-6)
    np.testing.assert_allclose(step[3], np.r_[hub, 0, 0, leaf, 0] / (hub + leaf), rtol=1e-6)
    assert step[4].tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("title", ["Citations", "Citations,,", "Who cites whom, 2024\nby hand\n"])
@pytest.mark.parametrize("header", ["source,target\n", "citing,cited\n", ",0,1\n"])
def test_a_title_may_stand_above_edges(by_id, caplog, title, header):
    rows = ["ann,007", "Zoë,007", "=d,ann"]
    rows = [f"{at},{one}" for at, one in enumerate(rows)] if header[0] == "," else rows
    assert by_id(f"{title}\n{header}" + "\n".join(rows)) == PAIRS
    assert "(a title)" in caplog.text


def test_the_header_of_pandas_is_no_edge(tmp_path):
    nodes, file = np.random.default_rng(0).normal(size=(99, 2)), tmp_path / "edges.csv"
    pairs = np.random.default_rng(0).integers(2, 99, (50, 2))
    pd.DataFrame(pairs).to_csv(file, index=False)
    assert edges_of(file, nodes) == pairs.tolist()
    pd.DataFrame(pairs).assign(weight=0.5).to_csv(weighted := tmp_path / "w.csv", index=False)
    assert edges_of(weighted, nodes) == pairs.tolist()
    file.write_text("paper,cites\n" + file.read_text())
    assert edges_of(file, nodes) == [[0, 1], *pairs.tolist()]
    ring = np.c_[0:50, 1:51]
    np.savetxt(file, ring, "%d", ",")
    with pytest.raises(InputError, match="could be an edge or the header"):
        edges_of(file, nodes)
    for lines, separator in ((ring, " "), (np.r_[ring, [[1, 0]]], ",")):
        np.savetxt(file, lines, "%d", separator)
        assert edges_of(file, nodes) == lines.tolist()
