import os
import signal
import time
from pathlib import Path

import pytest

import textnb

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def snapshot():
    files = [path for path in Path().rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files}


def examples(name):
    return sum(textnb.load(name).inspect(top=0)["examples"].values())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train train.csv -o train.csv", "is also the input"),
        ("train train.csv -o notes.txt", "not a textnb model"),
        ("train train.csv -o .", "cannot write"),
        ("train missing.csv -o absent/m.tnb", "create its folder"),
        ("train pos=train.csv -o m.tnb", "two labels"),
        ("classify train.csv -m m.tnb -o train.csv", "is also the input"),
        ("classify train.csv -m m.tnb -o link.csv", "is also the input"),
        ("classify train.csv -m m.tnb -o m.tnb", "is a model"),
        ("classify train.csv missing.csv -m m.tnb -o notes.txt", "no such file"),
        ("classify train.csv -m notes.txt", "not a textnb model"),
        ("classify train.csv -m cut.tnb", "cut short"),
        ("classify train.csv -m absent.tnb", "no such model"),
        ("evaluate train.csv --predictions train.csv", "is also the input"),
        ("evaluate train.csv -m m.tnb --predictions m.tnb", "is a model"),
        ("evaluate train.csv --stop-words notes.txt -o notes.txt", "is also the input"),
        ("explain train.csv -m m.tnb -o m.tnb", "is a model"),
        ("inspect m.tnb -o m.tnb", "is a model"),
        ("audit train.csv -o train.csv", "is also the input"),
        ("learn train.csv -m m.tnb -o train.csv", "is also the input"),
        ("learn train.csv -m notes.txt", "not a textnb model"),
        ("merge m.tnb m.tnb -o notes.txt", "not a textnb model"),
    ],
)
def test_a_refusal_changes_nothing(cli, model, command, cause):
    Path("notes.txt").write_text("precious")
    Path("cut.tnb").write_bytes(model.read_bytes()[:-9])
    Path("link.csv").symlink_to("train.csv")
    before = snapshot()
    assert cause in cli(command, status=1).err
    assert snapshot() == before


@pytest.mark.parametrize("inputs", ["data", "pos=data/pos neg=data/neg"])
def test_training_again_into_the_input_folder(cli, inputs):
    for label in ("pos", "neg"):
        Path("data", label).mkdir(parents=True)
        for number in range(3):
            Path("data", label, f"{number}.txt").write_text(f"{label} text number {number}")
    cli(f"train {inputs} -o data/pos/m.tnb")
    before = snapshot()
    cli(f"train {inputs} -o data/pos/m.tnb")
    assert snapshot() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["classify train.csv -m m.tnb", "inspect m.tnb"])
def test_a_full_disk_is_one_line(spawn, model, command):
    with Path("/dev/full").open("wb") as full:
        process = spawn(command, stdout=full)
    [line] = process.communicate()[1].splitlines()
    assert b"No space left" in line
    assert process.returncode == 1


def test_a_closed_standard_output_is_one_line(spawn, model):
    process = spawn("classify train.csv -m m.tnb", preexec_fn=lambda: os.close(1))
    [line] = process.communicate()[1].splitlines()
    assert (process.returncode, b"is closed" in line) == (1, True)


def test_several_learns_at_once_lose_nothing(cli, spawn, model, reviews):
    for seed in range(1, 5):
        reviews(f"{seed}.csv", 100, seed)
    learners = [spawn(f"learn {seed}.csv -m m.tnb") for seed in range(1, 5)]
    while any(learner.poll() is None for learner in learners):
        assert len(cli("classify train.csv -m m.tnb").rows) == 200
    assert [learner.returncode for learner in learners] == [0] * 4
    assert examples(model) == 600


def busy(spawn, command):
    """A process that is surely at work: it has read more than a pipe holds, and waits for more."""
    process = spawn(command)
    process.stdin.write(b"label,text\n" + b"pos,a great thing\nneg,an awful thing\n" * 50_000)
    process.stdin.flush()
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "command", ["train -o new.tnb", "learn -m m.tnb", "classify -m m.tnb -o out.csv"]
)
def test_a_signal_ends_quietly_and_leaves_nothing(spawn, model, command, number):
    before = snapshot()
    process = busy(spawn, command)
    process.send_signal(number)
    assert process.wait(30) == -number
    assert [line for line in process.stderr if not line.startswith(b"columns ")] == []
    assert snapshot() == before


def test_kill_9_leaves_a_whole_model_and_no_stale_lock(cli, spawn, model):
    for delay in (0, 0.05, 0.1, 0.2):
        process, before = busy(spawn, "learn -m m.tnb"), examples(model)
        process.stdin.close()
        time.sleep(delay)
        process.kill()
        process.wait()
        assert examples(model) in (before, before + 100_000)
    assert "200 added" in cli("learn train.csv -m m.tnb").out


@pytest.mark.parametrize("command", ["classify", "explain"])
def test_a_closed_pipe_ends_quietly(spawn, model, reviews, command):
    reviews("many.csv", 5000)
    process = spawn(f"{command} many.csv -m m.tnb")
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == -signal.SIGPIPE


def test_reading_a_terminal_says_so(spawn, model):
    keyboard, terminal = os.openpty()
    process = spawn("classify -m m.tnb", stdin=terminal)
    assert b"Ctrl-D" in process.stderr.readline()
    os.write(keyboard, b"great\n\x04")
    assert b"-,pos," in process.communicate(timeout=30)[0]
    os.close(keyboard)
    os.close(terminal)


def test_long_work_shows_progress_on_a_terminal(spawn, model):
    screen, terminal = os.openpty()
    process = spawn("train -o new.tnb", stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert b"training" in os.read(screen, 1000)
    assert b"Saved new.tnb" in process.communicate(Path("train.csv").read_bytes())[0]
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("command", ["classify", "audit", "evaluate", "explain"])
@pytest.mark.parametrize(
    ("name", "fix"), [("r.xls", ".xlsx"), ("r.ODS", ".xlsx"), ("r.html", "--report")]
)
def test_a_name_that_promises_another_format_is_refused(cli, tmp_path, command, name, fix):
    (tmp_path / "in.csv").write_text("label,text\npos,a fine day\nneg,a dull day\n")
    assert fix in cli(f"{command} in.csv -o {name}", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
