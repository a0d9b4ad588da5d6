"""Files from huggingface.co. Only their names go out."""

import logging
import queue
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import getproxies

from arasid.errors import ArasidError, describe, require

log = logging.getLogger(__name__)

FIRST_ANSWER_S = 4
STALLED_S = 30
CHUNK = 1 << 16


@dataclass(frozen=True)
class HubFile:
    title: str
    repository: str
    name: str
    revision: str
    megabytes: int


def _client() -> Any:
    import huggingface_hub
    from huggingface_hub import constants as settings

    # Its requests would describe the software on this machine, and Xet's client makes requests of its own.
    settings.HF_HUB_DISABLE_TELEMETRY = settings.HF_HUB_DISABLE_XET = True
    settings.DOWNLOAD_CHUNK_SIZE = CHUNK  # progress is all that tells a slow line from a dead one
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return huggingface_hub


def _socks_proxies() -> str:
    """The variables that name one. Their values may hold passwords, and are never shown."""
    found = (
        kind for kind, url in getproxies().items() if kind in ("all", "http", "https") and url[:5].lower() == "socks"
    )
    return " and ".join(f"{kind.upper()}_PROXY" for kind in sorted(found))


def _session(hub: Any) -> Any:
    """The library's HTTP client, which cannot even be made where a proxy is of a kind that it lacks."""
    try:
        return hub.get_session()
    except (ImportError, ValueError) as error:
        require(_socks_proxies(), f"the proxy settings cannot be used ({type(error).__name__})")
        mend = "run `pip install socksio`" if isinstance(error, ImportError) else "write it as socks5://HOST:PORT"
        raise ArasidError(f"a SOCKS proxy is set in {_socks_proxies()}; to go through it, {mend}") from None


def _failure(problem: str) -> ArasidError:
    return ArasidError(f"{problem}, through the SOCKS proxy in {names}" if (names := _socks_proxies()) else problem)


def _while_it_answers(session: Any, download: Callable[..., str], title: str) -> Path:
    """The library would retry a silent hub for minutes, so it works on a thread that can be left behind.

    Any response is an answer: several redirects come before the file's first byte.
    """
    from tqdm import tqdm

    news: queue.Queue[str | Exception | None] = queue.Queue()

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            pace = 0.2 if sys.stderr.isatty() else 5
            super().__init__(**options | {"desc": title, "leave": False, "delay": pace, "mininterval": pace})

        def update(self, count: int = 1) -> None:
            news.put(None)
            super().update(count)

    def work() -> None:
        try:
            news.put(download(tqdm_class=Progress))
        except Exception as error:  # its errors come from several HTTP libraries
            news.put(error)

    def answered(_: object) -> None:
        news.put(None)

    session.event_hooks["response"].append(answered)
    threading.Thread(target=work, daemon=True).start()
    try:
        latest = news.get(timeout=FIRST_ANSWER_S)
        while latest is None:
            latest = news.get(timeout=STALLED_S)
    except queue.Empty:
        raise _failure("huggingface.co does not answer") from None
    finally:
        session.event_hooks["response"].remove(answered)
    if isinstance(latest, OSError) and latest.strerror:  # such as a full disk, which is not the hub's doing
        raise ArasidError(describe(latest))
    if isinstance(latest, Exception):
        raise _failure(f"huggingface.co cannot be reached, or refuses: {type(latest).__name__}")
    return Path(latest)


def fetch(file: HubFile) -> Path:
    """The file in the hub's cache, downloaded with no token unless it is there. Gives up within seconds."""
    hub = _client()
    if isinstance(cached := hub.try_to_load_from_cache(file.repository, file.name, revision=file.revision), str):
        return Path(cached)
    require(not hub.constants.HF_HUB_OFFLINE, "HF_HUB_OFFLINE is set")
    log.warning("fetching %s (%d MB) from huggingface.co/%s", file.title, file.megabytes, file.repository)
    download = partial(hub.hf_hub_download, file.repository, file.name, revision=file.revision, token=False)
    return _while_it_answers(_session(hub), download, file.title)


def discard(cached: Path) -> None:
    """Takes a wrong file out of the hub's cache, so that the next attempt fetches it afresh."""
    cached.resolve().unlink()
    cached.unlink(missing_ok=True)


def fetch_chosen(repository: str, revision: str | None, choose: Callable[[list[str]], list[str]]) -> list[Path]:
    """The files that `choose` picks from the list of a repository that the user named, all from one commit."""
    hub = _client()
    try:
        if hub.constants.HF_HUB_OFFLINE:
            folder = Path(hub.snapshot_download(repository, revision=revision))
            return [folder / name for name in choose([str(path.relative_to(folder)) for path in folder.rglob("*")])]
        _session(hub)
        listing = hub.model_info(repository, revision=revision)
        names = choose([file.rfilename for file in listing.siblings])
        return [Path(hub.hf_hub_download(repository, name, revision=listing.sha)) for name in names]
    except ArasidError:
        raise
    except Exception as error:
        mend = "check the name and the connection, or download the model elsewhere and give its folder as --model"
        problem = _failure(f"cannot get {repository} from huggingface.co ({type(error).__name__})")
        raise ArasidError(f"{problem}; {mend}") from None
