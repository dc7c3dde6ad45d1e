"""What was saved with an earlier release opens, and gives the answers that it gave then."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from pages import site_problems
from saved import write

from skm._fitted import FORMAT
from skm_study.project import folders, records
from skm_study.project.folders import Folder
from skm_study.run.cli import main
from skm_study.verdicts import claims

SAVED = Path(write.__file__).parent
PICKLES = sorted(SAVED.glob("format_*/[!.]*.pickle"))


def test_each_public_estimator_is_pinned_in_each_format():
    for version in range(1, FORMAT + 1):
        pinned = {path.stem for path in SAVED.glob(f"format_{version}/[!.]*.pickle")}
        assert pinned == set(write.estimators())


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_gives_the_answers_that_it_gave(path):
    model, kind, expected = pickle.loads(path.read_bytes())
    for each in (model, pickle.loads(pickle.dumps(model))):
        found = write.answers(each, kind)
        for method, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(found[method], values, rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_array_equal(found[method], values)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_old_regressor_keeps_the_quantiles_of_its_weighted_targets(version):
    model, _, _ = pickle.loads((SAVED / f"format_{version}" / "regressor.pickle").read_bytes())
    found = model.predict_quantiles(write.X[:3], [0.1, 0.5, 0.9])
    for query, why in model.explain(write.X[:3], 60).groupby("query"):
        ranked = why.sort_values("target_1")
        places = ranked.weight.cumsum().searchsorted([0.1, 0.5, 0.9])
        assert found[query, :, 1].tolist() == ranked.target_1.iloc[places].tolist()


@pytest.mark.parametrize("version", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["post_skm", "post_network"])
def test_an_old_model_of_the_post_has_two_layers_and_no_penalty(version, name):
    model, _, _ = pickle.loads((SAVED / f"format_{version}" / f"{name}.pickle").read_bytes())
    assert (model.get_params()["depth"], model.get_params()["penalty"]) == (2, 0)
    embeddings = keras.tree.flatten(model.to_keras()(write.X))[0]
    np.testing.assert_allclose(embeddings, model.transform(write.X), atol=1e-5)


def test_saved_files_open_quietly_in_a_process_that_has_imported_nothing_else():
    code = """
import pathlib, pickle, warnings
assert pickle.loads(pathlib.Path("head_5.pickle").read_bytes()).gamma == 2
from skm import SKMHead, make_ring
import keras, numpy as np

warnings.simplefilter("ignore")  # of scikit-learn, about its own older pickles
X, y = make_ring(60, 4, random_state=0)
for path in sorted(pathlib.Path().glob("format_*/[!.]*.keras")):
    found = keras.saving.load_model(path)([X[:6], X, y] if path.stem == "head" else X[:6])
    np.testing.assert_allclose(found, np.load(path.with_suffix(".npy")), atol=1e-5)
    print(path)
for path in pathlib.Path().glob("format_*/[!.]*.pickle"):
    pickle.loads(path.read_bytes())
"""
    untold = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    command = [sys.executable, "-c", code]
    run = subprocess.run(command, cwd=SAVED, env=untold, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert {"format_1/head.keras", "format_2/model.keras"} <= set(run.stdout.split())
    assert run.stderr == ""


def test_the_blends_of_the_first_format_predict_the_same():
    stored = pickle.loads((SAVED / "format_1.pickle").read_bytes())
    assert len(stored) == 4
    for model, rows, expected in stored:
        rows = pd.DataFrame(rows) if isinstance(rows, dict) else rows
        found = getattr(model, "predict_proba", model.predict)(rows)
        assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["post_skm", "classifier"])
def test_an_old_model_passes_through_each_later_migration(name, monkeypatch):
    saved, versions = (SAVED / "format_1" / f"{name}.pickle").read_bytes(), []
    kind = type(pickle.loads(saved)[0])
    migrated = kind._migrated
    monkeypatch.setattr("skm._fitted.FORMAT", FORMAT + 2)
    noted = staticmethod(
        lambda state, version: versions.append(version) or migrated(state, version)
    )
    monkeypatch.setattr(kind, "_migrated", noted)
    assert vars(pickle.loads(saved)[0])["kernel"] == "gaussian"
    assert versions == list(range(1, FORMAT + 2))


def test_a_released_run_folder_is_read_whole(tmp_path):
    run = Folder(shutil.copytree(SAVED / "format_1" / "run", tmp_path / "run"))
    assert [claim["verdict"] for claim in claims.stored(run)] == ["supported", "contradicted"]
    assert [claim["core"] for claim in claims.stored(run)] == [True, False]
    assert records.edits(run, "04") == []
    old_page = '<title>A · Smooth Kernel Machines, replicated</title><link href="assets/site.css">'
    for name, text in [("index.html", old_page), ("gone.html", old_page), ("mine.txt", "")]:
        folders.write_text(run.site / name, text)
    assert main(["site", "--out", str(run.root)]) == 0
    assert [(run.site / name).exists() for name in ("gone.html", "mine.txt")] == [False, True]
    assert site_problems(run.site) == []
    assert "0.908 (0.881 to 0.935)" in (run.site / "index.html").read_text(encoding="utf-8")


def test_a_released_model_reads_and_predicts_new_rows_as_it_did(tmp_path, capsys):
    """Alone, these rows show neither their decimal mark nor the order of their dates."""
    run, out = shutil.copytree(SAVED / "reading_1", tmp_path / "run"), tmp_path / "found.csv"
    assert main(["predict", str(run), str(run / "new.csv"), "--out", str(out)]) == 0
    expected = pd.read_csv(run / "predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out), expected, rtol=1e-4)
    assert "an RMSE of 39,0" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["reading_2_houses", "reading_2_classes"])
def test_so_does_one_of_the_second_format_for_rows_near_and_far(tmp_path, name):
    run, out = shutil.copytree(SAVED / name, tmp_path / "run"), tmp_path / "found.csv"
    assert main(["predict", str(run), str(run / "new.csv"), "--out", str(out)]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(run / "predictions.csv"), rtol=1e-4)
