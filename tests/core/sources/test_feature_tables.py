import re

import numpy as np
import pandas
import pyarrow
import pytest

from dcspc.core.errors import InputError
from dcspc.core.inputs.reading import NOTHING_STATED
from dcspc.core.inputs.vectors import VectorPreparation
from dcspc.core.progress import Progress
from dcspc.core.sources import table_source
from dcspc.core.sources.reader import open_data
from dcspc.serve import label_to_files
from dcspc.train.data.inspection import look_at

VALUES = [[1234.5, -0.25, 1], [2, 0.5, 0], [30.125, 0.75, 1]]
IDS, NAMES = ["007", "b", "c"], ("mass", "share", "ok")
CLEAN = "id,mass,share,ok\n007,1234.5,-0.25,1\nb,2,0.5,0\nc,30.125,0.75,1\n"


def whole(data):
    (chunk,) = open_data(data).chunks(999)
    preparation = VectorPreparation.of(chunk.items)
    return chunk.ids, preparation.columns, chunk.items[:, : preparation.size].tolist()


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ok\n", "ok\n-,mmHg,NTU,flag\n") + "Mean,422,0.3,0.7",
        CLEAN.replace("ok\n", "ok\n,kg,[-],\n").replace("b,2", "b,\uff12"),
        CLEAN.replace("ok\n", "ok\nUnit,kg/m²,%,-\n") + "Mean,422.2,0.33,0.67\nMax,1234.5,,1\n#end",
        "Batch 4, site A, north, run b, by hand\n" + CLEAN.replace("id,", "sample,"),
        re.sub(r"(?m)^(\w+,[\d.]+)", r"\1 kg", CLEAN),
        CLEAN.replace("\n", ",,\r\n") + ",,,,,\r\n",
        CLEAN.replace(",0\n", ",0,\n\n# checked, twice\nid,mass,share,ok\n"),
        f"sep=,\nMy samples, 2024\n\n{CLEAN}Total,1266.625,1,2\nExported by hand\n",
        CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "(0.25)").replace("0.5,", "50%,"),
        "id;mass;share;ok\n007;1.234,5;\u22120,25;TRUE\nb;2 €;5E-1;FALSE\nc;30,125;,75;TRUE",
        '"mass","share","ok"\n"007",1234.5,-0.25,1\n"b",2,0.5,0\n"c",30.125,0.75,1\n',
        ',mass,share,ok,label,note,file\n0,1234.5,-.25,1,3,"x\ny",007\n1,2,.5,0,4,,b\n2,30.125,.75,1,3,x,c',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(save, text, encoding):
    assert whole(save(text, encoding)) == (IDS, NAMES, VALUES)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", None),
        ("0,1,2", ("0", "1", "2")),
        ("45000,56000,84200", ("45000", "56000", "84200")),
        ("400,410,420", ("400", "410", "420")),
        ("# a,b,c", ("a", "b", "c")),
    ],
)
def test_a_header_may_be_missing_or_numbers(tmp_path, header, names):
    np.savetxt(tmp_path / "a.csv", VALUES, delimiter=",", header=header, comments="")
    assert whole(tmp_path / "a.csv") == (["0", "1", "2"], names, VALUES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\n"1,234",5\n7,8\n', "column a: 1,234 could have a decimal mark"),
        ("a;b\n1.234;5\n7;8\n", "column a: 1.234 could have a decimal mark"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "the header has 2 cells, and the rows have 4"),
        (CLEAN + "d,1,2,3,4\n", "line 5"),
        (CLEAN.replace("b,2", '"b,2'), "line 3"),
        (CLEAN.replace("share", "mass"), "'mass' twice"),
        ("id,mass\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
)
def test_an_ambiguous_table_names_the_cause(save, text, cause):
    with pytest.raises(InputError, match=cause):
        open_data(save(text))


def test_three_decimals_throughout_and_ids_like_comments(save):
    assert whole(save("id;a\n# 1;1,500\n# 2;2,250\n")) == (["# 1", "# 2"], ("a",), [[1.5], [2.25]])


def test_a_last_sample_called_max_is_no_summary(save):
    assert whole(save(CLEAN.replace("\nc,", "\nMax,"))) == (["007", "b", "Max"], NAMES, VALUES)


def test_a_bad_cell_costs_only_its_row(save):
    rows = next(open_data(save(CLEAN + "d,n/a,1,1\ne,1,1.2x,1\nf,1\n")).chunks(9)).items
    errors = VectorPreparation.of(rows).prepare_all(rows)[1]
    assert [one.rpartition(" ")[2] for one in errors] == [
        "",
        "",
        "",
        "'mass'",
        "'share'",
        "'share'",
    ]


def test_frames_and_parquet_files(tmp_path):
    frame = pandas.DataFrame(VALUES, IDS, NAMES).astype({"share": "Float64", "ok": bool})
    frame.to_parquet(tmp_path / "a.parquet")
    with_id = frame.astype({"ok": "boolean"}).reset_index(names="id")
    for data in (frame, with_id, pyarrow.table(with_id), tmp_path / "a.parquet"):
        assert whole(data) == (IDS, NAMES, VALUES)
    assert whole(pandas.DataFrame(VALUES)) == (["0", "1", "2"], None, VALUES)
    with_id.loc[1, "ok"] = None
    assert np.isnan(whole(with_id)[2][1][2])


def test_a_column_of_lists_is_read_in_chunks_of_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr(table_source, "BLOCK", 7)
    vectors = np.float32(np.random.default_rng(0).random((30, 4)))
    columns = {"id": range(100, 130), "code": list(vectors), "label": ["x", "y"] * 15}
    pandas.DataFrame(columns).to_parquet(tmp_path / "a.parquet", row_group_size=11)
    source = open_data(tmp_path / "a.parquet")
    chunks = list(source.chunks(4, start=9))
    assert [chunk.ids[0] for chunk in chunks] == list(map(str, range(109, 130, 4)))
    np.testing.assert_array_equal(np.concatenate([one.items[:, :4] for one in chunks]), vectors[9:])
    assert source.true_labels().tolist() == columns["label"]


def test_tables_as_views_must_agree_on_their_ids():
    frame = pandas.DataFrame(VALUES, IDS, NAMES)
    assert open_data({"a": frame, "b": frame, "c": np.eye(3)}).ids() == IDS
    with pytest.raises(InputError, match="Row 0 is 007 in a, and c in b"):
        open_data({"a": frame, "b": frame[::-1]})


@pytest.mark.parametrize("units", ["mm,mm,g", "(mm),(cm),(g)", "mm,cm,g"])
def test_units_are_neither_the_header_nor_a_row(save, units):
    assert whole(save(f"a,b,c\n{units}\n1,2,3\n")) == (["0"], ("a", "b", "c"), [[1, 2, 3]])


def test_dashes_with_no_id_are_units(save):
    assert whole(save("id,a,b\n,-,-\ns1,1,2\n")) == (["s1"], ("a", "b"), [[1, 2]])


def test_a_measurement_is_no_id_and_a_models_own_column_is_always_a_feature(save):
    frame = pandas.DataFrame({"dose": range(8), "ID mm": np.arange(8) / 3, "key": [1, 2] * 4})
    model = VectorPreparation.of(next(open_data(frame).chunks(9)).items)
    assert model.columns == ("dose", "ID mm", "key")
    frame.to_csv(path := save(""), index=False)
    for data in (frame[:1], path):
        values, errors = model.prepare_all(next(open_data(data).chunks(9)).items)
        np.testing.assert_allclose(values, frame[: len(errors)], rtol=1e-6)
    for data in (
        frame.assign(dose=[1, *["ERR"] * 7])[:3],
        save("dose,ID mm,key\n1,.5,1\nx,1,1\nx,1,1"),
    ):
        errors = model.prepare_all(next(open_data(data).chunks(9)).items)[1]
        assert errors == ["", *["has no usable number in column 'dose'"] * 2]


def test_a_parquet_file_keeps_an_even_index(tmp_path):
    pandas.DataFrame(VALUES, range(100, 106, 2), NAMES).to_parquet(tmp_path / "a.parquet")
    assert whole(tmp_path / "a.parquet") == (["100", "102", "104"], NAMES, VALUES)


@pytest.mark.parametrize(
    "row",
    [
        "s1,error,error,error",
        "Sample five,,,",
        "Sample five",
        "s1,kg,kg,kg",
        "A,(n.d.),(n.d.),-",
        "*s12,,,",
        "#12,,,",
        "#N/A,#N/A,#N/A,#N/A",
    ]
    + [f"{name},7,0.1,1" for name in ("Max", "Sum", "Total", "Mean", "SD", "Count")]
    + ["Total,,,", "Total,1266.625,5,2", "Sum,1,0,0\nMax,2,0,0"],
)
def test_a_doubtful_row_is_kept_wherever_it_stands(save, row):
    added = [line.split(",")[0] for line in row.split("\n")]
    assert whole(save(CLEAN + row))[0] == IDS + added
    assert whole(save(CLEAN.replace("ok\n", f"ok\n{row}\n")))[0] == added + IDS


def test_each_line_that_is_passed_over_is_named(save, caplog):
    rows = 'Max,1,"x\ny"\n\n# checked\nid,mass,note\nb,2.26,\n,,\nTotal,3.3,\nSource: lab,,\n\n'
    assert whole(save(f"Batch 4\nid,mass,note\n,[kg],\n{rows}"))[0] == ["Max", "b"]
    assert caplog.messages[0].partition("passed over ")[2] == (
        "line 1 (a title); line 3 (units); lines 6, 10 (blank); line 7 (a comment); "
        "line 8 (the header again); line 11 (a summary of the rows above); line 12 (a note)."
    )
    caplog.clear()
    whole(save(CLEAN + "\n"))
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("word", ["Möwe", "crème", "niño", "Århus µm²", "5 € “net”"])
def test_excels_plain_csv(save, word, encoding):
    ids, names, _ = whole(save(CLEAN.replace("mass", word).replace("b,", f"{word},"), encoding))
    assert (ids[1], names[0]) == (word, word)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_a_table_of_labels_gives_only_its_embeddings(labeler, images, tmp_path, form):
    labels = labeler.label(images[:20], embeddings=True, runner_up=True)
    data = labels.to_pandas() if form == "frame" else tmp_path / f"labels.{form}"
    if form != "frame":
        label_to_files(labeler, images[:20], data, embeddings=True, runner_up=True)
    np.testing.assert_allclose(whole(data)[2], labels.embedding, atol=1e-6)
    assert not next(open_data(data).chunks(1)).items.header.refusal
    with pytest.raises(InputError, match="--embeddings"):
        open_data(labeler.label(images[:20]).to_pandas())


@pytest.mark.parametrize("shape", [(9, 1, 1), (1, 9), (9, 1), (1, 1, 9)])
def test_embeddings_with_idle_axes_are_vectors(tmp_path, shape):
    vectors = np.arange(45, dtype=np.float32).reshape(5, 9)
    np.save(tmp_path / "a.npy", padded := vectors.reshape(5, *shape))
    np.savez(tmp_path / "a.npz", features=padded)
    for data in (padded, list(padded), tmp_path / "a.npy", tmp_path / "a.npz"):
        (seen,) = look_at(source := open_data(data), NOTHING_STATED, Progress()).values()
        np.testing.assert_array_equal(source.prepared_sample(seen, 5), vectors)


@pytest.mark.parametrize("first", ["s1,,", "s1,error,error", "s1,NA,overflow"])
def test_a_failed_first_sample_is_no_title(save, first):
    assert whole(save(f"{first}\ns2,1,2.5\ns3,4,1.5\ns10,2,2\n"))[0] == ["s1", "s2", "s3", "s10"]


@pytest.mark.parametrize("options", [{}, {"index": False}, {"index": False, "header": False}])
@pytest.mark.parametrize("empty", [0, 3])
def test_pandas_rows_keep_their_numbers(tmp_path, options, empty):
    values = np.float32(np.random.default_rng(0).normal(size=(8, 5)))
    values[empty] = np.nan
    pandas.DataFrame(values).to_csv(tmp_path / "a.csv", **options)
    ids, _, rows = whole(tmp_path / "a.csv")
    assert ids == list("01234567")
    np.testing.assert_array_equal(np.float32(rows), values)
