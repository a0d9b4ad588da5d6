"""The names that an event log gets when it is rotated or backed up."""

import re
from pathlib import Path

from arasid.formats.event_log import coverage_path

PACKED = (".bz2", ".xz", ".zst", ".zip", ".lz4")
"""The kinds of packing that we cannot read, as we can gzip."""

_PACKING = "|".join(map(re.escape, (".gz", *PACKED, "")))
_BEFORE_SUFFIX = re.compile(r"\.[0-9]+|[._-][0-9]{4}-?[0-9]{2}[0-9TZ:._-]*|")
_AFTER_SUFFIX = re.compile(rf"(?:[._-][0-9][0-9TZ:._-]*|\.bak|\.backup|\.old|~)?(?:{_PACKING})")


def _without(ending: re.Pattern[str], name: str) -> list[str]:
    return [name[:cut] for cut in range(1, len(name) + 1) if ending.fullmatch(name, cut)]


def origins(name: str) -> set[str]:
    """The logs that a file of this name may be, or may have been rotated from.

    k.jsonl is among those of k.jsonl.1, k.jsonl-20270131.gz, k.jsonl.bak, k.1.jsonl and k_2027-01-31.jsonl, but not
    of k-2.jsonl.
    """
    plain = map(Path, _without(_AFTER_SUFFIX, name))
    parts = [pair for own in plain for pair in ((own.stem, own.suffix), (own.name, ""))]  # a log may have no suffix
    return {bare + suffix for stem, suffix in parts for bare in _without(_BEFORE_SUFFIX, stem)} | {name}


def unrotated(file: Path) -> Path:
    """The log that `listen` wrote this file as. A coverage file shows that a date or number is part of its name."""
    logs = [file.parent / name for name in sorted(origins(file.name), key=lambda name: (-len(name), name))]
    return next((log for log in logs if coverage_path(log).exists()), logs[-1])
