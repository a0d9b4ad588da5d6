"""Kaldi's text tables: a key, white space, and the rest of the line."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.util.files import read_text, write_text


def table_rows(path: Path) -> Iterator[tuple[int, str, str]]:
    """Line number, key and value, in the file's order."""
    text = read_text(path)
    require("\0" not in text, f"{path} is not UTF-8 text; save it as UTF-8")  # UTF-16 without its mark, or binary
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.strip().split(None, 1):
            if fields[0][0] == '"' or (len(fields) == 1 and re.search("[,;]", line)):
                raise ArasidError(f"{path}:{number}: fields are parted by spaces or tabs, with no commas or quotes")
            yield number, fields[0], fields[1] if len(fields) > 1 else ""


def read_table(path: Path) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, key, value in table_rows(path):
        require(key not in table, f"{path}:{number}: {key} appears twice; utils/fix_data_dir.sh keeps the first")
        table[key] = value
    return table


def parse_number(text: str, place: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ArasidError(f"{place}: {text!r} is not a number")


def format_table(table: Mapping[str, object]) -> str:
    """Sorted as `LC_ALL=C sort` would: code points order as their UTF-8 bytes do."""
    return "".join(f"{key} {table[key]}\n" for key in sorted(table))


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_text(path, format_table(table))


def invert(utt2spk: Mapping[str, str]) -> dict[str, str]:
    utterances: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk):
        utterances.setdefault(utt2spk[utterance], []).append(utterance)
    return {speaker: " ".join(names) for speaker, names in utterances.items()}
