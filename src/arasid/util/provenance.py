"""Which source files a result depends on, and digests of their code, so that nothing outlives the code that made it."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

# Paths are strings here: pathlib would double the cost, which every command pays as it starts.
ROOT = str(Path(__file__).parents[2])
PACKAGE = Path(__file__).parents[1].name
# Parsing would take a hundred times as long as these patterns. An import inside a string only adds a dependency.
COMMENT_OR_STRING = re.compile(
    r"""(\#[^\n]*|"{3}[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{3}|'{3}[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'{3}"""
    r"""|"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')""",
    re.DOTALL,
)
IMPORT = re.compile(r"import[ \t]+(\([^)]*|(?:\\\n|[^\n;])*)")
FROM = re.compile(r"\bfrom[ \t]+(\.*)([\w.]*)[ \t]+$")
NAME = re.compile(r"(?:^\(?|,)[\s\\]*([\w.*]+)")


def code_of(source: str) -> str:
    """Python without its comments, docstrings and blank lines. A line break inside a string becomes a null."""
    parts, depth, counted = COMMENT_OR_STRING.split(source), 0, 0
    for at in range(1, len(parts), 2):
        if parts[at][0] == "#":
            parts[at] = ""
        elif parts[at].startswith('"""'):
            since, counted = "".join(parts[counted:at:2]), at + 1
            depth += sum(map(since.count, "([{")) - sum(map(since.count, ")]}"))
            before = parts[at - 1].rstrip(" ")
            begins = (before.endswith("\n") and not before.endswith("\\\n")) or (at == 1 and not before)
            if not depth and begins and parts[at + 1].lstrip(" ")[:1] in ("\n", ""):
                parts[at] = ""
    parts[1::2] = [string.replace("\n", "\0") for string in parts[1::2]]
    return "\n".join(filter(None, map(str.rstrip, "".join(parts).split("\n"))))


@cache
def _text(path: str) -> str | None:
    """A file's code as it was when first asked for, which is nearest to what this process runs."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return code_of(file.read().decode(errors="surrogateescape"))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _module_file(stem: str) -> str | None:
    return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if _text(path) is not None), None)


def _imports(path: str) -> Iterator[str | None]:
    """Files of this package, or beside a script, that `path` imports anywhere, within functions too."""
    text, folder = _text(path) or "", path.rpartition("/")[0]

    def stem_of(module: str) -> str | None:
        if module.partition(".")[0] == PACKAGE:
            return f"{ROOT}/{module.replace('.', '/')}"
        return None if path.startswith(f"{ROOT}/{PACKAGE}/") else f"{folder}/{module.replace('.', '/')}"

    for statement in IMPORT.finditer(text):
        names = NAME.findall(statement[1])
        origin = FROM.search(text, text.rfind("\n", 0, statement.start()) + 1, statement.start())
        if not origin:
            yield from (_module_file(stem) for stem in map(stem_of, names) if stem)
            continue
        dots, module = origin.groups()
        stem = os.path.normpath(folder + "/.." * (len(dots) - 1) + "/" + module.replace(".", "/"))
        if not dots and not (stem := stem_of(module) or ""):
            continue
        if _text(f"{stem}.py") is not None:
            yield f"{stem}.py"
        else:  # a package: its own imports count only for a name that is not one of its modules
            yield from (_module_file(f"{stem}/{name}") or _module_file(stem) for name in names)


def file_digest(name: str) -> str:
    """Of the code in a file that `source_digests` named."""
    text = _text(name if name.startswith("/") else f"{ROOT}/{name}")
    return "missing" if text is None else hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


def source_digests(files: Iterable[str]) -> dict[str, str]:
    """These files and all that they import, however indirectly. The package's are named from `arasid/` on."""
    found, waiting = set[str](), {str(Path(file).absolute()) for file in files}
    while waiting:
        found.add(path := waiting.pop())
        waiting.update(own for own in _imports(path) if own and own not in found)
    names = (path.removeprefix(f"{ROOT}/") if path.startswith(f"{ROOT}/{PACKAGE}/") else path for path in found)
    return {name: file_digest(name) for name in sorted(names)}


def code_digest(digests: dict[str, str]) -> str:
    """One digest for them all, the same wherever they are installed."""
    return hashlib.sha256(" ".join(sorted(digests.values())).encode()).hexdigest()[:16]
