"""Pages are drawn again from stored tables, and only a changed experiment trains again."""

import os
import shutil

import nbformat
import pytest
from test_runner import Project, write_notebook

from skm_study import folders

# Each run of an experiment leaves a line in the file PIDS.
NOTEBOOK = """
import os
import skm
from skm_study import intervals, plots
from skm_study.section import Section
section = Section("03", globals())

def note(name):
    with open(os.environ["PIDS"], "a") as file:
        print(name, file=file)

def first(seed):
    note("first")
    return [{"x": jitter * abs(skm.make_ring(1, random_state=seed)[0][0, 0]) / 3}]

def second(seed):
    note("second")
    return [{"y": 1}]

rows = section.sweep(first)
exec(os.environ["FAULT"])
section.sweep(second, 1)
figure, ax = plots.panels(height=1)
plots.seed_dots(ax, rows[["x"]])
section.figure(figure, "dots", "Dots.")
section.judge("projections-look-alike", intervals.mean(rows.x))
section.finish()
"""


class Study(Project):
    def __init__(self, root):
        super().__init__(root)
        self.notebook = self.root / "notebooks" / "03_sound.ipynb"
        (self.root / "notebooks" / "90_fragile.ipynb").unlink()
        write_notebook(self.notebook, NOTEBOOK)

    def trained(self, *argv, **options):
        """Which experiments the command ran."""
        self.pids.write_text("")
        self.output = self.run(*argv, "--jobs", "1", **options)
        return set(self.pids.read_text().split())

    def edit(self, old, new):
        notebook = nbformat.read(self.notebook, as_version=4)
        (cell,) = [cell for cell in notebook.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
        nbformat.write(notebook, self.notebook)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("figures"))
    assert study.trained("reproduce") == {"first", "second"}
    return study


@pytest.fixture
def study(published, tmp_path):
    copy = Study(tmp_path)
    shutil.copytree(published.root, copy.root, dirs_exist_ok=True)
    return copy


def test_drawing_again_trains_nothing_and_changes_nothing(study):
    before = study.outputs()
    (study.root / "figures" / "03_dots.png").unlink()
    assert study.trained("figures") == set()
    assert study.outputs() == before


def test_edits_to_a_page_are_published_and_until_then_the_site_is_refused(study):
    study.edit("Question?", "A typo, mended?")
    study.edit('note("second")', 'note( "second" )  # a comment')
    study.edit('"dots"', '"renamed"')
    (study.root / "figures" / "03_mine.png").write_text("a reader's own")
    assert "make figures N=03" in study.run("site", status=1)
    assert study.trained("figures", "--only", "03") == set()
    assert "A typo, mended?" in (study.root / "site" / "index.html").read_text(encoding="utf-8")
    figures = {name for name in study.outputs() if name.endswith(".png")}
    assert figures == {"03_renamed.png", "03_renamed_narrow.png", "03_mine.png"}
    study.run("site")


@pytest.mark.parametrize(("old", "new"), [("jitter = 0.1", "jitter = 0.2"), ("/ 3}", "/ 4}")])
def test_a_changed_experiment_stops_it_and_only_that_one_trains_again(study, old, new):
    before = study.outputs()
    study.edit(old, new)
    assert study.trained("figures", "--refactored", status=1) == set()
    assert "03_first.csv was made by an experiment whose code or parameters" in study.output
    assert study.output.endswith("To train what has changed: make reproduce N=03 RESUME=1\n")
    assert study.outputs() == before
    assert study.trained("reproduce", "--only", "03", "--resume") == {"first"}


def test_changed_library_code_stops_it_unless_it_was_only_refactored(study, tmp_path):
    library = shutil.copytree(folders.PACKAGE, tmp_path / "src" / "skm")
    study.environment["PYTHONPATH"] = os.fspath(library.parent)
    ring = library / "ring.py"
    ring.write_text(ring.read_text("utf-8").replace("rng", "generator"), "utf-8")
    study.trained("figures", status=1)
    assert "03_first.csv was made by library code that has since changed" in study.output
    assert study.trained("figures", "--refactored") == set()
    assert study.trained("figures") == set()


def test_an_edited_table_is_not_published(study):
    (study.root / "results" / "03_second.csv").write_text("seed,y\n0,2\n")
    study.trained("figures", status=1)
    assert "03_second.csv was edited" in study.output


def test_a_failure_loses_no_finished_sweep_and_a_runs_folder_is_drawn_with_its_settings(study):
    rerun = ("section", "03", "--seed", "2", "--set", "jitter=0.05", "--out", "there")
    assert study.trained(*rerun, fault="1 / 0", status=1) == {"first"}
    assert study.trained(*rerun, "--resume") == {"second"}
    before = study.outputs("there")
    assert study.trained("figures", "--out", "there") == set()
    assert study.outputs("there") == before


def test_reproduce_trains_everything_again(study):
    assert study.trained("reproduce") == {"first", "second"}
