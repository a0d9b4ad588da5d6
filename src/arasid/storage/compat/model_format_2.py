"""Model folders of format 2, as format 3 has them."""

from typing import Any


def from_format_2(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had no numbers for conversations."""
    return {"conversation": None} | content if kind in ("model", "measured-network") else content
