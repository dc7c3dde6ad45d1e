"""Install the lock and the project into .venv, unless they are there already."""

import contextlib
import fcntl
import hashlib
import platform
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "installed.txt"
TURN = ROOT / ".skm" / "setup.lock"  # two makes at once must not both install
N_PIPS = 4
# The user's settings for pip may name an index or a proxy, but not another place to install to.
INTO_VENV = ("--no-user", "--target=", f"--prefix={VENV}", "--root=/")
QUICKLY = ("--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile")
PIP = (PYTHON, "-I", "-m", "pip", "install", *INTO_VENV, *QUICKLY)


def wanted() -> list[str]:
    """The interpreter and place, which need a new .venv if they change, and then the packages."""
    files = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    return [f"{platform.python_version()} {ROOT}", hashlib.sha256(files).hexdigest()]


def run(purpose: str, *command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(f"Could not {purpose}. Put right what is reported above, and run make again.")


def install_the_lock() -> None:
    """pip fetches and unpacks one package at a time, so several pips share the lock."""
    entries = re.split(r"\n(?=\w)", (ROOT / "requirements.txt").read_text(encoding="utf-8"))

    def install(part: list[str]) -> None:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as file:
            print(*part, sep="\n", file=file, flush=True)
            run("install the lock", *PIP, "--require-hashes", "-r", file.name)

    with ThreadPoolExecutor(N_PIPS) as pool:
        list(pool.map(install, [entries[first::N_PIPS] for first in range(N_PIPS)]))


def installed() -> list[str]:
    return STAMP.read_text().splitlines() if STAMP.exists() and PYTHON.exists() else []


def install() -> None:
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        sys.exit("TensorFlow has no wheels for Intel Macs. Use Linux or Apple silicon.")
    print("Installing the locked packages into .venv. This takes a few minutes, once.", flush=True)
    if installed()[:1] != wanted()[:1]:
        # By its real path, since this may be the interpreter inside the .venv that is cleared.
        run("create .venv", Path(sys.executable).resolve(), "-I", "-m", "venv", "--clear", VENV)
    install_the_lock()
    run("install the project", *PIP, "--no-build-isolation", "-e", ".")
    STAMP.write_text("\n".join(wanted()))


def main() -> None:
    if installed() == wanted():
        return
    TURN.parent.mkdir(exist_ok=True)
    with TURN.open("w") as turn:  # NFS locks only a file that is open for writing
        with contextlib.suppress(OSError):  # and some file systems lock none
            fcntl.flock(turn, fcntl.LOCK_EX)
        if installed() != wanted():
            install()


if __name__ == "__main__":
    main()
