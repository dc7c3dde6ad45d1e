"""The worked example of docs/contributing.md works."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import nbformat

from skm_study.project import folders, sources
from skm_study.project.folders import Folder
from skm_study.verdicts import claims

ROOT = folders.published().root
PAGE = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")


def test_the_example_adds_a_claim_that_is_not_the_posts(tmp_path):
    example = PAGE.split("## Adding a claim")[1].split("\n## ")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", example, re.DOTALL))
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (named,) = re.findall(r"`(tools/\S+claims.toml)`", example)
    with (tmp_path / named).open("a", encoding="utf-8") as rules:
        rules.write(f"\n{blocks['toml']}")
    source = sources.find("04").path
    notebook = nbformat.read(source, as_version=4)
    notebook.cells.insert(-1, nbformat.v4.new_code_cell(blocks["python"]))
    (tmp_path / "notebooks").mkdir()
    nbformat.write(notebook, tmp_path / "notebooks" / source.name)

    options = dict(word.split("=", 1) for word in shlex.split(blocks["sh"])[2:])
    command = ["section", options["N"], "--set", options["SET"], "--jobs", "1", "--out", "out"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "tools"), "SKM_PROJECT": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-m", "skm_study", *command], cwd=tmp_path, env=environment, check=True
    )
    *released, added = claims.stored(Folder(tmp_path / "out"))
    assert [claim["origin"] for claim in released] == ["post", "post"]
    assert (added["id"], added["origin"]) == ("neighbours-lost-in-noise", "ours")
    assert added["verdict"] == "supported"
