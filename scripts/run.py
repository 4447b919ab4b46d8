"""Run textnb from a checkout, setting up .venv first if that is needed.

python scripts/run.py ARGS...         runs `textnb ARGS...`
python scripts/run.py test [ARGS...]  runs `pytest ARGS...` in the checkout's top folder
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (this script meets whatever Python is installed)
    sys.exit(f"textnb needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")


def set_up(extra: str) -> None:
    """Install the project, unless it was installed here from this very pyproject.toml."""
    stamp = VENV / f"textnb-{extra or 'base'}.stamp"
    state = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == state:
        return
    print(f"Installing textnb and its dependencies in {VENV} ...", file=sys.stderr)
    if not PYTHON.exists() or not any(PROGRAMS.glob("pip*")):
        step(
            [sys.executable, "-m", "venv", str(VENV)],
            f"Could not create {VENV}. On Debian or Ubuntu, install python3-venv first.",
        )
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    step(
        [*install, "--editable", f".[{extra}]" if extra else "."],
        "Could not install textnb: see pip's message above.",
    )
    stamp.write_text(state)


def step(command: list[str], failure: str) -> None:
    # Standard input and output belong to textnb, which may be in a pipe.
    if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(failure)


def become(command: list[str]) -> None:
    """Hand over to `command`, so that signals and the exit status are its own."""
    if os.name == "nt":  # where exec returns to the prompt at once
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        set_up("test")
        os.chdir(ROOT)
        become([str(PYTHON), "-m", "pytest", *arguments[1:]])
    else:
        set_up("")
        become([str(PROGRAMS / "textnb"), *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
