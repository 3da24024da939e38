import pytest

from dcspc.core.annotations.examples_and_pairs import read_known
from dcspc.core.errors import InputError

IDS = ["cats/1.png", "cats/Zoë 2.png", "dogs/1.png", "dogs/4.png", "%3Dodd.png"]
CLEAN = "id,name\ncats/1.png,Tabby cat\ncats/Zoë 2.png,Tabby cat\ndogs/1.png,dog\n"


@pytest.fixture
def read(tmp_path):
    def write(name, content):
        if content is None:
            return None
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def read_files(examples=None, pairs=None, ids=IDS):
        return read_known(ids, write("examples.csv", examples), write("pairs.csv", pairs))

    return read_files


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.removeprefix("id,name\n"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " , ", "|")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n,,\n")),
        "sep=;\nMy pets;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("id,name", "File Name,LABEL"),
        CLEAN.replace("2.png,Tabby cat", "2.png,TABBY  CAT").replace("dogs/1.png", "DOGS/1.PNG"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("cats/", "C:\\Users\\me\\pets\\cats\\"),
        CLEAN.replace("cats/", "pets/cats/").replace("dogs/", "./pets/dogs/"),
        CLEAN.replace("cats/Zoë 2.png", '"Zoe\u0308 2.png"'),
        CLEAN + "dogs/1.png,Dog\ndogs/4.png,\n",
        "name,cluster,id\nTabby cat,0,cats/1.png\nTabby cat,0,cats/Zoë 2.png\ndog,1,dogs/1.png",
    ],
)
def test_examples_as_people_save_them(read, content):
    assert read(content).names == {0: "Tabby cat", 1: "Tabby cat", 2: "dog"}


@pytest.mark.parametrize(
    "content",
    [
        "0,1,same\n2,1,different",
        "\ufeffID 1;ID 2;Same\r\n0;1;YES\r\n;;\r\n1;2;No\r\n",
        "a b same\n0  1 must-link\n1 2 Cannot link".replace("Cannot link", "cannot-link"),
        "first,second,relation\n0.0,1.0,TRUE\n1,2,0\n3,3,same",
    ],
)
def test_pairs_as_people_save_them(read, content):
    assert read(pairs=content, ids=list("0123")).pairs == {(0, 1): True, (1, 2): False}


def test_a_row_that_looks_like_a_header_is_kept(read):
    assert read("image1,label\nimage2,name", ids=["image1", "image2"]).names == {
        0: "label",
        1: "name",
    }


def test_a_number_that_could_be_a_thousand_is_not_read_as_one(read):
    with pytest.raises(InputError, match="no id '1,000'"):
        read("1,000;a\n0;b", ids=list("012"))


def test_an_id_may_be_written_as_the_table_or_the_folder_has_it(read):
    assert read("%3Dodd.png,a").names == read("=odd.png,a").names == {4: "a"}


@pytest.mark.parametrize(
    ("examples", "pairs", "message"),
    [
        (CLEAN + "\ncats/9.png,dog", None, "line 6: the data has no id 'cats/9.png'"),
        ("cats/9.png,dog\n" + CLEAN[8:], None, "line 1: the data has no id"),
        (CLEAN + "birds/dogs/4.png,dog", None, "line 5: the data has no id"),
        ("1.png,cat", None, "line 1: 1.png could be cats/1.png or dogs/1.png"),
        (CLEAN + "cats\\1.png,dog", None, "line 5: .* 'dog' here, and 'Tabby cat' in .*line 2"),
        (CLEAN + "dogs/4.png,big, dog", None, "line 5: .* Quote"),
        (CLEAN.replace("ë", "\x81").encode("latin-1"), None, "line 3: this is neither"),
        ("id,name\n", None, "no line of the form id,name"),
        (None, "cats/1.png,dogs/1.png,maybe", "line 1: the pair is 'maybe'"),
        (None, "cats/1.png,cats/1.png,different", "line 1: .* one sample"),
        (
            None,
            "cats/1.png,4.png,different\ncats/1.png,dogs/1.png,same\ndogs/1.png,4.png,same",
            "line 1: .* same by .*line 2; .*line 3",
        ),
        (CLEAN, "cats/1.png,4.png,same\n4.png,dogs/1.png,same", "line 2: .* cannot be the same"),
        (CLEAN, "cats/1.png,cats/Zoë 2.png,different", "line 1: .* same by the examples"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, examples, pairs, message):
    with pytest.raises(InputError, match=message):
        read(examples, pairs)
