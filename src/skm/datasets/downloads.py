"""Files that are fetched once, and checked each time they are used."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import requests
from tqdm import TqdmWarning, tqdm

with warnings.catch_warnings(action="ignore", category=TqdmWarning):
    import pooch  # in a notebook it asks for widgets, which our plain bar does not need

pooch.get_logger().setLevel("WARNING")  # or it advises a checksum, which we check ourselves

DataDir = str | os.PathLike[str] | None

SECONDS_OF_SILENCE = 30  # after which a server counts as gone


class DownloadError(OSError):
    """A data file is corrupt, or is missing and could not be fetched."""


@dataclass(frozen=True)
class Download:
    """`name` is the file's path in the data folder. Each mirror holds it under its last part.

    `digest` computes the checksum, and raises ValueError for a file too damaged to have one.
    """

    name: str
    mirrors: tuple[str, ...]
    checksum: str
    digest: Callable[[Path], str] = pooch.file_hash


def data_folder(data_dir: DataDir = None) -> Path:
    """`data_dir`, or else the folder that SKM_DATA_DIR names, or else the user's cache."""
    return Path(data_dir or os.environ.get("SKM_DATA_DIR") or pooch.os_cache("skm")).expanduser()


def fetch(download: Download, data_dir: DataDir = None) -> Path:
    """The path of a checked copy. A file that is already there is only ever read."""
    path = data_folder(data_dir) / download.name
    if not path.exists():
        _download(download, path)
    elif mismatch := _mismatch(download, path):
        raise DownloadError(
            f"{path} is corrupt: {mismatch}. It was left as it is. "
            "Replace it, or delete it to have it downloaded again."
        )
    return path


def _download(download: Download, path: Path) -> None:
    problems = ""
    for url in (mirror + path.name for mirror in download.mirrors):
        try:
            pooch.retrieve(url, None, path.name, path.parent, None, partial(_transfer, download))
            return
        except requests.HTTPError as error:
            problems += f"\n  {error}"
        except requests.RequestException as error:
            problems += f"\n  {url}: no answer, or cut off ({type(error).__name__})"
        except ValueError as error:
            problems += f"\n  {url}: what arrived is corrupt: {error}"
        except OSError as error:
            problems += f"\n  {path.parent} cannot be written to: {error}"
    raise DownloadError(
        f"Could not download {path.name}, and kept no part of it.{problems}\n"
        f"Try again, or put a copy at {path}. data_dir or SKM_DATA_DIR names another folder."
    )


def _transfer(download: Download, url: str, draft: str, _: None) -> None:
    """Checks the draft too, because pooch's own checksum would refuse a repacked archive."""
    layout = f"Downloading {Path(download.name).name}: {{percentage:.0f}}%"
    # pooch sets the true total, but takes a bar without one for no bar at all.
    with tqdm(total=1, bar_format=layout, leave=False) as bar:
        pooch.HTTPDownloader(bar, chunk_size=2**16, timeout=SECONDS_OF_SILENCE)(url, draft, None)
    if mismatch := _mismatch(download, Path(draft)):
        raise ValueError(mismatch)


def _mismatch(download: Download, path: Path) -> str | None:
    try:
        found = download.digest(path)
    except ValueError as error:
        return str(error)
    if found != download.checksum:
        return f"its checksum is {found}, but should be {download.checksum}"
    return None
