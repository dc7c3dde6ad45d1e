"""The lock, the installer, and what make hands on."""

import errno
import fcntl
import os
import re
import runpy
import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from skm_study.project import folders

ROOT = folders.published().root


def applies(requirement, extra=""):
    return not requirement.marker or requirement.marker.evaluate({"extra": extra})


def test_the_lock_holds_all_that_pip_would_look_for():
    """conda runs `pip install -r`, which stops at any dependency that has no pin and hash."""
    lines = re.findall(r"^(\w.*) \\$", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    pins = {each.name: each for each in map(Requirement, lines) if applies(each)}
    waiting, seen = [(name, "") for name in pins], set()
    while waiting:
        name, extra = waiting.pop()
        seen.add((name, extra))
        for needed in map(Requirement, requires(name) or []):
            if applies(needed, extra):
                pin = pins.get(canonicalize_name(needed.name))
                assert pin, f"{name} needs {needed}, which the lock lacks"
                (locked,) = pin.specifier
                assert needed.specifier.contains(locked.version, prereleases=True), (name, needed)
                waiting += {(pin.name, each) for each in needed.extras} - seen
    assert ("jsonschema", "format-nongpl") in seen
    assert "-r requirements.txt" in (ROOT / "environment.yml").read_text()


@pytest.fixture
def installer():
    return runpy.run_path(ROOT / "scripts" / "install.py")["main"].__globals__


def test_pip_looks_only_at_the_venv_whatever_the_user_has_set(installer, tmp_path):
    about = "Metadata-Version: 2.1\nName: elsewhere\nVersion: 1\n"
    folders.write_text(tmp_path / "elsewhere-1.dist-info" / "METADATA", about)
    settings = {"PIP_USER": "1", "PIP_TARGET": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, *installer["PIP"][1:], "--dry-run", "--no-index", "elsewhere==1"]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert "No matching distribution found for elsewhere" in run.stderr


@pytest.mark.parametrize("can_lock", [True, False])
def test_it_installs_on_a_network_file_system(installer, tmp_path, monkeypatch, can_lock):
    events = []

    def flock(file, _):
        if not (can_lock and file.writable()):
            raise OSError(errno.EBADF if can_lock else errno.ENOLCK, "as on NFS")
        events.append("locked")

    monkeypatch.setattr(fcntl, "flock", flock)
    installer |= {"STAMP": tmp_path / "none", "TURN": tmp_path / ".skm" / "lock"}
    installer["install"] = lambda: events.append("installed")
    installer["main"]()
    assert events == (["locked", "installed"] if can_lock else ["installed"])


@pytest.mark.parametrize("name", ["OUT", "DATA_DIR", "SCHEDULER", "SET"])
@pytest.mark.parametrize("value", ["runs/a$b", "$b", "a $(error no) 'b' `c` #d"])
def test_make_hands_on_a_value_as_typed_and_no_pythonpath(name, value):
    show = "VENV=printf '%s\\n' \"[$$PYTHONPATH]\""
    make = ["make", "-s", "-C", ROOT, "-o", "setup", "reproduce", show, f"{name}={value}"]
    clean = {"PATH": os.environ["PATH"], "PYTHONPATH": "/elsewhere"}
    words = subprocess.check_output(make, env=clean, text=True).splitlines()
    assert words == ["[]", "skm_study", "reproduce", f"--{name.lower().replace('_', '-')}={value}"]
