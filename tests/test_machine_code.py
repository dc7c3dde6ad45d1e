"""Compiled code is shared between processes, and used only where it can be trusted."""

import os
import subprocess
import sys

import pytest

from skm_study.run import machine_code

FIT = """
import hashlib, sys, skm
from skm._backend import tf
for _ in range(int(sys.argv[1])):  # TensorFlow then numbers its functions otherwise
    tf.function(lambda: 0).get_concrete_function()
X, y = skm.make_ring(200, 2, random_state=0)
model = skm.post_skm(0).set_params(depth=0, epochs=20).fit(X, y)
print(hashlib.sha256(model.predict_proba(X).tobytes()).hexdigest())
"""


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(machine_code, "user_cache_path", lambda _: tmp_path)
    return tmp_path / "compiled"


def offered(folder, *compiled):
    """The files that a run finds, before it adds these."""
    with machine_code.shared_in(folder):
        found = sorted(path.name for path in folder.iterdir())
        for name in compiled:
            (folder / name).write_text(name)
    return found


def test_another_process_compiles_nothing_and_gets_the_same_bytes(tmp_path, kept):
    results, files = [], []
    for history in "03":
        with machine_code.shared_in(tmp_path / f'a "run" {history}') as variables:
            command = [sys.executable, "-c", FIT, history]
            results.append(subprocess.check_output(command, env=os.environ | variables))
        files.append({path.name: path.stat().st_mtime_ns for path in kept.iterdir()})
    assert len(files[0]) == 2  # the trainer and the average
    assert files[1] == files[0]
    assert results[1] == results[0]


def test_a_damaged_file_is_passed_over(tmp_path, kept):
    assert offered(tmp_path / "1", "a.pb", "b.pb") == []
    next(kept.glob("*-a.pb")).write_text("a.pc")
    assert offered(tmp_path / "2", "a.pb") == ["b.pb"]
    assert offered(tmp_path / "3") == ["a.pb", "b.pb"]


def test_code_from_another_processor_is_passed_over(tmp_path, monkeypatch):
    offered(tmp_path / "1", "a.pb")
    monkeypatch.setattr(machine_code, "CPUINFO", tmp_path / "cpuinfo")
    (tmp_path / "cpuinfo").write_text("flags : sse2\n")
    assert offered(tmp_path / "2", "b.pb") == []
    assert offered(tmp_path / "3") == ["b.pb"]
    (tmp_path / "cpuinfo").write_text("flags : sse2 avx2\n")
    assert offered(tmp_path / "4") == []


def test_a_cache_that_others_could_write_to_is_not_used(tmp_path, kept):
    offered(tmp_path / "1", "a.pb")
    assert kept.stat().st_mode & 0o077 == 0
    kept.chmod(0o777)
    assert offered(tmp_path / "2", "b.pb") == []
    assert len(list(kept.iterdir())) == 1


def test_the_oldest_files_make_room(tmp_path, kept, monkeypatch):
    monkeypatch.setattr(machine_code, "MOST_KEPT", 2)
    offered(tmp_path / "1", "a.pb", "b.pb")
    os.utime(next(kept.glob("*-b.pb")), (0, 0))
    offered(tmp_path / "2", "c.pb")
    assert offered(tmp_path / "3") == ["a.pb", "c.pb"]
