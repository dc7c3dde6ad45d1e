"""What XLA has compiled, shared among a run's workers and kept for later runs.

XLA trusts any file in its cache. So a run gives it a private folder, with links to those of the
user's files whose checksum holds. The checksum also covers the processor and the libraries.
"""

import contextlib
import hashlib
import json
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from skm_study.project import folders, records

MOST_KEPT = 500  # files, of about 0.4 MB each
CPUINFO = Path("/proc/cpuinfo")


@contextlib.contextmanager
def shared_in(folder: Path) -> Iterator[dict[str, str]]:
    """Gives the environment variable that leads XLA to the folder, which must be new."""
    kept, setting = user_cache_path("skm") / "compiled", _setting()
    folder.mkdir(mode=0o700)
    with contextlib.suppress(OSError):  # a run needs no cache
        _check_private(kept)
        for path in folders.files(kept, "*-*.pb"):
            name = path.name.partition("-")[2]
            if path.name == _with_checksum(setting, name, path.read_bytes()):
                (folder / name).symlink_to(path)
    place = json.dumps(str(folder), ensure_ascii=False)  # in quotes, as XLA reads them
    flags = f"--tf_xla_persistent_cache_directory={place} {os.environ.get('TF_XLA_FLAGS', '')}"
    try:
        yield {"TF_XLA_FLAGS": flags.strip()}
    finally:
        with contextlib.suppress(OSError):
            _keep(folder, kept, setting)


def _keep(folder: Path, kept: Path, setting: str) -> None:
    _check_private(kept)
    for path in folders.files(folder, "*.pb"):
        if not path.is_symlink():
            code = path.read_bytes()
            (kept / _with_checksum(setting, path.name, code)).write_bytes(code)
    by_age = sorted(folders.files(kept, "*-*.pb"), key=lambda path: path.stat().st_mtime)
    for path in by_age[:-MOST_KEPT]:
        path.unlink()


def _check_private(kept: Path) -> None:
    """Whoever can write there chooses the code that we run."""
    kept.mkdir(mode=0o700, parents=True, exist_ok=True)
    if kept.stat().st_mode & 0o077 or kept.stat().st_uid != os.getuid():
        raise PermissionError(kept)


def _with_checksum(setting: str, name: str, code: bytes) -> str:
    return f"{hashlib.sha256(f'{setting} {name}'.encode() + code).hexdigest()}-{name}"


def _setting() -> str:
    """What machine code depends on. Where the processor's features are unknown, the host's name."""
    text = CPUINFO.read_text() if CPUINFO.exists() else ""
    features = set(re.findall(r"^(?:model name|flags|Features|CPU part)\s*:.*", text, re.MULTILINE))
    flags = [os.environ.get(name) for name in ("XLA_FLAGS", "TF_XLA_FLAGS")]
    return repr([sorted(features) or platform.node(), records.versions(), flags])
