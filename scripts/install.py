"""Install the lock and the project into .venv, unless they are there already."""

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
N_PIPS = 4
PIP = (
    PYTHON,
    "-m",
    "pip",
    "install",
    "--quiet",
    "--disable-pip-version-check",
    "--no-deps",
    "--no-compile",
)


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


def main() -> None:
    installed = STAMP.read_text().splitlines() if STAMP.exists() and PYTHON.exists() else []
    if installed == wanted():
        return
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        sys.exit("TensorFlow has no wheels for Intel Macs. Use Linux or Apple silicon.")
    print("Installing the locked packages into .venv. This takes a few minutes, once.", flush=True)
    if installed[:1] != wanted()[:1]:
        # By its real path, since this may be the interpreter inside the .venv that is cleared.
        run("create .venv", Path(sys.executable).resolve(), "-m", "venv", "--clear", VENV)
    install_the_lock()
    run("install the project", *PIP, "--no-build-isolation", "-e", ".")
    STAMP.write_text("\n".join(wanted()))


if __name__ == "__main__":
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two makes at once must not both install
        main()
