"""A notebook that runs by itself: under papermill, or a cell at a time in JupyterLab."""

import re
import shutil
from pathlib import Path

import pytest

from skm_study import Section, intervals, plots
from skm_study.project import StudyError, folders, sources
from skm_study.sweep import inputs

CLAIM = "projections-look-alike"


@pytest.fixture(autouse=True)
def shown(tmp_path, monkeypatch):
    """What the page says, in a project that has only section 03."""
    (tmp_path / "notebooks").mkdir()
    shutil.copy(sources.find("03").path, tmp_path / "notebooks")
    shutil.copytree(folders.published().root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("SKM_PROJECT", str(tmp_path))
    monkeypatch.setenv("SKM_JOBS", "1")
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.setattr(inputs, "_read", {})
    monkeypatch.setattr(f"{__name__}.trained", [])
    outputs = []
    monkeypatch.setattr("skm_study.section.display", lambda x, **_: outputs.append(x))
    return outputs


trained = []


def projections(seed):
    trained.append(seed)
    return [{"x": seed}]


def other(seed):
    return [{"x": -1}]


def run(**namespace):
    section = Section("03", namespace)
    section.judge(CLAIM, intervals.mean(section.sweep(projections, 1).x))
    return section


def test_each_seed_keeps_its_own_tables_and_links_to_them(shown):
    links = []
    for seed in (0, 1, 2):
        run(seed=seed)
        links += re.findall(r"The values\]\((.*?)\)", shown[-1]["text/markdown"])
    assert [Path(link).read_text().split()[-1] for link in links] == ["0,0", "0,10000", "0,20000"]
    assert links[0] == "../runs/notebook/results/03_projections.csv"


def test_jupyterlab_reads_a_published_table_that_is_up_to_date(shown, tmp_path, monkeypatch):
    run(), run()
    assert trained == [0, 0]
    (tmp_path / "runs/notebook/results").rename(tmp_path / "results")
    monkeypatch.setenv("JPY_SESSION_NAME", "03_toy_data.ipynb")
    run()
    assert trained == [0, 0]
    assert "up to date. To train it" in shown[-2]["text/markdown"]
    run(seed=1)
    assert trained == [0, 0, 10_000]


def test_a_figure_and_a_verdict_keep_to_their_own_table(shown):
    section = run()
    section.sweep(other, 1)
    section.figure(plots.panels()[0], "dots", "Dots.", projections, scrolls=True)
    assert shown[-1].metadata["data"] == ["03_projections.csv"]
    section.judge(CLAIM, intervals.mean([0]))
    assert "03_projections.csv" in shown[-1]["text/markdown"]


def test_estimates_are_never_stated_beside_other_settings():
    namespace = {}
    section = Section("03", namespace)
    estimate = intervals.mean(section.sweep(projections, 1).x)
    section.judge(CLAIM, estimate)
    namespace["seed"] = 1
    for call in (section.finish, lambda: section.sweep(projections)):
        with pytest.raises(StudyError, match="seed has changed"):
            call()
    section = Section("03", namespace)
    with pytest.raises(StudyError, match=r"No sweep has made 03_projections\.csv"):
        section.judge(CLAIM, estimate)
    with pytest.raises(StudyError, match=CLAIM):
        section.finish()
