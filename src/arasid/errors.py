"""The one error that users see as a message, never as a traceback."""


class ArasidError(Exception):
    """Bad input or a bad call. The text names the cause and, where there is one, the mend."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ArasidError(message)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
