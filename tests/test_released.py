"""What was saved with an earlier release opens, and gives the answers that it gave then."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pages import site_problems
from saved import write

from skm.study import claims, provenance
from skm.study.cli import main
from skm.study.folders import Folder

SAVED = Path(__file__).with_name("saved")
PICKLES = sorted(SAVED.glob("format_*/*.pickle"))


def test_each_public_estimator_is_pinned_in_each_format():
    for folder in {path.parent for path in PICKLES}:
        assert {path.stem for path in folder.glob("*.pickle")} == set(write.estimators())


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_gives_the_answers_that_it_gave(path):
    if path.stem == "keras_encoder":
        pytest.xfail("the state of a Normalization layer is not restored")
    model, kind, expected = pickle.loads(path.read_bytes())
    for each in (model, pickle.loads(pickle.dumps(model))):
        found = write.answers(each, kind)
        for method, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(found[method], values, rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_array_equal(found[method], values)


def test_saved_files_open_in_a_process_that_has_imported_nothing_else():
    code = """
import pathlib, pickle
from skm import SKMHead, make_ring
import keras, numpy as np

X, y = make_ring(60, 4, random_state=0)
for path in pathlib.Path().glob("format_*/head.keras"):
    found = keras.saving.load_model(path)([X[:6], X, y])
    np.testing.assert_allclose(found, np.load(path.with_suffix(".npy")), atol=1e-5)
    print(path.parent)
for path in pathlib.Path().glob("format_*/*.pickle"):
    pickle.loads(path.read_bytes())
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=SAVED, text=True)
    assert "format_1" in output


def test_a_released_run_folder_is_read_whole(tmp_path):
    run = Folder(shutil.copytree(SAVED / "format_1" / "run", tmp_path / "run"))
    assert [claim["verdict"] for claim in claims.read(run)] == ["supported", "contradicted"]
    assert provenance.read(run)["04"]["files"] == provenance.digests(run, "04")
    assert main(["site", "--out", str(run.root)]) == 0
    assert site_problems(run.site) == []
    assert "0.908 (0.881 to 0.935)" in (run.site / "index.html").read_text(encoding="utf-8")
