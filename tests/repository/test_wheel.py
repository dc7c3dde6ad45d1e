"""Every notebook at toy size, run from a built wheel and away from the checkout."""

import os
import subprocess
import sys
import zipfile

from pages import leaks, site_problems

from skm_study.project import folders, sources
from skm_study.project.folders import Folder
from skm_study.sweep import inputs
from skm_study.sweep.workers import REPEATABLE
from skm_study.verdicts import claims


def test_the_wheel_runs_the_whole_study_at_toy_size(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=folders.published().root, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    assert (tmp_path / "installed" / "skm" / "py.typed").exists()

    installed = {"PYTHONPATH": str(tmp_path / "installed")}
    code = "from skm_study.sweep import inputs; print(inputs.library())"
    digest = subprocess.check_output([sys.executable, "-c", code], env=os.environ | installed)
    assert digest.decode().strip() == str(inputs.library())  # or pages would say that it differs

    # A fit of a few steps spends its time compiling, so XLA is told not to optimise.
    quick_to_compile = {"XLA_FLAGS": "--xla_backend_optimization_level=0"}
    as_a_user = {name: x for name, x in os.environ.items() if name not in REPEATABLE}
    run = subprocess.run(
        [sys.executable, "-m", "skm_study", "reproduce", "--quick", "--jobs", "1"],
        cwd=tmp_path,
        env=as_a_user | quick_to_compile | installed,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "warning" not in run.stderr.lower(), run.stderr
    assert "18 search: training" in run.stderr.splitlines()  # and no bar, as this is no terminal
    assert "Did the findings hold?" in run.stdout
    # The post's sections come first, and say what they found.
    assert run.stdout.index("The SKM beats the network.") < run.stdout.index("12_real_tables")

    out = Folder(tmp_path / "runs" / "quick")  # and not the checkout's, so the wheel's code ran
    judged = claims.stored(out)
    assert [claim["id"] for claim in judged] == list(claims.rules())
    assert all((c["verdict"] == "inconclusive") == (c["method"] != "exact") for c in judged)
    for source in sources.usual_sources():
        text = (out.rendered / source.path.name).read_text("utf-8")
        assert ("Too small for verdicts" in text) == ("n_seeds" in source.defaults)
    assert leaks(out.rendered) == []
    assert site_problems(out.site) == []
