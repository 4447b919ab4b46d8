import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from rich.cells import cell_len

from textnb.batch import Batch, TableFormat
from textnb.errors import TextnbError
from textnb.inputs.options import ReadOptions
from textnb.inputs.paths import read as read_inputs
from textnb.output import FORMATS, open_results, printable

FIELDS = ["source", "prediction", "confidence", "log_odds"]
HOSTILE = "a\x1b[2Jb\x9bc\u202ed\x07[red]e\udce9"


def table(delimited=True, **columns):
    size = len(next(iter(columns.values())))
    places = [f"in.csv:{row + 1}" for row in range(size)]
    return Batch("table", "in.csv", places, columns, table=TableFormat("," * delimited))


def results(batch, **changes):
    size = len(batch)
    return {
        "source": batch.sources,
        "prediction": np.array(["pos"] * size),
        "confidence": np.full(size, 0.75),
        "log_odds": [np.float64(-1.5)] * size,
        "probabilities": (["neg", "pos"], np.tile([1 / 3, 2 / 3], (size, 1))),
    } | changes


def save(path, *batches, format=None, several_inputs=False, **changes):
    with open_results(path, format, several_inputs) as output:
        for batch in batches:
            output.write(results(batch, **changes), batch)
    return path


def read(path):
    """Rows, header first, by a reader that shares no code with the writer."""
    if path.suffix == ".xlsx":
        return (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    if path.suffix == ".parquet":
        columns = pytest.importorskip("pyarrow.parquet").read_table(path).to_pydict()
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


class Terminal(io.BytesIO):
    def isatty(self):
        return True


@pytest.fixture
def show(monkeypatch):
    def on_terminal(*batches, width=80, **options):
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setenv("COLUMNS", str(width))
        stdout = io.TextIOWrapper(Terminal(), encoding="ascii")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stdout)
            save(None, *batches, **options)
        return stdout.buffer.getvalue().decode()

    return on_terminal


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.text(',\t"\r\n =é👎a'), min_size=1), st.sampled_from(["a.csv", "a.tsv"]))
def test_delimited_cells_come_back_unchanged(tmp_path_factory, cells, name):
    header, *rows = read(save(tmp_path_factory.getbasetemp() / name, table(text=cells)))
    assert header == ["text", *FIELDS]
    assert [row[0] for row in rows] == cells


def test_a_pipe_gets_csv_as_each_batch_is_ready(capsys):
    batch = Batch("text", "a.txt", ["a.txt"], {"text": ["Good"]})
    with open_results(None, None) as output:
        output.write(results(batch), batch)
        assert capsys.readouterr().out == ",".join(FIELDS) + "\na.txt,pos,0.75,-1.5\n"
        output.write(results(batch, log_odds=np.array([np.inf])), batch)
        assert capsys.readouterr().out == "a.txt,pos,0.75,\n"


@pytest.mark.parametrize(
    ("name", "start"), [("a.TSV.gz", b"x\t"), ("a.jsonl.gz", b'{"source"'), ("a.out.gz", b"x,")]
)
def test_the_extension_chooses_the_format(tmp_path, name, start):
    assert gzip.decompress(save(tmp_path / name, table(x=["1"])).read_bytes()).startswith(start)


def test_taken_names_are_prefixed(tmp_path):
    batch = table(Source=["web"], prediction=["a"], textnb_prediction=["b"])
    header = read(save(tmp_path / "a.csv", batch))[0]
    assert header[:5] == [*batch.columns, "textnb_source", "textnb_textnb_prediction"]


def test_json_keeps_the_results_names_and_the_tables_cells(tmp_path):
    batch = table(source=["web"], text=["=é\u2028"])
    expected = {
        "source": "in.csv:1",
        "prediction": "pos",
        "confidence": 0.75,
        "log_odds": None,
        "probabilities": {"neg": 1 / 3, "pos": 2 / 3},
        "input_source": "web",
        "text": "=é\u2028",
    }
    lines = save(tmp_path / "a.jsonl", batch, batch, log_odds=[np.inf]).read_text("utf-8")
    array = save(tmp_path / "a.json", batch, batch, log_odds=[np.inf]).read_bytes()
    assert list(map(json.loads, lines.splitlines())) == json.loads(array) == [expected] * 2
    assert json.loads(save(tmp_path / "none.json").read_bytes()) == []


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas, numbers = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "+4412345"], ["-3.5", "+1"]
    harmless = [*numbers, "-", "-:12"]
    cells = formulas + harmless
    header, *rows = read(save(tmp_path / "a.csv", table(False, **{"=x": cells}), source=cells))
    expected = [f"'{cell}" for cell in formulas] + harmless
    assert header[0] == "'=x"
    assert [row[0] for row in rows] == [row[1] for row in rows] == expected
    assert rows[0][-1] == "-1.5"


def test_xlsx_types_cells_without_changing_them(tmp_path):
    texts = ["=1+1", "{=1+1}", "007", "1234567890123456", "<r>a & b</r>", "http://example.com"]
    batch = table(cell=[*texts, "-3", "19.90", ""])
    rows = read(save(tmp_path / "a.xlsx", batch, prediction=["=A1"] * len(batch)))[1:]
    assert [row[0] for row in rows] == [*texts, -3, 19.9, ""]
    assert rows[0][2:] == ["=A1", 0.75, -1.5]


def test_xlsx_refuses_a_cell_that_it_would_cut(tmp_path):
    with pytest.raises(TextnbError, match="'text' in row 2"):
        save(tmp_path / "a.xlsx", table(text=["a", "a" * 40_000]))
    assert not list(tmp_path.iterdir())


def test_parquet_types_follow_every_batch(tmp_path):
    first = table(count=["1"], size=["1"], code=["1"])
    second = table(count=[""], size=["-2.5"], code=["007"])
    rows = read(save(tmp_path / "a.parquet", first, second, log_odds=[np.inf]))[1:]
    assert [row[:3] for row in rows] == [[1, 1.0, "1"], [None, -2.5, "007"]]
    assert rows[0][-2:] == [0.75, None]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize("several_inputs", [True, False])
def test_late_columns_join_the_header(tmp_path, name, several_inputs):
    batches = table(several_inputs, a=["x"], b=["y"]), table(several_inputs, c=["z"], a=["w"])
    rows = read(save(tmp_path / name, *batches, several_inputs=several_inputs))
    assert [row[:3] for row in rows] == [["a", "b", "c"], ["x", "y", ""], ["w", "", "z"]]


def test_a_column_too_late_for_the_header_is_an_error(tmp_path):
    with pytest.raises(TextnbError, match="column 'b'"):
        save(tmp_path / "a.csv", table(a=["x"]), table(b=["y"]))


@pytest.mark.parametrize("format", FORMATS)
def test_undecodable_file_names_are_written(tmp_path, format):
    path = save(tmp_path / f"a.{format}", table(x=["é"]), format=format, source=["caf\udce9"])
    assert "caf" in (str(read(path)) if format in ("xlsx", "parquet") else path.read_text("utf-8"))


@pytest.mark.parametrize("format", ["table", "csv", "tsv", "json", "jsonl"])
def test_controls_never_reach_a_terminal(show, format):
    shown = show(table(**{HOSTILE: [HOSTILE]}), format=format, prediction=[HOSTILE], width=200)
    assert shown.replace("\n", "").replace("\t", "").isprintable()
    assert "[red]" in shown


def test_binary_formats_are_refused_on_a_terminal(show):
    with pytest.raises(TextnbError, match=r"-o FILE\.xlsx"):
        show(table(x=["1"]), format="xlsx")


@pytest.mark.parametrize("width", [40, 80, 200])
def test_the_table_fits_the_terminal(show, width):
    batch = table(text=["好吃\n" * 300, "Fine"])
    sources = ["deep/" * 30 + "a.txt", "b.txt"]
    lines = show(batch, batch, width=width, source=sources).splitlines()
    assert len(lines) == 2 + 4
    assert max(map(cell_len, lines)) == width
    assert all(part in lines[2] for part in ("a.txt", "pos", "75.0%", "-1.50", "好吃"))


def test_the_table_widens_for_a_later_label(capsys):
    batch = table(text=["Fine"])
    with open_results(None, "table") as output:
        for label in ("pos", "comp.sys.mac.hardware"):
            output.write(results(batch, prediction=[label]), batch)
    assert "comp.sys.mac.hardware" in capsys.readouterr().out


def test_printable_keeps_real_text():
    assert printable("می\u200cخواهم 👩\u200d💻\nok\x1b") == "می\u200cخواهم 👩\u200d💻 ok\ufffd"


def test_csv_is_utf8_and_needs_no_heavy_import(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    code = """if True:
        import sys
        from textnb.output import open_results
        with open_results(None, None) as output:
            output.write({"source": ["\\xe9"]})
        assert not {"rich", "pandas", "pyarrow", "xlsxwriter"} & set(sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", code]) == "source\né\n".encode()


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_failed_write_to_standard_output_is_one_line(tmp_path, monkeypatch, unbuffered):
    pytest.importorskip("resource")
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    code = """if True:
        import resource, sys
        from textnb.output import open_results
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            with open_results(None, None) as output:
                output.write({"source": ["a" * 200]})
        except ValueError as error:
            sys.exit(error)
    """
    with (tmp_path / "out").open("wb") as file:
        run = subprocess.run([sys.executable, "-c", code], stdout=file, stderr=subprocess.PIPE)
    assert run.returncode == 1
    assert run.stderr.startswith(b"standard output: cannot write")
    assert run.stderr.count(b"\n") == 1


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize(
    ("name", "written", "cell"),
    [
        ("a.csv", b'a,"say ""hi"", twice"\r\n', 'say "hi", twice'),
        ("a.csv", b'"a","two\nlines"\n', "two\nlines"),
        ("a.csv", b"a,caf\xc3\xa9 \xff\n", "café \ufffd"),
        ("a.csv", b"a,=1+1\tx\n", "=1+1\tx"),
        ("a.tsv", b'a\t"Great" film, truly\n', '"Great" film, truly'),
    ],
)
def test_rows_copied_from_a_file_keep_their_cells(tmp_path, name, written, cell, suffix):
    source = tmp_path / name
    source.write_bytes((b"label,text\n" if name == "a.csv" else b"label\ttext\n") + written * 9000)
    batches = read_inputs([str(source)], ReadOptions(encoding="utf-8"))
    _, *rows = read(save(tmp_path / f"out{suffix}", *batches))
    assert rows == [["a", cell, f"{source}:{n + 1}", "pos", "0.75", "-1.5"] for n in range(9000)]


def test_json_lines_are_what_the_standard_library_writes(tmp_path):
    batch = table(**{'100% "sure"': ['%s\t"é"\\']})
    shares = (["5%", 'a"b'], np.array([[1e-7, 0.1]]))
    path = save(tmp_path / "a.jsonl", batch, probabilities=shares, log_odds=[np.inf])
    record = dict(zip(FIELDS, ["in.csv:1", "pos", 0.75, None], strict=True))
    record |= {"probabilities": {"5%": 1e-7, 'a"b': 0.1}, '100% "sure"': '%s\t"é"\\'}
    assert path.read_text("utf-8") == json.dumps(record, ensure_ascii=False) + "\n"


def test_long_texts_in_json_are_what_the_standard_library_writes(tmp_path):
    text = "".join(map(chr, range(128))) * 5 + '\\n \\" é 🙂'
    line = save(tmp_path / "a.jsonl", table(text=[text])).read_text("utf-8")
    assert line.endswith(f'"text": {json.dumps(text, ensure_ascii=False)}}}\n')


@settings(max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1e-3), max_size=20))
def test_numbers_are_written_as_python_writes_them(tmp_path_factory, numbers):
    numbers += [1e-4, 9.999999999999999e-5, 1e16, 9999999999999998.0, -0.0, 100.0]
    batch, folder = table(text=["a"] * len(numbers)), tmp_path_factory.mktemp("numbers")
    _, *rows = read(save(folder / "a.csv", batch, log_odds=numbers))
    assert [row[-1] for row in rows] == list(map(repr, numbers))
    lines = save(folder / "a.jsonl", batch, log_odds=numbers).read_text().splitlines()
    assert [json.loads(line, parse_float=str)["log_odds"] for line in lines] == [
        r[-1] for r in rows
    ]


def test_json_lines_hold_no_other_line_end(tmp_path):
    texts = ["a\x85b", "a\u2028b", "a\u2029b", "a\xa0–b"]
    lines = save(tmp_path / "a.jsonl", table(text=texts)).read_text("utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines] == texts


def test_json_keeps_cells_apart_whatever_they_hold(tmp_path):
    texts = ["", '",', ",", '","', ",\n  ", "\\", "[\n", ""]
    for cells in texts, [""]:
        records = json.loads(save(tmp_path / "a.json", table(text=cells)).read_text())
        assert [record["text"] for record in records] == cells


def test_a_wide_table_in_json_takes_little_memory_for_each_cell(tmp_path):
    batch = table(**{f"q{number}": ["1"] * 1000 for number in range(50)})
    tracemalloc.start()
    try:
        save(tmp_path / "a.jsonl", batch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * 50 * 1000
