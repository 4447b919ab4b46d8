"""CSV and TSV, quoted as RFC 4180 says."""

from typing import Any, BinaryIO

from textnb.errors import TextnbError
from textnb.output.escaping import printable, utf8, without_formulas
from textnb.output.grid import Block, Header, Spool
from textnb.output.rows import Rows


class DelimitedWriter:
    """Writes rows as they come, unless later ones may bring new columns: then at the end."""

    def __init__(self, file: BinaryIO, separator: str, spool: Spool, several_inputs: bool) -> None:
        self._file = file
        self._separator = separator
        self._spool = spool
        self._holding = several_inputs
        self._header: Header | None = None  # once it has been written
        self._terminal = file.isatty()

    def write(self, rows: Rows) -> None:
        block = Block.of(rows)
        if self._header is None:
            # A JSON record may have keys that no earlier one had.
            self._holding |= bool(block.inputs) and not block.delimited
            if self._holding:
                self._spool.add(block)
                return
            self._header = Header()
            self._header.extend(block)
            self._write_header(self._header)
        elif missing := self._header.missing(block):
            place = rows.original.origin if rows.original else "results"
            raise TextnbError(
                f"{place}: the column {missing[0]!r} is not in the header already written; "
                "use --format jsonl, which lets columns vary"
            )
        self._write_block(self._header, block)

    def finish(self) -> None:
        if self._spool.header.results:
            self._write_header(self._spool.header)
            for block in self._spool:
                self._write_block(self._spool.header, block)

    def _write_header(self, header: Header) -> None:
        self._write_columns(
            [
                [name] if header.inputs.get(name) else without_formulas([name])
                for name in header.names()
            ]
        )

    def _write_block(self, header: Header, block: Block) -> None:
        inputs, results = header.align(block)
        if not block.delimited:
            inputs = [without_formulas(cells) for cells in inputs]
        self._write_columns(inputs + [_as_text(cells) for cells in results])

    def _write_columns(self, columns: list[list[str]]) -> None:
        # csv.writer looks at each character in turn; searching and joining is several times faster.
        if self._terminal:
            columns = [list(map(printable, cells)) for cells in columns]
        quoted = [_quoted(cells, self._separator) for cells in columns]
        lines = map(self._separator.join, zip(*quoted, strict=True))
        # Line by line, as one emoji would make Python widen a whole joined batch.
        self._file.write(b"\n".join([*map(utf8, lines), b""]))


def _as_text(cells: list[Any]) -> list[str]:
    kinds = set(map(type, cells))
    texts = cells if kinds == {str} else ["" if cell is None else str(cell) for cell in cells]
    return without_formulas(texts) if str in kinds else texts


def _quoted(cells: list[str], separator: str) -> list[str]:
    # A column of short cells seldom needs any quotes, which one search tells.
    if (
        cells
        and len(cells[0]) < 40
        and not any(map("".join(cells).__contains__, f'{separator}"\n\r'))
    ):
        return cells
    return [
        '"' + cell.replace('"', '""') + '"'
        if separator in cell or '"' in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in cells
    ]
