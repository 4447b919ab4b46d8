"""Refusing, before any work, an output that can't be written or would destroy something."""

import os
from collections.abc import Iterable
from contextlib import suppress

from textnb.errors import OptionError, TextnbError
from textnb.files import refuse_overwriting_inputs, replacing


class _TrialEnded(Exception):
    """Leaves `replacing` without replacing anything."""


def check_results_output(output: str | None, inputs: Iterable[str]) -> None:
    """For anything but a model; None or `-` is standard output."""
    from textnb.model.storage import is_model

    if inputs := list(inputs):
        refuse_overwriting_inputs(output, inputs)
    if is_model("/dev/stdout" if output in (None, "-") else str(output)):
        raise TextnbError(f"{output or 'standard output'}: is a model; write to another file")
    if output not in (None, "-"):
        _try_writing(str(output))


def check_model_output(output: str, inputs: Iterable[str] = ()) -> None:
    from textnb.model.storage import is_model, refuse_replacing_other_files

    if output == "-":
        raise OptionError("a model can't go to standard output; give -o a file's name")
    # A model that lies in an input folder is none of its examples, so it may be replaced.
    if (inputs := list(inputs)) and not is_model(output):
        refuse_overwriting_inputs(output, inputs)
    refuse_replacing_other_files(output)
    _try_writing(output)


def _try_writing(path: str) -> None:
    # Opening a named pipe and closing it again would end its reader.
    if os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path):  # noqa: PTH110, PTH112, PTH113
        with suppress(_TrialEnded), replacing(path):
            raise _TrialEnded
