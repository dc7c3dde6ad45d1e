"""The command: what it publishes, what it trains again, and what it leaves alone."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from threading import Timer
from urllib.parse import unquote

import nbformat
import psutil
import pytest
from filelock import FileLock
from projects import Project, finish

from skm_study.project import folders, records
from skm_study.project.folders import Folder


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("runner"))
    finish(project.start("reproduce", "--jobs", "2"))
    assert project.trained() == {"first", "second"}
    return project


@pytest.fixture
def project(published, tmp_path):
    copy = Project(tmp_path)
    shutil.copytree(published.root, copy.root, dirs_exist_ok=True)
    return copy


def test_outputs_are_published_with_their_record(published):
    outputs = published.outputs()
    assert set(outputs) == {
        *(
            "03_dots.png",
            "03_dots_narrow.png",
            "03_projections.csv",
            "03_second.csv",
            "03_sound.ipynb",
        ),
        *("03_digests.json", "claims.json", "provenance.json"),
    }
    record = json.loads(outputs["provenance.json"])["sections"]["03"]
    assert record["parameters"] == {"seed": 0, "n_seeds": 12, "jitter": 0.1}
    assert {"catboost", "mlxtend", "pillow", "python-calamine"} <= set(record["versions"])
    last = nbformat.reads(outputs["03_sound.ipynb"].decode(), as_version=4).cells[-1]
    assert any(x.data["text/plain"].startswith("✓ supported: The classes") for x in last.outputs)


def test_a_kernels_outputs_are_behind_a_key(tmp_path):
    project = Project(tmp_path)
    project.add_stand_in("04_plain")
    is_encrypted = "assert get_ipython().kernel.iopub_thread.socket.curve_server"
    assert "04_plain: done" in project.run("section", "04", fault=is_encrypted)


def test_verify_trains_again_and_finds_the_same_bytes_without_a_cluster(project):
    output = project.run("verify")
    assert project.trained() == {"first", "second"}
    assert "Did the findings hold? 1 identical." in output
    assert "5 of 5 tables and figures are byte-identical" in output


@pytest.mark.parametrize(
    ("file", "edit", "problem"),
    [
        ("results/03_projections.csv", lambda old: old.replace(b"0.0", b"0.9"), "was edited"),
        ("results/claims.json", lambda old: old.replace(b"0.0", b"0.9"), "was edited"),
        ("figures/03_dots.png", lambda old: b"another figure", "was edited"),
        (
            "notebooks/rendered/03_sound.ipynb",
            lambda old: old.replace(b"Title", b"T"),
            "was edited",
        ),
        ("figures/03_dots.png", None, "is missing"),
        ("figures/03_extra.png", lambda old: b"", "was not made by section 03"),
    ],
)
def test_verify_fails_on_an_edited_file_and_names_it(project, file, edit, problem):
    path = project.root / file
    path.write_bytes(edit(path.exists() and path.read_bytes())) if edit else path.unlink()
    assert f"Verification failed.\n  {path.name} {problem}" in project.run("verify", status=1)


def test_a_page_that_jupyterlab_has_saved_again_is_not_an_edit(project):
    path = project.root / "notebooks/rendered/03_sound.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.language_info.version = "3.12.1"
    notebook.cells[0].metadata.editable = True
    nbformat.write(notebook, path)
    assert records.edits(Folder(project.root), "03") == []


def test_a_reruns_page_gives_the_published_estimate_and_links_that_work(project):
    folders.write_text(project.root / "docs" / "running.md", "# Running")
    (published,) = json.loads(project.outputs()["claims.json"])
    project.run("section", "03", "--seed", "5")
    page = project.root / "runs/seed-5/notebooks/rendered/03_sound.ipynb"
    text = page.read_text(encoding="utf-8")
    assert f"Published: {published['estimate']:.3f} (" in text
    assert "Published" not in project.outputs()["03_sound.ipynb"].decode()
    assert "code differs" not in text
    targets = {(page.parent / unquote(x)).resolve() for x in re.findall(r"\]\(([^)#]+)", text)}
    assert [path for path in targets if not path.exists()] == []
    assert project.root / "runs/seed-5/results/03_projections.csv" in targets


def test_a_rerun_of_edited_code_says_so(project):
    project.edit("/ 3}", "/ 2}")
    assert "The code differs from the published run's" in project.run("section", "03")
    assert b"The code differs" in project.outputs("runs/seed-0")["03_sound.ipynb"]


def test_a_second_clone_runs_its_own_code_even_on_a_latin_1_terminal(project):
    ring = shutil.copytree(folders.PACKAGE, project.root / "src" / "skm") / "ring.py"
    ring.write_text(ring.read_text("utf-8").replace("return X, y", "return 1e-4 * X, y"), "utf-8")
    variables = {"PYTHONPATH": "src", "PYTHONIOENCODING": "latin-1"}
    output = finish(project.start("verify", "--jobs", "1", **variables), status=1)
    assert "The code differs" in output
    assert "differ by more than the seeds explain" in output
    assert r"e\N{MINUS SIGN}6" in output
    assert "Verification failed for projections-look-alike" in output


def test_drawing_again_trains_nothing_and_changes_nothing(project):
    before = project.outputs()
    (project.root / "figures" / "03_dots.png").unlink()
    project.run("figures")
    assert project.trained() == set()
    assert project.outputs() == before


def test_the_files_that_a_mac_leaves_beside_ours_are_passed_over(project):
    shutil.copytree(folders.published().root / "docs", project.root / "docs")
    for name in ("benchmarks/fit_speed.json", "other_seeds/seed-1.json"):
        (project.root / "results" / name).parent.mkdir()
        shutil.copy(folders.published().results / name, project.root / "results" / name)
    before = project.outputs()
    for path in list(project.root.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7 Mac OS X \xb0\xff")
    project.run("figures")
    assert before.items() <= project.outputs().items()
    assert list(project.root.glob("site/*._*")) == list(project.root.glob("site/._*"))


def test_an_edited_page_is_published_and_a_users_files_are_left_alone(project):
    project.edit("Question?", "A typo, mended?")
    project.edit('note("second")', 'note( "second" )  # a comment')
    project.edit('"dots"', '"renamed"')
    mine = ["figures/03_mine.png", "results/03_mine.csv", "results/pay.csv", "site/notes.html"]
    for name in mine:
        (project.root / name).write_text("mine")
    assert "make figures N=03" in project.run("site", status=1)
    project.run("figures", "--only", "03")
    assert project.trained() == set()
    assert "A typo, mended?" in (project.root / "site" / "index.html").read_text(encoding="utf-8")
    assert {path.name for path in project.root.rglob("03_dots*")} == set()
    holding = [x for x in project.root.rglob("*.*") if x.is_file() and x.read_bytes() == b"mine"]
    assert sorted(holding) == [project.root / name for name in mine]


def test_a_users_file_with_the_name_of_an_output_stops_the_run(project):
    project.add_stand_in("90_small")
    (project.root / "results" / "90_told.csv").write_text("mine")
    before = project.outputs()
    assert "No run made results/90_told.csv" in project.run("reproduce", "--only", "90", status=1)
    assert project.outputs() == before


def test_a_site_that_no_run_made_is_refused(project):
    shutil.rmtree(project.root / "site")
    folders.write_text(project.root / "site" / "index.html", "mine")
    assert "site holds files that no run" in project.run("site", "--out", ".", status=1)
    assert (project.root / "site" / "index.html").read_text() == "mine"


def test_a_changed_experiment_stops_drawing_and_only_that_one_trains_again(project):
    before = project.outputs()
    project.edit("jitter = 0.1", "jitter = 0.2")
    output = project.run("figures", "--refactored", status=1)
    assert "03_projections.csv was made by an experiment whose code or parameters" in output
    assert output.endswith("To train what has changed: make reproduce N=03 RESUME=1\n")
    assert project.outputs() == before
    project.run("reproduce", "--only", "03", "--resume")
    assert project.trained() == {"first"}


def test_a_failure_loses_no_finished_sweep_and_a_rerun_leaves_the_published_outputs(project):
    before = project.outputs()
    rerun = ("section", "03", "--seed", "5", "--set", "n_seeds=3 jitter=1e-5")
    assert "failed: ZeroDivisionError" in project.run(*rerun, fault="1 / 0", status=1)
    output = project.run(*rerun, "--resume")
    assert project.trained() == {"second"}
    assert "1 with too few seeds" in output
    folder = "runs/seed-5-jitter-1e-05-n_seeds-3"
    assert f"Open {folder}/site/index.html" in output
    assert b"Too small for verdicts" in project.outputs(folder)["03_sound.ipynb"]
    assert project.outputs() == before


def test_other_seeds_keeps_the_records_of_other_seeds_and_sections(project):
    kept = [{"section": "07", "id": "earlier"}]
    for seed in (1, 2):
        folders.write_json(project.root / "results" / "other_seeds" / f"seed-{seed}.json", kept)
    project.run("other-seeds", "2")
    found = [json.loads(x.read_text("utf-8")) for x in sorted(project.root.glob("results/*/*"))]
    assert [[claim["section"] for claim in claims] for claims in found] == [["07"], ["03", "07"]]


def test_building_a_site_does_not_turn_on_the_logs_of_the_next_run(project):
    # A process of its own, since pytest gives the root logger handlers.
    script = (
        "import logging, pathlib\n"
        "from skm_study.project.folders import Folder\n"
        "from skm_study.publish import site\n"
        "site.build(Folder(pathlib.Path.cwd()))\n"
        "print(logging.root.handlers, logging.getLevelName(logging.root.level))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True)
    assert printed == "[] WARNING\n"


@pytest.mark.parametrize(
    ("fault", "message"),
    [("sys.exit(0)", "it never called section.finish()"), ("os._exit(1)", "Kernel died")],
)
def test_a_section_that_goes_wrong_harms_nothing(project, fault, message):
    project.add_stand_in("90_fragile")
    before = project.outputs()
    output = project.run("reproduce", "--only", "90", fault=fault, status=1)
    assert f"Section 90_fragile failed: {message}" in output
    assert len(list(project.root.glob("runs/failed/90_fragile*.ipynb"))) == 1
    assert project.outputs() == before


@pytest.mark.parametrize(
    ("kill", "how", "status"), [(os.killpg, "SIGINT", 130), (os.kill, "SIGKILL", -9)]
)
def test_ctrl_c_or_a_kill_ends_all_that_the_command_started(project, kill, how, status):
    project.add_stand_in("90_slow")
    before = project.outputs()
    fault = (
        "print(1, file=open(os.environ['NOTES'], 'w'), flush=True); __import__('time').sleep(300)"
    )
    process = project.start("reproduce", "--only", "90", "--jobs", "1", fault=fault)
    while not project.trained() and process.poll() is None:
        time.sleep(0.05)
    started = psutil.Process(process.pid).children(recursive=True)
    kill(process.pid, getattr(signal, how))
    output = finish(process, status)
    while any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in started):
        assert time.time() < started[0].create_time() + 100
        time.sleep(0.05)
    assert len(started) >= 2  # a kernel and a worker
    assert "Traceback" not in output
    assert ("RESUME=1" in output) == (how == "SIGINT")
    assert project.outputs() == before


def test_a_run_waits_its_turn_and_the_large_section_gets_its_data_folder(project):
    project.add_stand_in("15_large")
    other = FileLock(project.root / ".skm" / "lock", thread_local=False)
    Timer(0, other.acquire).start()  # from this thread, waiting would count as a deadlock
    while not other.is_locked:
        time.sleep(0.01)
    Timer(1, other.release).start()
    assert "Waiting for another run" in project.run("reproduce-large", "--data-dir", "my data")
    assert project.outputs()["15_told.csv"].decode() == str(project.root / "my data")
