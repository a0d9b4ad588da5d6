"""Dataclasses as JSON, under names that are chosen for the files and owe nothing to the code's own."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

T = TypeVar("T")

TYPE = "type"
"""The key that says which subclass a field holds."""


@dataclass(frozen=True)
class StoredNames:
    kind: str
    keys: dict[str, str]
    """Each field's key."""


NAMES: dict[type, StoredNames] = {}


def stored(kind: str, keys: str = "") -> Callable[[type[T]], type[T]]:
    """Gives a dataclass its name in files and, in the order of its fields, theirs. Released names never change."""

    def register(cls: type[T]) -> type[T]:
        own = dict(zip((field.name for field in fields(cls)), keys.split(), strict=True))  # type: ignore[arg-type]
        if any(key != name and key in own for name, key in own.items()):
            raise TypeError(f"the stored names of {cls.__name__} are not in the order of its fields")
        NAMES[cls] = StoredNames(kind, own)
        return cls

    return register


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)
_STANDS_FOR: dict[type, type] = {}


def encode(value: Any, hint: Any, other: Callable[[Any], object] | None = None) -> Any:
    """`value`, whose declared type is `hint`, in JSON's types. `other` takes what JSON cannot hold, such as arrays.

    msgspec's structs would tag a class everywhere or nowhere, and the files tag it only where a field allows several.
    """
    if isinstance(hint, UnionType):
        return None if value is None else encode(value, get_args(hint)[0], other)
    if names := NAMES.get(type(value)):
        hints = _hints(type(value))
        content = {key: encode(getattr(value, name), hints[name], other) for name, key in names.keys.items()}
        return content if type(value) is hint else {TYPE: names.kind} | content
    if get_origin(hint) is tuple:
        return [encode(item, get_args(hint)[0], other) for item in value]
    if get_origin(hint) is dict:
        return {key: encode(item, get_args(hint)[1], other) for key, item in value.items()}
    return msgspec.to_builtins(value, enc_hook=other)


def subclass_named(base: type, kind: object) -> type | None:
    return next((cls for cls, names in NAMES.items() if names.kind == kind and issubclass(cls, base)), None)


@cache
def _layout(hint: Any, tagged: bool = False) -> Any:
    """`hint`, with a strict struct for each stored dataclass in it."""
    if names := NAMES.get(hint):
        own = [(name, _layout(_hints(hint)[name])) for name in names.keys]
        tag: dict[str, Any] = {"tag_field": TYPE, "tag": names.kind} if tagged else {}
        struct = msgspec.defstruct(names.kind, own, rename=names.keys, forbid_unknown_fields=True, **tag)
        _STANDS_FOR[struct] = hint
        return struct
    origin = Union if isinstance(hint, UnionType) else get_origin(hint)
    return origin[tuple(map(_layout, get_args(hint)))] if origin in (Union, tuple, dict) else hint


def _built(value: Any) -> Any:
    if cls := _STANDS_FOR.get(type(value)):
        return cls(**_built(msgspec.structs.asdict(value)))
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return tuple(map(_built, value)) if isinstance(value, tuple) else value


def decode(content: Any, hint: Any, other: Callable[[type, Any], object] | None = None) -> Any:
    """The inverse of `encode`. Raises ValueError, with the place, for any key that is unknown or missing."""

    def custom(base: type, part: Any) -> Any:
        kinds = tuple(_layout(cls, True) for cls in NAMES if issubclass(cls, base))  # type: ignore[arg-type]
        return other(base, part) if other and not kinds else decode(part, Union[kinds], other)  # noqa: UP007

    try:
        return _built(msgspec.convert(content, _layout(hint), dec_hook=custom))
    except msgspec.ValidationError as error:  # a tagged part gives its place within itself, and then its own
        raise ValueError(re.sub(r"`\$(.*)` - at `(\$.*)`", r"`\2\1`", str(error))) from None
