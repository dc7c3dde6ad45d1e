"""Files that are fetched once, and checked each time they are used."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

from tqdm import TqdmWarning

with warnings.catch_warnings(action="ignore", category=TqdmWarning):
    import pooch  # in a notebook it asks for widgets, which we do not use

DataDir = str | os.PathLike[str] | None
Digest = Callable[[Path], str]  # it raises ValueError for a file too damaged to have a checksum

SECONDS_OF_SILENCE = 30  # after which a server counts as gone
RETRIES = 2


class DownloadError(OSError):
    """A data file is corrupt, or is missing and could not be fetched."""


def fetch(
    name: str,
    mirrors: tuple[str, ...],
    checksum: str,
    data_dir: DataDir = None,
    digest: Digest = pooch.file_hash,
) -> Path:
    """The path of a checked copy. A file that is already there is only ever read.

    `name` is its path in `data_dir`, or else in SKM_DATA_DIR, or else in the user's cache.
    """
    folder = data_dir or os.environ.get("SKM_DATA_DIR") or pooch.os_cache("skm")
    path = Path(folder, name).expanduser()

    def check(file: Path) -> None:
        if (found := digest(file)) != checksum:
            raise ValueError(f"its checksum is {found}, but should be {checksum}")

    if not path.exists():
        _download(path, mirrors, check)
    try:
        check(path)
    except ValueError as error:
        raise DownloadError(
            f"{path} is corrupt: {error}. Replace it, or delete it to have it downloaded again."
        ) from None
    return path


def _download(path: Path, mirrors: tuple[str, ...], check: Callable[[Path], None]) -> None:
    def transfer(url: str, draft: str, _: object) -> None:
        Path(draft).unlink()  # made anew, it gets the usual mode in place of 0600
        pooch.HTTPDownloader(chunk_size=2**16, timeout=SECONDS_OF_SILENCE)(url, draft, None)
        check(Path(draft))  # pooch's own checksum would refuse a repacked archive

    problems = ""
    for mirror in mirrors:
        source = pooch.Pooch(path.parent, mirror, {path.name: None}, retry_if_failed=RETRIES)
        try:
            source.fetch(path.name, downloader=transfer)
            return
        except (OSError, ValueError) as error:
            problems += f"\n  {mirror}: {error}"
    raise DownloadError(
        f"Could not download {path.name}, and kept no part of it.{problems}\n"
        f"Try again, or put a copy at {path}. data_dir or SKM_DATA_DIR names another folder."
    )
