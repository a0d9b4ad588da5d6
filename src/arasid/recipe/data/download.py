"""Fetches and unpacks a corpus archive, carrying on from wherever an earlier attempt stopped."""

import gzip
import http.client
import logging
import shutil
import tarfile
import urllib.error
import urllib.request
import zlib
from http import HTTPStatus
from pathlib import Path

from tqdm import tqdm

from arasid.errors import ArasidError, require

log = logging.getLogger(__name__)

ATTEMPTS = 4


def _fetch(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    with urllib.request.urlopen(request, timeout=60) as response:
        start = have if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        total = start + response.length if response.length else None
        bar = tqdm(desc=partial.stem, initial=start, total=total, unit="B", unit_scale=True, disable=None)
        with bar, partial.open("ab" if start else "wb") as file:
            while block := response.read(1 << 16):
                bar.update(file.write(block))
    if total and partial.stat().st_size < total:
        raise ConnectionError("the connection closed early")


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """Plain files and folders only, and only under `folder`. tarfile's own filter needs Python 3.11.4."""
    for member in archive:
        name = Path(member.name)
        inside = not name.is_absolute() and ".." not in name.parts
        require(inside and (member.isfile() or member.isdir()), f"{member.name} is a link, or lies outside the archive")
        (folder / (name if member.isdir() else name.parent)).mkdir(parents=True, exist_ok=True)
        if content := archive.extractfile(member):
            with content, (folder / name).open("wb") as file:
                shutil.copyfileobj(content, file)


def download(url: str, folder: Path) -> None:
    """Leaves the archive's content in `folder`, and does nothing if that has been done."""
    require(url.startswith(("https://", "http://")), f"{url} is not a web address")
    name = url.rpartition("/")[2]
    partial, unpacking, done = folder / f"{name}.part", folder / f".{name}.unpacking", folder / f".{name}.done"
    if done.exists():
        log.info("%s is already in %s", name, folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _fetch(url, partial)
            break
        except urllib.error.HTTPError as error:
            require(error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, f"{url}: {error}")
            break  # the whole file was already here
        except (OSError, http.client.HTTPException) as error:
            require(attempt < ATTEMPTS, f"{url}: {error}; run again to carry on from where it stopped")
    try:
        with tarfile.open(partial) as archive:
            _unpack(archive, unpacking)
            while archive.fileobj and archive.fileobj.read(1 << 16):  # gzip checks its sum only at the very end
                pass
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, ArasidError) as error:
        partial.unlink()
        shutil.rmtree(unpacking, ignore_errors=True)
        raise ArasidError(f"{name} is damaged and was deleted; run again to fetch it afresh ({error})") from None
    shutil.copytree(unpacking, folder, dirs_exist_ok=True, copy_function=shutil.move)
    done.touch()
    shutil.rmtree(unpacking)
    partial.unlink()
