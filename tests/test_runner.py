"""The command on a small project of its own, whose second section can go wrong on request."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

SOUND = """
from skm_study import intervals, plots
from skm_study.section import Section
section = Section("03", globals())
def values(seed):
    import random
    return [{"x": random.Random(seed).uniform(0, jitter)}]
rows = section.sweep(values)
figure, ax = plots.panels(height=1)
plots.seed_dots(ax, rows[["x"]])
section.figure(figure, "dots", "Dots.")
section.judge("projections-look-alike", intervals.mean(rows.x))
section.finish()
"""
# It starts a process that would outlive a killed kernel, as a sweep's workers do.
FRAGILE = """
import os, pathlib, signal, subprocess, sys, time
child = subprocess.Popen(["sleep", "300"], start_new_session=True)
out = pathlib.Path(os.environ["SKM_OUT"])
(out / "figures").mkdir()
(out / "figures" / "90_half.png").write_text("half done")
pathlib.Path(os.environ["PIDS"]).write_text(f"{os.getpid()} {child.pid}")
exec(os.environ["FAULT"])
"""
# Stands in for any section, and stores what it was told.
WITNESS = """
import os, pathlib, sys
results = pathlib.Path(os.environ["SKM_OUT"]) / "results"
results.mkdir()
(results / "claims.json").write_text("[]")
(results / "{}_told.csv").write_text(os.environ["SKM_JOBS"] + "," + os.environ["SKM_DATA_DIR"])
print("\\rDownloading images_background.zip: 50%", file=sys.stderr)
"""


def write_notebook(path, code):
    cells = [
        new_markdown_cell("# Title\n\n**Question?**"),
        new_code_cell("seed = 0\nn_seeds = 12\njitter = 0.1", metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    metadata = {"language_info": {"name": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=metadata), path)


class Project:
    def __init__(self, root):
        self.root = root / "a {project}"
        (self.root / "notebooks").mkdir(parents=True)
        write_notebook(self.root / "notebooks" / "03_sound.ipynb", SOUND)
        write_notebook(self.root / "notebooks" / "90_fragile.ipynb", FRAGILE)
        self.pids = root / "pids"
        foreign = root / "home" / ".local" / "share" / "jupyter" / "kernels" / "python3"
        foreign.mkdir(parents=True)
        (foreign / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
        paths = {"SKM_PROJECT": self.root, "HOME": root / "home", "PIDS": self.pids}
        self.environment = os.environ | {name: str(path) for name, path in paths.items()}

    def start(self, *argv, fault=""):
        return subprocess.Popen(
            [sys.executable, "-m", "skm", *argv],
            cwd=self.root,
            env=self.environment | {"FAULT": fault},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *argv, status=0, fault=""):
        return finish(self.start(*argv, fault=fault), status)

    def wait_until_started(self, process):
        while not self.pids.read_text() and process.poll() is None:
            time.sleep(0.05)

    def survivors(self):
        """Of the fragile section's kernel and the process that it started."""
        kernel, child = map(int, self.pids.read_text().split())
        found = [p for p in psutil.process_iter(["status"]) if p.pid in (kernel, child)]
        return [p for p in found if p.info["status"] != psutil.STATUS_ZOMBIE]

    def outputs(self, folder=""):
        root = self.root / folder
        parts = ("figures", "results", "notebooks/rendered")
        files = [path for part in parts for path in (root / part).glob("*")]
        return {path.name: path.read_bytes() for path in files}


def finish(process, status=0):
    output, _ = process.communicate(timeout=200)
    assert process.returncode == status, output
    return output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("runner"))
    (project.root / "figures").mkdir()
    (project.root / "figures" / "90_half.png").write_text("whole")
    project.run("reproduce", "--only", "03", "--jobs", "2")
    return project


def test_outputs_are_published(project):
    outputs = project.outputs()
    assert set(outputs) == {
        *("03_dots.png", "03_dots_narrow.png", "03_values.csv", "03_sound.ipynb", "90_half.png"),
        *("03_digests.json", "claims.json", "provenance.json"),
    }
    record = json.loads(outputs["provenance.json"])["sections"]["03"]
    assert record["parameters"] == {"seed": 0, "n_seeds": 12, "jitter": 0.1}
    assert {"seed", "seconds", "hardware", "versions"} <= set(record)


def test_verify_finds_the_same_bytes_with_another_number_of_workers(project):
    output = project.run("verify", "--only", "03", "--jobs", "1")
    assert "1 identical, 0 consistent, 0 changed" in output
    assert "5 of 5 files are byte-identical" in output


def test_verify_fails_on_a_doctored_result(project):
    path = project.root / "results" / "claims.json"
    honest = path.read_text()
    (claim,) = json.loads(honest)
    path.write_text(json.dumps([claim | {"estimate": 0.001, "low": 0.0005, "high": 0.0015}]))
    try:
        output = project.run("verify", "--only", "03", "--jobs", "1", status=1)
    finally:
        path.write_text(honest)
    assert "more than the seeds explain" in output
    assert "Verification failed for projections-look-alike" in output
    assert "claims.json was edited" in output


@pytest.mark.parametrize(
    ("file", "edit", "problem"),
    [
        ("results/03_values.csv", lambda old: old.replace(b"0.0", b"0.9"), "was edited"),
        ("figures/03_dots.png", lambda old: b"another figure", "was edited"),
        ("notebooks/rendered/03_sound.ipynb", lambda old: old + b" ", "was edited"),
        ("figures/03_dots.png", None, "is missing"),
        ("figures/03_extra.png", lambda old: b"", "was not made by section 03"),
    ],
)
def test_verify_fails_on_an_edited_file_and_names_it(project, file, edit, problem):
    path = project.root / file
    honest = path.read_bytes() if path.exists() else None
    path.write_bytes(edit(honest)) if edit else path.unlink()
    try:
        output = project.run("verify", "--only", "03", "--resume", status=1)
    finally:
        path.write_bytes(honest) if honest else path.unlink()
    assert output.endswith(f"Verification failed.\n  {path.name} {problem}\n")


def test_a_result_sentence_is_also_plain_text(project):
    cells = nbformat.read(project.root / "notebooks/rendered/03_sound.ipynb", as_version=4).cells
    texts = [output.data["text/plain"] for output in cells[-1].outputs]
    assert any(text.startswith("✓ supported: The classes look alike") for text in texts)


def test_two_reruns_at_once_take_turns_and_leave_the_published_outputs(project):
    before = project.outputs()
    argv = ("section", "03", "--seed", "5", "--set", "n_seeds=3 jitter=1e-5", "--jobs", "1")
    first, second = map(finish, [project.start(*argv), project.start(*argv)])
    assert "Waiting for another run" in first + second
    assert first.index("Too few seeds: a verdict needs 10") < first.index("started")
    assert "Too few seeds to say, and other settings." in first
    folder = "runs/03-seed-5-jitter-1e-05-n_seeds-3"
    assert first.endswith(f"Open {folder}/site/index.html\n")
    rerun = project.outputs(folder)
    assert rerun["03_dots.png"] != before["03_dots.png"]
    assert b"Too small for verdicts" in rerun["03_sound.ipynb"]
    assert project.outputs() == before


@pytest.mark.parametrize(
    ("fault", "message", "status"),
    [
        ("1 / 0", "failed: ZeroDivisionError", 1),
        ("sys.exit(0)", "failed: SystemExit", 1),
        ("pass", "failed: the notebook ended without calling section.finish()", 1),
        ("os.kill(os.getpid(), signal.SIGKILL)", "Kernel died", 1),
        ("time.sleep(300)", "was interrupted", 130),
    ],
)
def test_a_section_that_goes_wrong_harms_nothing(project, fault, message, status):
    before, kept = project.outputs(), project.root / "runs" / "failed" / "90_fragile.ipynb"
    project.pids.write_text("")
    kept.unlink(missing_ok=True)
    process = project.start("reproduce", "--only", "90", fault=fault)
    if status == 130:
        project.wait_until_started(process)
        process.send_signal(signal.SIGINT)
    output = finish(process, status)

    assert "Section 90_fragile" in output
    assert message in output
    assert "make reproduce N=90" in output
    assert 1 in [cell.get("execution_count") for cell in nbformat.read(kept, as_version=4).cells]
    assert project.outputs() == before
    assert project.survivors() == []


def test_killing_the_command_outright_ends_all_that_it_started(project):
    project.pids.write_text("")
    process = project.start("reproduce", "--only", "90", fault="time.sleep(300)")
    project.wait_until_started(process)
    assert len(project.survivors()) == 2
    process.kill()
    process.communicate()
    psutil.wait_procs(project.survivors(), timeout=3)
    assert project.survivors() == []


def test_resume_skips_only_what_is_up_to_date(tmp_path):
    project = Project(tmp_path)
    notebooks = project.root / "notebooks"
    (notebooks / "03_sound.ipynb").unlink()
    write_notebook(notebooks / "00_summary.ipynb", WITNESS.format("00"))
    write_notebook(notebooks / "03_small.ipynb", WITNESS.format("03") + "\nleft_over = 1")
    forgets = "assert 'left_over' not in globals()\nimport os\nexec(os.environ['FAULT'])"
    write_notebook(notebooks / "90_fragile.ipynb", forgets + WITNESS.format("90"))
    argv = ("reproduce", "--jobs", "1", "--out", "runs/17:00")

    def ran(*more):
        return re.findall(r"^(\d\d)_\w+: started", project.run(*argv, *more), re.MULTILINE)

    output = project.run(*argv, fault="1 / 0", status=1)
    assert output.endswith("To finish the run: make reproduce JOBS=1 OUT=runs/17:00 RESUME=1\n")
    assert ran("--resume") == ["90", "00"]
    assert "Skipping 00, 03 and 90: made by the same code" in project.run(*argv, "--resume")
    (project.root / "runs/17:00/results/90_told.csv").write_text("edited")
    assert ran("--resume") == ["90", "00"]
    write_notebook(notebooks / "03_small.ipynb", WITNESS.format("03"))
    assert ran("--resume") == ["03", "00"]
    (project.root / "requirements.txt").write_text("another lock")
    assert ran("--resume") == ran() == ran("--resume", "--set", "jitter=2") == ["03", "90", "00"]


def test_the_large_section_runs_only_when_asked_for(tmp_path):
    project = Project(tmp_path)
    for path in (project.root / "notebooks").iterdir():
        path.unlink()
    for name in ("00_summary", "03_small", "15_large"):
        write_notebook(project.root / "notebooks" / f"{name}.ipynb", WITNESS.format(name[:2]))

    output = project.run("reproduce-large", "--jobs", "4", "--data-dir", "my data")
    assert "left out" not in output
    assert "warned" not in output
    before = project.outputs()
    assert {name[:2] for name in before if name.endswith(".ipynb")} == {"00", "15"}
    assert before["15_told.csv"].decode() == f"4,{project.root / 'my data'}"

    output = project.run("reproduce")
    assert output.count("Section 15 is left out") == 1
    assert "15_large" not in output
    after = project.outputs()
    assert "03_small.ipynb" in after
    assert all(after[name] == before[name] for name in ("15_large.ipynb", "15_told.csv"))
    assert "15" in json.loads(after["provenance.json"])["sections"]
