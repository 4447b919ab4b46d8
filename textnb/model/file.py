"""The model file: a JSON header and raw arrays. docs/model-format.md describes it."""

import json
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from textnb.bayes.weighted.calibration import CalibrationSet
from textnb.errors import TextnbError
from textnb.files.write import StrPath, explaining_write_errors, replacing
from textnb.model.encoding import decode, encode, format_of
from textnb.model.fitted import FittedModel
from textnb.model.stored_arrays import DTYPES
from textnb.text.vectorizer import FEATURE_VERSION

FORMAT_VERSION = 3  # the newest that can be read
BUILT_IN_FOLDER = Path(__file__).parents[1] / "pretrained"

_MAGIC = b"\x89TNB\r\n\x1a\n"
_PREFIX = struct.Struct("<8sIIQQ")  # magic, format version, checksum, header size, file size
_ALIGNMENT = 64


def save(fitted: FittedModel, path: StrPath) -> None:
    """Replace `path` in one step. Only its owner can read it: models hold people's words."""
    refuse_replacing_other_files(path)
    arrays: list[NDArray[Any]] = []
    model = encode(fitted, arrays)
    described = [[array.dtype.str, array.shape] for array in arrays]
    header = json.dumps({"features": FEATURE_VERSION, "arrays": described, "model": model}).encode()
    chunks: list[Any] = [header]
    size = _PREFIX.size + len(header)
    for array in arrays:
        chunks += [bytes(-size % _ALIGNMENT), array.reshape(-1).view(np.uint8)]
        size += -size % _ALIGNMENT + array.nbytes
    checksum = 0
    for chunk in chunks:
        checksum = crc32(chunk, checksum)
    with replacing(path, private=True) as file:
        file.write(_PREFIX.pack(_MAGIC, format_of(model), checksum, len(header), size))
        file.writelines(chunks)


def is_model(path: StrPath) -> bool:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(_MAGIC)) == _MAGIC
    return False


def refuse_replacing_other_files(path: StrPath) -> None:
    with explaining_write_errors(path):
        if Path(path).is_file() and Path(path).stat().st_size and not is_model(path):
            raise TextnbError(f"{path}: exists and is not a textnb model; choose another name")


def load(path: StrPath) -> FittedModel:
    """Read the whole file, whose arrays are then used where they lie.

    Mapping it would be a little quicker, but `cp` over the file would then change the model.
    """
    try:
        with Path(path).open("rb") as file:
            checksum, header_size, size = _checked_prefix(path, file.read(_PREFIX.size))
            if os.fstat(file.fileno()).st_size != size:
                raise TextnbError(f"{path}: the model is cut short or damaged; copy it again")
            file.seek(0)
            content = np.empty(size, np.uint8).data  # large pages, so quicker than `read`
            content = content[: file.readinto(content)].toreadonly()
    except OSError as error:
        raise TextnbError(f"{path}: can't read the model: {error.strerror}") from error
    with _reporting_damage(path):
        if crc32(content[_PREFIX.size :]) != checksum:
            raise ValueError("its checksum is wrong")
        fitted = _parsed(content, header_size)
        if (history := fitted.history) and callable(history.sample):
            history = replace(history, sample=partial(_inflated, path, history.sample))
            fitted = replace(fitted, history=history)
        is_built_in = Path(path).is_relative_to(BUILT_IN_FOLDER)
        return _as_built_in(fitted, Path(path).stem) if is_built_in else fitted


def _inflated(path: StrPath, inflate: Callable[[], CalibrationSet]) -> CalibrationSet:
    """A compressed calibration set is read when it is first used, and its damage shows then."""
    with _reporting_damage(path):
        if not isinstance(sample := inflate(), CalibrationSet):
            raise ValueError("it has no calibration set")
        return sample


@contextmanager
def _reporting_damage(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        MemoryError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise TextnbError(
            f"{path}: the model is damaged ({error}); restore or retrain it"
        ) from error


def _as_built_in(fitted: FittedModel, name: str) -> FittedModel:
    if languages := fitted.languages:
        codes = [code for code in languages.error_rates if code != languages.host]
        languages = replace(languages, others=_BuiltInLanguages(name, codes))
    return replace(fitted, is_built_in=True, languages=languages)


class _BuiltInLanguages(Mapping[str, FittedModel]):
    """A built-in model's other languages. Each has a file, which is read when it is first met."""

    def __init__(self, name: str, codes: list[str]) -> None:
        self._name, self._codes = name, codes
        self._loaded: dict[str, FittedModel] = {}

    def __getitem__(self, code: str) -> FittedModel:
        if code not in self._codes:
            raise KeyError(code)
        if code not in self._loaded:
            self._loaded.setdefault(code, load(BUILT_IN_FOLDER / f"{self._name}-{code}.tnb"))
        return self._loaded[code]

    def __iter__(self) -> Iterator[str]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)

    def __reduce__(self) -> Any:
        return type(self), (self._name, self._codes)  # a cluster's workers have the files too


def _checked_prefix(path: StrPath, prefix: bytes) -> tuple[int, int, int]:
    if not prefix.startswith(_MAGIC):
        raise TextnbError(f"{path}: not a textnb model; make one with `textnb train`")
    _, version, checksum, header_size, size = _PREFIX.unpack(prefix.ljust(_PREFIX.size, b"\0"))
    if version > FORMAT_VERSION:
        raise TextnbError(
            f"{path}: the model has format {version}, newer than this textnb reads "
            f"({FORMAT_VERSION}); upgrade textnb"
        )
    return checksum, header_size, size


def _parsed(content: memoryview, header_size: int) -> FittedModel:
    offset = _PREFIX.size + header_size
    header = json.loads(bytes(content[_PREFIX.size : offset]))
    if header["features"] != FEATURE_VERSION:
        raise ValueError("its features are of an unknown version")
    arrays = []
    for dtype, shape in header["arrays"]:
        # An empty array's other axes take no room in the file, so they need a bound of their own.
        if dtype not in DTYPES or not all(0 <= length <= len(content) for length in shape):
            raise ValueError("an array has an impossible type or shape")
        offset += -offset % _ALIGNMENT
        arrays.append(np.frombuffer(content, dtype, prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    fitted = decode(header["model"], arrays)
    if not isinstance(fitted, FittedModel):
        raise ValueError("it holds something else")
    fitted.check()
    return fitted
