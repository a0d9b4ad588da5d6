"""Kaldi's option files: one `--name=value` a line, with `#` comments."""

import difflib
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from arasid.audio.files import read_audio, resample
from arasid.errors import ArasidError, require
from arasid.frontend.cleaning import fingerprint
from arasid.frontend.settings import FrontEnd
from arasid.recipe.data.words import split_words
from arasid.util.arrays import RATE
from arasid.util.files import read_text

T = TypeVar("T")
BOUNDS = msgspec.Meta(gt=-(10**15), lt=10**15)
EXPECTED: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number, with a point for decimals",
}


def read_options(path: Path, overrides: str = "") -> dict[str, tuple[str, str]]:
    """Each option's text and where it was found. `overrides` is a command line, and wins."""
    lines = [(f"{path}:{n}", line.partition("#")[0].strip()) for n, line in enumerate(read_text(path).splitlines(), 1)]
    options = {}
    for place, line in lines + [("the command line", word) for word in split_words(overrides, "--opts")]:
        if line:
            name, equals, value = (part.strip() for part in line.partition("="))
            require(name.startswith("--") and " " not in name, f"{place}: expected --name=value, found {line!r}")
            unquoted = re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
            options[name[2:].lower().replace("-", "_")] = (unquoted if equals else "true", place)
    return options


def parse_value(text: str, kind: object) -> object:
    """Raises ValueError with what was expected."""
    if get_origin(kind) is tuple:
        return tuple(parse_value(item.strip(), get_args(kind)[0]) for item in text.split(","))
    if kind is str or kind is Path:
        return kind(text)
    try:
        if kind is int or kind is float:  # Python reads `.5` and `+1` as Kaldi does; JSON has neither
            return msgspec.convert(float(text), Annotated[kind, BOUNDS], strict=False)
        word = text.lower()
        return msgspec.convert({"t": "true", "f": "false"}.get(word, word), kind, strict=False)
    except (ValueError, msgspec.ValidationError):
        raise ValueError(EXPECTED.get(kind) or "one of " + ", ".join(get_args(kind))) from None


def _build(kind: type[T], options: dict[str, tuple[str, str]], path: Path) -> T:
    hints, values = get_type_hints(kind), {}
    for name, (text, place) in options.items():
        flag = "--" + name.replace("_", "-")
        if name not in hints:
            near = difflib.get_close_matches(name, hints, 1) or hints
            raise ArasidError(f"{place}: unknown option {flag}; try --" + ", --".join(near).replace("_", "-"))
        try:
            values[name] = parse_value(text, hints[name])
        except ValueError as expected:
            raise ArasidError(f"{place}: {flag} takes {expected}, not {text!r}") from None
    try:
        return kind(**values)
    except ArasidError as error:
        raise ArasidError(f"{path}: {error}") from None


def read_conf(path: Path, kind: type[T], overrides: str = "") -> T:
    return _build(kind, read_options(path, overrides), path)


def read_front_end(path: Path, overrides: str = "") -> FrontEnd:
    """Like `read_conf`, but `--noise-fingerprint` names a recording of noise, relative to the file."""
    options = read_options(path, overrides)
    recording, _ = options.pop("noise_fingerprint", ("", ""))
    settings = _build(FrontEnd, options, path)
    if not recording:
        return settings
    noise = resample(read_audio(path.parent / recording), RATE, settings.sample_frequency)
    return replace(settings, noise_fingerprint=fingerprint(noise, settings))
