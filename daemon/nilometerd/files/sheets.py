"""A file as text: one text for a CSV file, and one for each sheet of a workbook."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from charset_normalizer import from_bytes

from nilometer.errors import DataError

LARGEST_FILE_BYTES = 1_000_000_000
"""Ten years of one-minute readings take about 140 MB. A workbook counts at its unpacked size."""

MOST_LINES = 30_000_000
"""57 years of one-minute readings."""

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"]
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# A spreadsheet that opened a file into one column saves each line as one cell.
_WRAPPED = re.compile(rb'(?:"(?=[^\n]*[,;\t])(?:[^"\n]|"")*+"\n){3}')
_TYPOGRAPHY = {
    **{chr(0xFF00 + ord(plain) - 0x20): plain for plain in "0123456789+-./:"},
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2013\u2212", "-"),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    "\u2019": "'",
}


def _refuse_past_limit(size: int) -> None:
    if size > LARGEST_FILE_BYTES:
        raise DataError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {LARGEST_FILE_BYTES / 1e6:,.0f} MB. "
            "Export fewer columns or hourly values, or split it and load the parts with `nilometer import`."
        )


def _plain(text: str) -> bytes:
    """UTF-8 with plain digits, spaces and dashes, in which every line ends in a line feed."""
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    data = text.encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data if data.endswith(b"\n") else data + b"\n"
    if len(data) > MOST_LINES and (lines := data.count(b"\n")) > MOST_LINES:
        raise DataError(f"it has {lines:,} lines, and the limit is {MOST_LINES:,}. Export hourly values.")
    if _WRAPPED.match(data):
        data = re.sub(rb'(?m)^"(.*)"$', rb"\1", data).replace(b'""', b'"')
    return data


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # The exponent marks a true number, which no decimal comma in the text cells beside it can affect.
        text = repr(cell)
        return text if "e" in text else text[:-2] if text.endswith(".0") else f"{text}e0"
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return re.sub(r'[\t\r\n"]', " ", str(cell))


def _workbook(path: Path, sheet: str | None) -> Iterator[tuple[str, bytes]]:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_past_limit(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is None:
                shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
                names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
            else:
                names = [name for name in book.sheet_names if name.strip().lower() == sheet.strip().lower()]
                if not names:
                    known = ", ".join(map(repr, book.sheet_names))
                    raise DataError(f"it has no sheet {sheet!r}. Give --sheet one of {known}.")
            for name in names:
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                yield name, _plain("\n".join("\t".join(map(_cell_text, row)) for row in rows))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"it is not a workbook that can be opened ({error}). Unpack it if it is an archive; "
            "otherwise save it again as xlsx or CSV, without a password."
        ) from None


def sheets_of(path: Path, sheet: str | None) -> Iterator[tuple[str, bytes]]:
    """The name and text of each visible sheet, or of the one asked for. A text file's sheet has no name."""
    _refuse_past_limit(path.stat().st_size)
    with path.open("rb") as file:
        if file.peek(4).startswith((_ZIP, _OLD_EXCEL)):
            return _workbook(path, sheet)
        # A pipe has no size to ask for.
        raw = file.read() if path.is_file() else file.read(LARGEST_FILE_BYTES + 1)
    _refuse_past_limit(len(raw))
    decoded = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if decoded is None:
        raise DataError("it is neither text nor a workbook. Save it as CSV or xlsx.")
    return iter([("", _plain(str(decoded)))])
