import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from textnb.errors import TextnbError
from textnb.files import write as files
from textnb.files.write import locked, refuse_overwriting_inputs, replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes, links and devices")


@pytest.fixture(params=["unnamed", "named"])
def target(request, tmp_path, monkeypatch):
    """An existing file, replaced through each kind of temporary file."""
    if request.param == "named":
        monkeypatch.setattr(files, "_open_unnamed", lambda folder, mode: None)
    path = tmp_path / "model.tnb"
    path.write_bytes(b"old")
    return path


def python(code, *arguments, **options):
    command = [sys.executable, "-c", f"import os, sys; from textnb.files.write import *\n{code}"]
    return subprocess.run([*command, *arguments], stderr=subprocess.PIPE, text=True, **options)


def test_the_old_file_stays_until_the_new_is_whole(target):
    target.chmod(0o640)
    with replacing(target) as file:
        file.write(b"new")
        file.flush()
        assert target.read_bytes() == b"old"
    assert target.read_bytes() == b"new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("fault", "reported"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), TextnbError)],
)
def test_a_fault_leaves_only_the_old_file(target, fault, reported):
    with pytest.raises(reported), replacing(target) as file:
        file.write(b"new")
        raise fault
    assert target.read_bytes() == b"old"
    assert list(target.parent.iterdir()) == [target]


def test_a_kill_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.tnb"
    path.write_bytes(b"old")
    code = "with replacing(sys.argv[1]) as f: f.write(bytes(99999)); os.kill(os.getpid(), 9)"
    assert python(code, path).returncode == -9
    assert path.read_bytes() == b"old"
    if (unnamed := files._open_unnamed(tmp_path, 0o600)) is not None:
        os.close(unnamed)
        assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_is_never_readable_by_others(target):
    with replacing(target, private=True) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_link_is_followed(target):
    link = target.with_name("link")
    link.symlink_to(target.name)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"


def test_a_fifo_is_written_directly(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(fifo.read_bytes)
        with replacing(fifo) as file:
            file.write(b"new")
    assert received.result() == b"new"
    assert fifo.is_fifo()


def test_dev_stdout_appends_where_the_shell_does(target):
    with target.open("ab") as log:
        python("with replacing('/dev/stdout') as f: f.write(b' new')", stdout=log, check=True)
    assert target.read_bytes() == b"old new"


@pytest.mark.parametrize(
    ("name", "fix"), [("missing/out", "create its folder"), (".", "file's name"), ("new/", "name")]
)
def test_a_bad_path_is_explained(tmp_path, name, fix):
    with pytest.raises(TextnbError, match=fix), replacing(f"{tmp_path}/{name}"):
        pass


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("data/pos", "links", "linked"):
        Path(folder).mkdir(parents=True)
    for name in ("data/pos/a.txt", "other.csv", "x=other.csv"):
        Path(name).write_text("text")
    Path("links/soft").symlink_to("../data/pos/a.txt")
    Path("linked/pos").symlink_to("../data/pos")
    Path("hard").hardlink_to("data/pos/a.txt")


@pytest.mark.parametrize(
    "argument",
    ["./data/pos/a.txt", "pos=data/pos/a.txt", "links/soft", "hard", "x=data", "links", "linked"],
)
def test_an_input_is_not_overwritten(inputs, argument):
    with pytest.raises(TextnbError, match="input"):
        refuse_overwriting_inputs("data/pos/a.txt", ["other.csv", argument])


def test_an_input_whose_label_has_an_equals_sign_is_not_overwritten(inputs):
    with pytest.raises(TextnbError, match="is also the input"):
        refuse_overwriting_inputs("data/pos/a.txt", ["stars>=4=data/pos/a.txt"])


@pytest.mark.parametrize("output", ["other.csv", "data/new.csv", os.devnull])
def test_other_outputs_are_allowed(inputs, output):
    assert refuse_overwriting_inputs(output, ["data", "x=other.csv", "gone", os.devnull]) is None


def test_redirected_streams_count(target):
    with target.open("rb") as file:
        result = python("refuse_overwriting_inputs(sys.argv[1], [])", target, stdin=file)
    assert "is also standard input" in result.stderr
    with target.open("ab") as file:
        result = python("refuse_overwriting_inputs(None, sys.argv[1:])", target, stdout=file)
    assert "standard output: is also the input" in result.stderr


def test_locked_updates_are_all_kept(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def update(_):
        with locked(path), replacing(path) as file:
            file.write(b"%d" % (int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update, range(12)))
    assert path.read_text() == "12"
    assert list(tmp_path.iterdir()) == [path]
