"""A small project for the command to run. Its one real section can go wrong on request."""

import contextlib
import io
import os
import signal
import subprocess
import sys
from unittest import mock

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from skm_study.project.folders import Run
from skm_study.run import cluster
from skm_study.run.cli import main

# Each run of an experiment leaves a line in the file NOTES.
SECTION = """
import os, sys, time
import skm
from skm_study import Section, intervals, plots
section = Section("03", globals())

def note(text):
    with open(os.environ["NOTES"], "a") as file:
        print(text, file=file)

def projections(seed):
    note("first")
    return [{"x": jitter * abs(skm.make_ring(1, random_state=seed)[0][0, 0]) / 3}]

def second(seed):
    note("second")
    return [{"y": 1}]

rows = section.sweep(projections)
exec(os.environ["FAULT"])
section.sweep(second, 1)
figure, ax = plots.panels(height=1)
plots.seed_dots(ax, rows[["x"]])
section.figure(figure, "dots", "Dots.", projections)
section.judge("projections-look-alike", intervals.mean(rows.x))
section.finish()
"""
# Stands in for any section, with no slow import, and stores what it was told.
STAND_IN = """
import json, os, pathlib, sys
results = pathlib.Path(json.loads(os.environ["SKM_RUN"])["out"]) / "results"
results.mkdir()
(results / "{}_told.csv").write_text(os.environ["SKM_DATA_DIR"])
exec(os.environ["FAULT"])
(results / "claims.json").write_text("[]")
"""


@contextlib.contextmanager
def without_a_cluster():
    """Faster: the seeds run in the notebook's kernel."""
    with (
        mock.patch.dict(os.environ, SKM_JOBS="1"),
        mock.patch.object(cluster, "_local", return_value=contextlib.nullcontext({})),
    ):
        yield


def tell_notebook(monkeypatch, folder, reuse=""):
    """A `Section` in this process then writes to the folder, and runs its seeds here."""
    monkeypatch.setenv("SKM_RUN", Run(folder, folder, folder, reuse).as_variables()["SKM_RUN"])
    monkeypatch.setenv("SKM_JOBS", "1")


def write_notebook(path, code):
    cells = [
        new_markdown_cell("# Title\n\n**Question?**"),
        new_code_cell("seed = 0\nn_seeds = 12\njitter = 0.1", metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    metadata = {"language_info": {"name": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=metadata), path)


class Project:
    def __init__(self, folder):
        self.root, self.notes = folder / "a {project}", folder / "notes"
        self.notebook = self.root / "notebooks" / "03_sound.ipynb"
        self.notebook.parent.mkdir(parents=True)
        write_notebook(self.notebook, SECTION)
        foreign = folder / "jupyter" / "kernels" / "python3"
        foreign.mkdir(parents=True)
        (foreign / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
        paths = {"SKM_PROJECT": self.root, "JUPYTER_PATH": folder / "jupyter", "NOTES": self.notes}
        self.variables = {name: str(path) for name, path in paths.items()}

    def add_stand_in(self, name):
        write_notebook(self.root / "notebooks" / f"{name}.ipynb", STAND_IN.format(name[:2]))

    def start(self, *argv, fault="", **variables):
        """As a user would, in a process group of its own and with a real cluster."""
        self.notes.write_text("")
        return subprocess.Popen(
            [sys.executable, "-m", "skm_study", *argv],
            cwd=self.root,
            env=os.environ | self.variables | {"FAULT": fault} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="latin-1",
            start_new_session=True,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def run(self, *argv, status=0, fault="", workers=without_a_cluster):
        """The command, in this process."""
        self.notes.write_text("")
        with (
            mock.patch.dict(os.environ, self.variables, FAULT=fault),
            workers(),
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.redirect_stderr(output),
        ):
            assert main(argv) == status, output.getvalue()
        return output.getvalue()

    def trained(self):
        return set(self.notes.read_text().split())

    def edit(self, old, new):
        notebook = nbformat.read(self.notebook, as_version=4)
        (cell,) = [cell for cell in notebook.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
        nbformat.write(notebook, self.notebook)

    def outputs(self, folder=""):
        parts = ("figures", "figures/narrow", "results", "notebooks/rendered")
        files = [path for part in parts for path in (self.root / folder / part).glob("*.*")]
        return {path.name: path.read_bytes() for path in files}


def finish(process, status=0):
    output, _ = process.communicate(timeout=200)
    assert process.returncode == status, output
    return output
