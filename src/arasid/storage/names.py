"""Dataclasses as JSON, under names that are chosen for the files and owe nothing to the code's own."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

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


def _present(hint: Any) -> Any:
    """X, for `X | None`."""
    return next(part for part in get_args(hint) if part is not NoneType) if isinstance(hint, UnionType) else hint


def _item_hints(hint: Any, count: int) -> tuple[Any, ...]:
    parts = get_args(hint)
    return parts[:1] * count if parts[-1] is Ellipsis else parts


def encode(value: Any, hint: Any, other: Callable[[Any], object] | None = None) -> Any:
    """`value`, whose declared type is `hint`, in JSON's types. `other` takes what JSON cannot hold, such as arrays."""
    if value is None:
        return None
    hint = _present(hint)
    if names := NAMES.get(type(value)):
        hints = _hints(type(value))
        content = {key: encode(getattr(value, name), hints[name], other) for name, key in names.keys.items()}
        return content if type(value) is hint else {TYPE: names.kind} | content
    if get_origin(hint) is tuple:
        return [encode(item, own, other) for item, own in zip(value, _item_hints(hint, len(value)), strict=True)]
    if get_origin(hint) is dict:
        return {key: encode(item, get_args(hint)[1], other) for key, item in value.items()}
    return msgspec.to_builtins(value, enc_hook=other)


def subclass_named(base: type, kind: object) -> type | None:
    return next((cls for cls, names in NAMES.items() if names.kind == kind and issubclass(cls, base)), None)


@cache
def _has_stored_kinds(hint: Any, _registered: int) -> bool:
    """Asked anew once another kind is registered."""
    return isinstance(hint, type) and any(issubclass(cls, hint) for cls in NAMES)


def decode(content: Any, hint: Any, other: Callable[[type, Any], object] | None = None, place: str = "") -> Any:
    """The inverse of `encode`. Raises ValueError, with the place, for any key that is unknown or missing."""

    def shaped(kind: Any) -> Any:
        try:
            return msgspec.convert(content, kind, dec_hook=other)
        except msgspec.ValidationError as error:
            raise ValueError(f"{place or 'the file'}: {error}") from None

    def inner(item: Any, own: Any, key: object) -> Any:
        return decode(item, own, other, f"{place}.{key}" if place else str(key))

    if content is None and isinstance(hint, UnionType):
        return None
    hint = _present(hint)
    if get_origin(hint) is tuple:
        items = shaped(list)
        pairs = zip(items, _item_hints(hint, len(items)), strict=True)
        return tuple(inner(item, own, number) for number, (item, own) in enumerate(pairs))
    if get_origin(hint) is dict:
        return {key: inner(item, get_args(hint)[1], key) for key, item in shaped(dict).items()}
    if hint not in NAMES and not _has_stored_kinds(hint, len(NAMES)):
        return shaped(hint)
    given, within = dict(shaped(dict)), f" in {place}" if place else ""
    cls = hint if hint in NAMES else subclass_named(hint, given.pop(TYPE, None))
    if cls is None:
        raise ValueError(f"unknown {TYPE} {content.get(TYPE)!r}{within}")
    keys, hints = NAMES[cls].keys, _hints(cls)
    problems = [f"unknown key {key!r}" for key in given if key not in keys.values()]
    if problems := problems + [f"missing key {key!r}" for key in keys.values() if key not in given]:
        raise ValueError(", ".join(problems) + within)
    return cls(**{name: inner(given[key], hints[name], key) for name, key in keys.items()})
