"""Where results go, and in which format."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import PurePath
from typing import Any, BinaryIO, cast

from textnb.batch import Batch
from textnb.errors import OptionError, TextnbError
from textnb.files.write import StrPath, explaining_write_errors, replacing
from textnb.output.csv_json import DelimitedWriter, JsonWriter
from textnb.output.rows import Rows, Writer

FORMATS = ("table", "csv", "tsv", "jsonl", "json", "xlsx", "parquet")
_EXTENSIONS = {f".{name}": name for name in FORMATS if name != "table"} | {
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".tab": "tsv",
}
# Programs trust these names, so text in another format under one of them would mislead.
_UNWRITTEN = dict.fromkeys([".xls", ".xlsb", ".xlsm", ".ods"], "name it .xlsx for a workbook")
_UNWRITTEN |= dict.fromkeys(
    [".html", ".htm"], "name it .csv or .xlsx, or use --report of summarize or evaluate for a page"
)


class Results:
    """An open destination for results."""

    def __init__(self, file: BinaryIO, format: str, writer: Writer) -> None:
        self.format = format
        self._file = file
        self._writer = writer

    def write(
        self,
        results: Mapping[str, Any],
        original: Batch | None = None,
        texts: Sequence[str] | None = None,
    ) -> None:
        """Write a batch, given as columns of equal length.

        `results["probabilities"]` is instead a pair, labels and a 2-D array, and goes only into
        JSON. If `original` is a table its columns are written too. The table for terminals shows
        the start of `texts`, by default taken from `original`.
        """
        self._writer.write(Rows.of(results, original, texts))
        self._file.flush()


@contextmanager
def open_results(
    path: StrPath | None, format: str | None = None, several_inputs: bool = False
) -> Iterator[Results]:
    """Open `path`, or standard output for None or `-`. A file appears only when it is complete.

    Pass `several_inputs` when the records come from more than one file. Their columns may then
    differ, so CSV and TSV wait for the last batch and have a header that covers them all.
    """
    if format is not None and format not in FORMATS:
        raise TextnbError(f"unknown format {format!r}; use one of {', '.join(FORMATS)}")
    path = None if path == "-" else path
    name = "standard output" if path is None else str(path)
    with explaining_write_errors(name), ExitStack() as stack:
        file = stack.enter_context(_standard_output() if path is None else open_file(path))
        format = format or ("table" if path is None and file.isatty() else format_of(name, "csv"))
        if format in ("xlsx", "parquet") and file.isatty():
            raise TextnbError(f"{format} cannot be shown on a terminal; add -o FILE.{format}")
        writer = _writer(format, file, name, several_inputs)
        yield Results(file, format, writer)
        writer.finish()
        file.flush()


@contextmanager
def open_file(path: StrPath) -> Iterator[BinaryIO]:
    """Like `replacing`, but compressed if the name ends in .gz."""
    is_gzip = str(path).lower().endswith(".gz")
    with replacing(path) as file, _compressing(file) if is_gzip else nullcontext(file) as outer:
        yield outer


def format_of(name: str, default: str) -> str:
    """The format that a file's extension stands for."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if fix := _UNWRITTEN.get(suffix):
        raise OptionError(f"{name}: results can't be written as {suffix}; {fix}")
    return _EXTENSIONS.get(suffix, default)


def _standard_output() -> AbstractContextManager[BinaryIO]:
    sys.stdout.flush()
    buffer = sys.stdout.buffer
    if not isinstance(getattr(buffer, "raw", buffer), io.FileIO):
        return nullcontext(buffer)
    # Python's own would report a failure again at exit or, if unbuffered, hide a partial write.
    return open(buffer.fileno(), "wb", closefd=False)


def _compressing(file: BinaryIO) -> BinaryIO:
    from isal import igzip

    # With no name or time inside, the same results give the same bytes.
    return cast(BinaryIO, igzip.IGzipFile("", "wb", fileobj=file, mtime=0))  # type: ignore[no-untyped-call]


def _writer(format: str, file: BinaryIO, name: str, several_inputs: bool) -> Writer:
    if format in ("csv", "tsv"):
        return DelimitedWriter(file, "," if format == "csv" else "\t", several_inputs)
    if format in ("json", "jsonl"):
        return JsonWriter(file, array=format == "json")
    if format == "xlsx":
        from textnb.output.xlsx import XlsxWriter

        return XlsxWriter(file, name)
    if format == "parquet":
        from textnb.output.parquet import ParquetWriter

        return ParquetWriter(file)
    from textnb.output.terminal import TableWriter

    return TableWriter(file)
