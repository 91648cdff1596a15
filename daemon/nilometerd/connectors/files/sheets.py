"""A file as rows of cells: `csv` splits text, and calamine reads workbooks."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import webencodings
from chardetng_py import detect

from nilometer.errors import DataError
from nilometerd.connectors.files.cells import Cell, text_of
from nilometerd.connectors.files.table import Layout

LARGEST_FILE_BYTES = 1_000_000_000
"""Ten years of one-minute readings take about 140 MB. A workbook counts at its unpacked size."""

MOST_LINES = 30_000_000
"""57 years of one-minute readings."""

BLANKS = " "
"""As a separator, any run of spaces and tabs."""

_SEPARATORS = "\t;|," + BLANKS  # A comma or a blank may also stand inside a cell, so they go last.
_HEAD_BYTES = 1 << 22  # Room for 5,000 lines of 800 bytes.
_WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # ZIP (xlsx, xlsb, ods) and OLE2 (xls).
# A domain that makes chardetng take Latin letters for Windows-1252. Otherwise m³ becomes mł.
_WESTERN = b"uk"
_BINARY = re.compile(r"(?:[^\x01-\x08]{0,400}[\x01-\x08]){5}")  # Every 32nd byte of compressed data is one.
# A spreadsheet that opened a file into one column saves each line as one cell.
_QUOTED_LINES = re.compile(rb'(?:"(?=[^\n]*[,;\t])(?:[^"\n]|"")*+"\n){3}')
_SWALLOWED_ROW = r"\n[^\n]*\d[-/.]\d+[-/.]\d[^\n]*{0}|\n[^\n]*{0}[^\n]*\d[-/.]\d+[-/.]\d|\n\d+{0}"
_TYPOGRAPHY = {
    **{chr(0xFF00 + ord(plain) - 0x20): plain for plain in "0123456789+-./:"},
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2013\u2212", "-"),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    "\u2019": "'",
}


@dataclass(frozen=True, slots=True)
class Worksheet:
    cells: list[list[Cell]]
    separator: str = "\t"

    def head(self, lines: int) -> Iterable[Sequence[Cell]]:
        return self.cells[:lines]

    def body(self, first_line: int) -> Iterator[Sequence[Cell]]:
        return islice(self.cells, first_line - 1, None)


@dataclass(frozen=True, slots=True)
class DelimitedText:
    """UTF-8 text that gives one row for each line. The later lines of a cell in quotes give empty rows."""

    data: bytes
    separator: str

    def head(self, lines: int) -> Iterable[Sequence[Cell]]:
        """The first rows. Quotation marks in comment lines need not pair up."""
        first = self.data[:_HEAD_BYTES].decode(errors="replace").split("\n", lines)[:lines]
        text = re.sub(r"(?m)^#.*", lambda comment: comment[0].replace('"', ""), "\n".join(first))
        # With no line end after it, a cell that the last line cuts short does not count as unclosed.
        return self._split(io.StringIO(text.rstrip("\n")), 1)

    def body(self, first_line: int) -> Iterator[Sequence[Cell]]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8")
        return self._split(islice(lines, first_line - 1, None), first_line)

    def _split(self, lines: Iterable[str], first_line: int) -> Iterator[list[str]]:
        if self.separator == BLANKS:
            lines = (line.replace("\t", " ") for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        swallowed, done = re.compile(_SWALLOWED_ROW.format(re.escape(self.separator))), 0
        try:
            for cells in reader:
                yield cells
                if further := reader.line_num - done - 1:
                    ran_to_the_end = "".join(cells).count("\n") > further
                    if ran_to_the_end or any(map(swallowed.search, cells)):
                        raise csv.Error
                    yield from [[]] * further
                done += further + 1
        except csv.Error as error:
            cause = "opens a quotation mark that is not closed" + (", or is too long" if error.args else "")
            raise DataError(f"line {first_line + done} {cause}. Remove or close it.") from None


Sheet = Worksheet | DelimitedText


def _refuse_past_limit(size: int) -> None:
    if size > LARGEST_FILE_BYTES:
        raise DataError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {LARGEST_FILE_BYTES / 1e6:,.0f} MB. "
            "Export fewer columns or hourly values, or split it and load the parts with `nilometer import`."
        )


def _plain(text: str) -> str:
    """The text with plain digits, spaces and dashes."""
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    return text


def _splits(text: str) -> list[Sheet]:
    """The text as split by each separator that it may have."""
    data = _plain(text).encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.replace(b"\0", b"")  # A logger that loses power leaves blocks of them.
    data = data if data.endswith(b"\n") else data + b"\n"
    if (lines := data.count(b"\n")) > MOST_LINES:
        raise DataError(f"it has {lines:,} lines, and the limit is {MOST_LINES:,}. Export hourly values.")
    if _QUOTED_LINES.match(data):
        data = re.sub(rb'(?m)^"(.*)"$', rb"\1", data).replace(b'""', b'"')
    present = [each for each in _SEPARATORS if each.encode() in data[:_HEAD_BYTES]]
    return [DelimitedText(data, separator) for separator in present or ","]


def _cell(value: Cell) -> Cell:
    if isinstance(value, str | bool):
        return _plain(str(value)).replace("\n", " ").replace("\r", " ")
    return float(value) if isinstance(value, int) else value


def _workbook(path: Path, wanted: str | None) -> Iterator[tuple[str, list[Sheet]]]:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_past_limit(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if wanted is None:
                shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
                names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
            else:
                names = [name for name in book.sheet_names if name.strip().lower() == wanted.strip().lower()]
                if not names:
                    known = ", ".join(map(repr, book.sheet_names))
                    raise DataError(f"it has no sheet {wanted!r}. Give --sheet one of {known}.")
            for name in names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                margin = [""] * (sheet.start or (0, 0))[1]
                rows = [[*margin, *map(_cell, r)] if r.count("") < len(r) else [] for r in sheet.iter_rows()]
                # A text file opened with the wrong separator has a line in each row, cut at its commas if any.
                all_text = all(isinstance(cell, str) for row in rows for cell in row[1:])
                lines = (",".join(filter(None, map(text_of, row))) for row in rows)
                yield name, [Worksheet(rows), *(_splits("\n".join(lines)) if all_text else [])]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"it is not a workbook that can be opened ({error}). Unpack it if it is an archive; "
            "otherwise save it again as xlsx or CSV, without a password."
        ) from None


def _decoded(raw: bytes, encoding: str | None) -> str:
    """As a web browser decodes a page: by its byte order mark, else as declared, else as chardetng guesses."""
    if not encoding:
        # Lines of plain ASCII would only slow the guess.
        telling = b"".join(line for line in io.BytesIO(raw) if not line.isascii())
        encoding = detect(telling, allow_utf8=True, tld=_WESTERN)
    try:
        text: str = webencodings.decode(raw, encoding)[0]
    except LookupError:
        raise DataError(
            f"there is no encoding {encoding!r}. Give --encoding a name such as windows-1250."
        ) from None
    if _BINARY.match(text):
        raise DataError("it is neither text nor a workbook. Save it as CSV or xlsx.")
    return text


def sheets_of(path: Path, layout: Layout) -> Iterator[tuple[str, list[Sheet]]]:
    """The name of each visible sheet, or of the one wanted, and the ways to split it, the likeliest first.

    A text file is one sheet with no name.
    """
    _refuse_past_limit(path.stat().st_size)
    with path.open("rb") as file:
        if file.peek(4).startswith(_WORKBOOK_SIGNATURES):
            return _workbook(path, layout.sheet)
        # A pipe has no size to ask for.
        raw = file.read() if path.is_file() else file.read(LARGEST_FILE_BYTES + 1)
    _refuse_past_limit(len(raw))
    return iter([("", _splits(_decoded(raw, layout.encoding)))])
