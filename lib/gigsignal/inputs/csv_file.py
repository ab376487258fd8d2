"""Parses CSV as people save it.

Python's parser is used because it can stop at a quote that is not closed and at text in the wrong encoding. Spark's
would read on, and lose or garble rows without a word.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.errors import InputError

BROKEN = "_broken"
"""The column for the text of a line that is not a row of its file."""

_SEPARATORS = ",;\t|"
_LINES_TO_SEARCH = 50
_LONGEST_SHOWN = 300
_ROWS_PER_BATCH = 20_000
_LARGEST_CELL = 2**24
_BYTE_ORDER_MARK = "\ufeff"


def plain_name(name: str) -> str:
    """What is left of a column's name without case, spaces and punctuation: `Post ID` is `post_id`."""
    return re.sub(r"[\W_]+", "", name).lower()


@dataclass(frozen=True)
class CsvFile:
    location: str
    encoding: str
    separator: str
    lines_above_header: int
    """-1 if the file has no header line."""
    header: tuple[str, ...]

    @classmethod
    def inspect(
        cls, content: IO[bytes], location: str, encoding: str, wanted: Collection[str], header: tuple[str, ...] | None
    ) -> "CsvFile":
        """Tries each separator on the first lines, and takes as the header the line with the most `wanted` names.

        Given a `header`, it takes the separator that cuts the most lines into as many cells.
        """
        with _lines(content, location, encoding) as lines:
            top = list(islice(lines, _LINES_TO_SEARCH))
        if any("\0" in line for line in top):
            raise _wrong_encoding(location, encoding, "it is full of zero bytes, as UTF-16 is")
        names = {plain_name(name) for name in wanted if re.search(r"[^\W\d]", name)} - {""}
        candidates = [
            cls(location, encoding, separator, number, tuple(map(str.strip, next(_reader([line], separator)))))
            for number, line in enumerate(top)
            for separator in _SEPARATORS
            if line.strip()
        ]
        if not candidates:
            raise InputError(f"{location} is empty.")
        first_line = top[candidates[0].lines_above_header].strip()[:_LONGEST_SHOWN]
        if header:
            fits = Counter(file.separator for file in candidates if len(file.header) == len(header))
            if not fits:
                raise InputError(
                    f"{location} does not have the {len(header)} columns that its setting `header` names. "
                    f"Its first line is: {first_line}"
                )
            return cls(location, encoding, fits.most_common(1)[0][0], -1, header)

        def merit(file: CsvFile) -> tuple[int, int, int]:
            return len(names & set(map(plain_name, file.header))), -file.lines_above_header, len(file.header)

        best = max(candidates, key=merit)
        if not merit(best)[0]:
            raise InputError(
                f"{location} has no header with a known column name. Its first line is: {first_line}\n"
                "If that is a row, name the columns in inputs.<table>.header. "
                "If it is a header, map its names in inputs.<table>.columns."
            )
        return best

    def is_empty(self, content: IO[bytes]) -> bool:
        return next(self._rows(content), None) is None

    def batches(self, content: IO[bytes], columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """These columns as text, then the whole line wherever its cells do not line up with the header."""
        positions = {plain_name(name): position for position, name in enumerate(self.header)}
        rows = self._rows(content)
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            cells, broken = zip(*batch, strict=True)
            by_column = list(zip(*cells, strict=True))
            arrays = [pa.array(by_column[positions[plain_name(name)]], pa.string()) for name in columns]
            trimmed = [pc.utf8_trim_whitespace(array) for array in arrays]
            yield pa.RecordBatch.from_arrays([*trimmed, pa.array(broken, pa.string())], [*columns, BROKEN])

    def _rows(self, content: IO[bytes]) -> Iterator[tuple[list[str], str | None]]:
        width, header = len(self.header), list(self.header)
        named = max(position for position, name in enumerate(header, 1) if name)
        with _lines(content, self.location, self.encoding) as lines:
            reader = _reader(islice(lines, self.lines_above_header + 1, None), self.separator, strict=True)
            last_whole_line = 0
            try:
                for cells in reader:
                    last_whole_line = reader.line_num
                    if cells == header or not "".join(cells).strip():
                        continue
                    if len(cells) == width:
                        yield cells, None
                    else:
                        fits = len(cells) >= named and not "".join(cells[width:]).strip()
                        yield (cells + [""] * width)[:width], None if fits else self.separator.join(cells)
            except csv.Error as error:
                line = self.lines_above_header + last_whole_line + 2
                raise InputError(
                    f"{self.location}, line {line}: a quote is misplaced or not closed ({error})."
                ) from None


def _reader(lines: Iterator[str] | list[str], separator: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(_LARGEST_CELL)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


@contextmanager
def _lines(content: IO[bytes], location: str, encoding: str) -> Iterator[Iterator[str]]:
    """The lines from the start of the content, which is left open."""
    content.seek(0)
    text = io.TextIOWrapper(content, encoding, newline="")
    try:
        yield chain([text.readline().removeprefix(_BYTE_ORDER_MARK)], text)
    except UnicodeError as error:
        raise _wrong_encoding(location, encoding, getattr(error, "reason", str(error))) from None
    except (OSError, EOFError) as error:
        raise InputError(f"Cannot read {location}: {error}") from None
    finally:
        text.detach()


def _wrong_encoding(location: str, encoding: str, cause: str) -> InputError:
    return InputError(
        f"{location} is not {encoding} text: {cause}. Save it as UTF-8, or name its encoding, "
        "as in --set inputs.encoding=windows-1252 (or inputs.<table>.encoding for one table)."
    )
