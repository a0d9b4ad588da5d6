#!/usr/bin/env python3
"""Kaldi data directories: <corpus> is one, and is split by speaker, or it holds train (or background), enroll and test.

Ids, pipes and segments are kept, and the directories are only read. Under <recipe>/data, relative paths start at
<recipe>, as they do for Kaldi.
"""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from arasid.recipe.corpus import Listed, Role, prepare
from arasid.recipe.data.datadir import read_data_dir

FOLDERS: dict[str, Role] = {"background": "background", "train": "background", "enroll": "enroll", "test": "test"}


def anchored(source: str, folder: Path) -> str:
    recipe = next((path.parent for path in (folder, *folder.parents) if path.name == "data"), Path.cwd())
    return f"cd {shlex.quote(str(recipe))} && {source}" if source.endswith("|") else str(recipe / source)


def find(corpus: Path) -> Iterator[Listed]:
    roles: dict[Path, Role] = {corpus / name: role for name, role in FOLDERS.items() if (corpus / name).is_dir()}
    if corpus / "enroll" not in roles and corpus / "test" in roles:
        roles[corpus / "test"] = "evaluation"
    for folder, role in (roles or {corpus: "any"}).items():
        yield from ((role, replace(u, source=anchored(u.source, folder))) for u in read_data_dir(folder))


prepare(find, about="Speech: Kaldi data directories.")
