import gzip
import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from textnb.errors import TextnbError
from textnb.files.walk import HEAD_BYTES, MAX_NESTING, walk
from textnb.inputs.options import ReadOptions
from textnb.inputs.paths import read
from textnb.limits import Limits
from textnb.tables.columns import ColumnOptions

MAIL = b"From: ann@example.com\nTo: bo@example.com\nSubject: Hello\n\nLunch?\n"
LABELLED = [("neg", ""), ("neg", "Dull, slow, long\n"), ("pos", "Très bon"), ("pos", "Fun")]


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def records(*inputs, notify=lambda notice: None, **options):
    return [
        pair
        for batch in read(inputs, ReadOptions(**options), notify)
        for pair in zip(batch.labels or [""] * len(batch), batch.columns["text"], strict=True)
    ]


@pytest.fixture(autouse=True)
def reviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("reviews/neg/1.txt", "")
    write("reviews/neg/2.txt", "Dull, slow, long\r\n")
    write("reviews/pos/1.txt.gz", gzip.compress("Très bon".encode()))
    write("reviews/pos/old/2.txt", "Fun")
    for litter in (".DS_Store", "pos/Thumbs.db", "pos/._1.txt", ".cache/a.txt", "__MACOSX/pos/a"):
        write(f"reviews/{litter}", "litter")


def test_subfolders_are_labels_and_files_share_a_batch():
    assert records("reviews") == LABELLED
    (batch,) = read(["reviews"])
    assert Path(batch.sources[1]) == Path("reviews/neg/2.txt")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("inside", [(".", "reviews"), ("reviews", ".")])
def test_archives_read_as_folders(kind, inside):
    assert records(shutil.make_archive("packed", kind, *inside)) == LABELLED


def test_a_piped_zip(monkeypatch):
    content = Path(shutil.make_archive("packed", "zip", ".", "reviews")).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert records() == LABELLED


def test_label_before_a_path_unless_a_file_has_that_name():
    assert {label for label, _ in records("all=reviews")} == {"all"}
    write("a=reviews", "itself")
    assert records("a=reviews", "b=a=reviews") == [("", "itself"), ("b", "itself")]


def test_lines_keep_blanks_and_break_only_at_line_ends():
    write("a.txt", "one\r\n\r\ntwo\x85still\u2028two\rthree")
    texts = [text for _, text in records("a.txt", lines=True)]
    assert texts == ["one", "", "two\x85still\u2028two", "three"]


@pytest.mark.parametrize(
    "prose",
    [
        "Well, it was good\nYes, it was\nNo, it was not\nOh, well\n",
        "Dear Ann,\nThanks for the book,\nBest,\nBo\n",
        "\tAn indented paragraph.\n\tAnd another.\n\tAnd a third.\n",
        "It cost 1,000 dollars\nand then 2,000 more\nand then 3,000 again\n",
        "很好吃,送得很快\n太慢了,都凉了\n味道一般,分量很足\n",
        "Review, in short\nGood, really\n",
        "[1] A note, not JSON\n",
        "Subject: a memo\n\nNot mail.\n",
    ],
)
def test_prose_stays_one_document(prose):
    write("a.txt", prose)
    assert records("a.txt") == [("", prose)]


def test_what_is_skipped_in_a_folder_is_named():
    write("reviews/pos/photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    Path("reviews/pos/loop").symlink_to("..")
    Path("reviews/pos/self").symlink_to("self")
    notices = []
    assert records("reviews", notify=notices.append) == LABELLED
    assert sorted(Path(notice.split(":")[0]).name for notice in notices) == [
        "loop",
        "photo.png",
        "self",
    ]


def test_progress_reaches_the_total():
    write("big.txt.gz", gzip.compress(b"a line\n" * 50_000))
    steps = []
    list(read(["big.txt.gz"], progress=lambda *step: steps.append(step)))
    assert steps[-1] == (Path("big.txt.gz").stat().st_size,) * 2


def test_paths_without_records():
    Path("nothing").mkdir()
    Path("loop").symlink_to("loop")
    for path, message in [("nothing", "holds no"), ("absent", "no such"), ("loop", "check the")]:
        with pytest.raises(TextnbError, match=f"{path}: .*{message}"):
            records("reviews", path)


def test_archive_limits():
    content = b"text"
    for _ in range(MAX_NESTING + 1):
        content = gzip.compress(content)
    write("deep.gz", content)
    with pytest.raises(TextnbError, match="layers"):
        records("deep.gz")
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "a" * 5_000_000)
    with pytest.raises(TextnbError, match="expands"):
        records("bomb.zip", limits=Limits(expansion_allowance=1000))


def test_mail_is_found_by_content_and_keeps_its_place():
    write("mixed/a", MAIL)
    write("mixed/b.txt", "a text")
    assert [batch.kind for batch in read(["mixed", "mixed/a"])] == ["mail", "text", "mail"]


def test_outlook_csv_is_mail_unless_columns_are_named():
    write("Inbox.csv", "Subject,Body,From: (Name),From: (Address)\nHi,Lunch?,Ann,a@example.com\n")
    assert next(read(["Inbox.csv"])).kind == "mail"
    assert (
        next(read(["Inbox.csv"], ReadOptions(columns=ColumnOptions(text=["Body"])))).kind == "table"
    )


def test_a_plain_text_needs_no_heavy_import():
    code = (
        "import sys, textnb.inputs.paths as s; list(s.read(['reviews/pos/old/2.txt']));"
        "print({'chardet', 'pandas', 'textnb.mail.reader'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("size", [0, 1, HEAD_BYTES - 1, HEAD_BYTES, HEAD_BYTES + 1])
def test_a_folders_files_are_read_whole_and_counted(tmp_path, size):
    content, sizes = b"0123456789" * (size // 10) + b"x" * (size % 10), []
    (folder := tmp_path / "own").mkdir()
    (folder / "a.TXT").write_bytes(content)
    [found] = [
        (e.name, e.suffix, e.head, e.stream.read()) for e in walk(str(folder), print, sizes.append)
    ]
    assert found == ("a.TXT", ".txt", content[:HEAD_BYTES], content)
    assert sum(sizes) == size


def test_messages_named_one_by_one_share_a_batch(tmp_path):
    raws = [b"From: a@b\nSubject: %d\n\nHello\n" % number for number in range(3)]
    paths = [tmp_path / f"{number}.eml" for number in range(3)]
    for path, raw in zip(paths, raws, strict=True):
        path.write_bytes(raw)
    [batch] = read([f"spam={paths[0]}", *map(str, paths[1:])])
    assert [message.raw for message in batch.messages] == raws
    assert (batch.sources, batch.labels) == (list(map(str, paths)), ["spam", "", ""])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Très bon, j'ai aimé.\r\nVoilà", [("", "Très bon, j'ai aimé.\nVoilà")]),
        ("It wouldnâ€™t start", [("", "It wouldn’t start")]),
        ("Very good\tpos\nToo dull\tneg\n", [("", "Very good"), ("", "Too dull")]),
        ("Very good __label__a\nToo dull __label__b\n", [("", "Very good"), ("", "Too dull")]),
        ("<html><p>Very good", [("", "Very good")]),
    ],
)
def test_a_short_text_file_in_a_folder_may_hold_any_format(content, expected):
    write("loose/a.txt", content)
    assert records("loose") == expected


def test_many_files_are_read_in_order():
    texts = [f"Text {number}" + " and more" * 8000 * (number == 150) for number in range(300)]
    for number, text in enumerate(texts):
        write(f"many/a/{number:03}.txt", text)
    assert records("many") == [("a", text) for text in texts]
