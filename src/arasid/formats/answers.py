"""Answers as lines for other programs: JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence

from arasid.naming.answers import Answer

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
FIRST_COLUMNS = "file", "channel", "start", "end", "decision", "speaker", "model"
LAST_COLUMNS = "threshold", "voice", "confidence"


def json_line(answer: Answer) -> str:
    return json.dumps(answer.as_dict())


def csv_row(cells: Iterable[object]) -> str:
    """Text stays text: a leading apostrophe stops a spreadsheet from running it as a formula."""
    row = io.StringIO()
    # The writer quotes only the line ends that it uses itself, so it keeps its CRLF, which is then dropped.
    csv.writer(row).writerow(f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in cells)
    return row.getvalue().removesuffix("\r\n")


def csv_header(names: Sequence[str]) -> str:
    """With a column of scores for each member."""
    return csv_row([*FIRST_COLUMNS, *(f"score {name}" for name in names), *LAST_COLUMNS])


def csv_line(answer: Answer, names: Sequence[str]) -> str:
    cells = vars(answer)
    return csv_row([*map(cells.get, FIRST_COLUMNS), *map(answer.scores.get, names), *map(cells.get, LAST_COLUMNS)])
