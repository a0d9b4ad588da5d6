"""The `key=value` pairs that label a condition, in a data directory and in a result line."""

from arasid.errors import require


def parse_keys(text: str) -> dict[str, str]:
    words = text.split()
    require(all("=" in word for word in words), f"expected key=value pairs, found {text!r}")
    return dict(word.split("=", 1) for word in words)


def join(*parts: str) -> str:
    return " ".join(part for part in parts if part)
