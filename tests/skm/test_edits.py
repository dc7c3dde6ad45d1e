"""The code that the manual sends a reader to is the code that a default model runs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from skm_study.project import folders

BOTH, FIT, PREDICT = {"fit", "predict"}, {"fit"}, {"predict"}
# The file, what is replaced, its replacement, and what must change with it.
EDITS = {
    "nothing": ("post.py", '"""The post\'s two', '"""Its two', set()),
    "layers": ("post.py", "parts.dense(x, width)", "2 * parts.dense(x, width)", BOTH),
    "squared_distances": ("distance.py", "tf.square(", "tf.abs(", BOTH),
    "log_weights": ("head.py", "- gamma * kernel(", "- 1.01 * gamma * kernel(", BOTH),
    "average": ("head.py", "support)) / total", "support)) / (total + 1)", PREDICT),
    "skm_loss": ("post.py", "scored, losses, zero", "scored, losses**2, zero", FIT),
    "its gradient alone": ("post.py", "]) - right", "]) - tf.stop_gradient(right)", FIT),
}

# One process, so that TensorFlow starts once. Each copy of the library is imported afresh.
SCRIPT = """
import json, pickle, sys

found, saved = {}, None
for folder in sys.argv[1:]:
    for name in [name for name in sys.modules if name.split(".")[0] == "skm"]:
        del sys.modules[name]
    sys.path.insert(0, folder)
    import skm

    assert skm.__file__.startswith(folder)
    X, y = skm.make_ring(50, 3, random_state=0)
    model = skm.post_skm(0).set_params(epochs=10).fit(X, y)
    saved = saved or pickle.dumps(model)
    predicted = pickle.loads(saved).predict_proba(X)
    found[folder] = {"fit": model.weights_.trainable.tolist(), "predict": predicted.tolist()}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The weights of a new fit and the predictions of an unedited one, after each edit."""
    copies = {"unedited": folders.PACKAGE.parent}
    for name, (file, old, new, _) in EDITS.items():
        copies[name] = tmp_path_factory.mktemp("edited")
        path = shutil.copytree(folders.PACKAGE, copies[name] / "skm") / file
        text = path.read_text(encoding="utf-8")
        assert text.count(old) == 1, name
        path.write_text(text.replace(old, new), encoding="utf-8")
    found = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, *copies.values()]))
    return {name: found[str(folder)] for name, folder in copies.items()}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reaches_a_default_model(results, name):
    before, after = results["unedited"], results[name]
    changed = {step for step in BOTH if np.abs(np.subtract(after[step], before[step])).max() > 1e-4}
    assert changed == EDITS[name][-1]
