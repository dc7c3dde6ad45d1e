"""A sentence that was written by hand is shown only while the results bear it out."""

import re
import shutil

import pandas as pd
import pytest

from skm_study.measure import intervals
from skm_study.project import folders, sources
from skm_study.project.folders import Folder
from skm_study.project.guesses import DEFAULTS
from skm_study.verdicts import claims, findings


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(folders.published().results, tmp_path / "results")
    return Folder(tmp_path)


def test_the_published_run_bears_out_every_finding(folder):
    assert all(findings.of_run(folder).values())
    for path in folders.published().rendered.glob("[!.]*.ipynb"):
        assert findings.NOT_BORNE_OUT not in path.read_text(encoding="utf-8"), path.name


def test_every_section_has_an_answer_that_rests_on_real_verdicts():
    numbers = {source.number for source in sources.all_sources()}
    assert numbers - set(findings.written()) == {sources.SUMMARY, sources.YOUR_TABLE}
    for entry in findings.written().values():
        for name, outcomes in entry.get("rests_on", {}).items():
            assert name in claims.rules()
            assert set(outcomes.split(" or ")) <= set(claims.OUTCOMES)


def test_another_verdict_takes_the_place_of_the_sentence(folder):
    judged = claims.stored(folder)
    assert findings.text("04", judged, DEFAULTS, {}).startswith("Yes. A tuned SVM gets")
    changed = {"verdict": "contradicted", "estimate": 0.01, "low": 0.0, "high": 0.02}
    judged = [x | changed if x["id"] == "svm-lost-in-noise" else x for x in judged]
    shown = findings.text("04", judged, DEFAULTS, {})
    assert shown.startswith(findings.NOT_BORNE_OUT)
    assert "contradicted</span>: Irrelevant columns ruin the SVM. 0.01 (0 to 0.02)" in shown


def test_a_run_without_todays_search_has_no_finding(folder):
    (folder.results / "18_rotated.csv").unlink()
    found = findings.of_run(folder)
    assert (bool(found["finding"]), bool(found["replication"])) == (False, True)


def test_the_search_of_an_earlier_release_is_found_in_section_07(folder):
    expected = findings.of_run(folder)["finding"]
    for path in folder.results.glob("18_*.csv"):
        path.rename(path.with_name(path.name.replace("18", "07")))
    record = folders.read_json(folder.provenance, {})
    del record["sections"]["18"]
    folders.write_json(folder.provenance, record)
    assert findings.of_run(folder)["finding"] == expected


def test_the_article_counts_the_runs_that_end_on_the_ring(folder):
    ends = {"Free centres": [0.6, 0.79], "Fixed rows": [0.8, 0.6, 0.6], "Rows drawn anew": [0.9]}
    ends["Rows drawn anew, half of each class"] = [0.6]
    rows = [{"model": name, "accuracy": x} for name, accuracies in ends.items() for x in accuracies]
    pd.DataFrame(rows).to_csv(folder.results / "17_steps.csv")
    counts = re.findall(r"\d+ of \d+", findings.of_run(folder)["why"])
    assert counts == ["0 of 2", "1 of 3", "1 of 1", "0 of 1"]


def test_a_negative_number_has_a_minus_sign(folder):
    judged = claims.stored(folder)
    judged = [x | {"estimate": -0.05} if x["id"] == "penalty-closes-gap" else x for x in judged]
    assert "removes −5% of" in findings.text("18", judged, DEFAULTS, {})


def test_a_page_says_when_a_model_failed(folder):
    failed = claims.judge("nn-needs-two-features", intervals.mean([0.0, 0.01] * 10), 0.58)
    judged = [failed if x["id"] == failed["id"] else x for x in claims.stored(folder)]
    assert "has not learned" in findings.text("08", judged, DEFAULTS, {"network_radius": 0.1})


def test_the_table_of_new_runs_states_its_widest_interval(folder):
    path = folder.results / "18_rotated.csv"
    runs = pd.read_csv(path).assign(test=0.9)
    is_uneven = (runs.model == "SKM") & runs.rotate
    runs.loc[is_uneven & (runs.seed < 6), "test"] = 0.5
    runs[runs.seed < 12].to_csv(path, index=False)
    # Six runs on each side of 0.7, and Student's t of 2.201: 2.201 × 0.2 ÷ √11.
    assert "up to 13 points either way" in findings.of_run(folder)["margin"]
    runs[runs.seed < 9].to_csv(path, index=False)
    pd.read_csv(trees := folder.results / "18_trees.csv").query("seed < 9").to_csv(trees)
    assert findings.of_run(folder)["margin"] == ""
