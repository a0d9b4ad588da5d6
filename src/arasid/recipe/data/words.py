"""Words as a shell splits them."""

import shlex

from arasid.errors import ArasidError


def split_words(text: str, place: str, *, comments: bool = False) -> list[str]:
    try:
        return shlex.split(text, comments=comments)
    except ValueError as error:
        raise ArasidError(f"{place}: {str(error).lower()} in {text!r}") from None
