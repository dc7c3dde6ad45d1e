"""The first sentences of the README follow the results, whichever way those fall."""

import shutil

import pytest

from skm_study import folders, prose, records
from skm_study.folders import Folder
from skm_study.publish import findings, headline


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(folders.published().results, tmp_path / "results")
    return Folder(tmp_path)


@pytest.mark.parametrize(("outcome", "words"), prose.STANDINGS.items())
def test_the_sentences_follow_the_verdicts(folder, outcome, words):
    is_tie = outcome == "no difference"
    verdict = {"verdict": "inconclusive" if is_tie else outcome, "negligible": is_tie}
    folders.write_json(folder.claims, [claim | verdict for claim in records.claims(folder)])
    assert headline.opening(folder).count(f" {words} the ") == 3
    assert f"The blend {words} CatBoost" in findings.beyond(folder)


def test_a_run_without_the_search_has_no_headline(folder):
    (folder.results / "07_trees.csv").unlink()
    assert headline.opening(folder).startswith("Of the post's")
