"""What is committed agrees with itself: sources, rendered notebooks, results, README and docs."""

import base64
import re
import shlex
import shutil
import subprocess
import warnings
from functools import partial

import nbformat
import pytest
from pages import leaks

import skm
import skm_study
from skm_study.measure.intervals import Estimate
from skm_study.project import folders, links, records, sources
from skm_study.project.folders import Folder
from skm_study.project.guesses import DEFAULTS
from skm_study.publish import documents
from skm_study.run import plan
from skm_study.run.cli import _parsed
from skm_study.verdicts import claims, findings, prose

HOME = folders.published()
STALE = "is stale: run make figures"
each_section = pytest.mark.parametrize("source", sources.all_sources(), ids=lambda s: s.name)
each_page = pytest.mark.parametrize("page", documents.pages(), ids=lambda path: path.name)


def blocks_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


# The example in contributing.md has a test of its own.
WITH_CODE = [x for x in documents.pages() if blocks_in(x, "python") and x.stem != "contributing"]


def relinked(text):
    return links.rebased(text, HOME.rendered, HOME, records.sections(HOME))


def cells(path):
    return nbformat.read(path, as_version=4).cells


def shown(source, kind):
    outputs = [
        o for cell in cells(HOME.rendered / source.path.name) for o in cell.get("outputs", [])
    ]
    return [output.data[kind] for output in outputs if kind in output.data]


def estimate_of(claim):
    fields = ("estimate", "low", "high", "n", "method", "median", "share_positive", "learned")
    return Estimate(*map(claim.get, fields))


@each_section
def test_a_rendered_notebook_is_its_source_run_with_its_defaults(source):
    written, rendered = cells(source.path), cells(HOME.rendered / source.path.name)
    assert not any(cell.get("outputs") for cell in written), "clear the source's outputs"
    expected = [relinked(c.source) if c.cell_type == "markdown" else c.source for c in written]
    assert [c.source for c in rendered] == expected, f"{source.name} {STALE}"
    assert records.sections(HOME)[source.number]["parameters"] == source.defaults
    figures = {path.read_bytes() for path in HOME.figures.glob(f"{source.number}_*")}
    assert set(map(base64.b64decode, shown(source, "image/png"))) == figures


@each_section
def test_a_notebook_shows_the_stored_verdicts(source):
    text = "\n".join(shown(source, "text/markdown"))
    for claim in claims.stored(HOME):
        if source.number == claim["section"]:
            assert relinked(prose.verdict(claim)) in text, f"{source.name} {STALE}"
        elif source.number == sources.SUMMARY:
            row = prose.verdict_table([claim], lambda c: sources.find(c["section"]).path.name)
            assert row.splitlines()[-1] in text, f"the summary {STALE}"
    if source.number == sources.SUMMARY:
        assert all(relinked(x) in text for x in findings.of_run(HOME).values()), STALE
    elif source.number in set(findings.written()) - {sources.LARGE}:
        answer = findings.text(source.number, claims.stored(HOME), DEFAULTS, {})
        assert text.startswith(answer), f"{source.name} {STALE}"


def test_every_claim_has_the_verdict_that_its_rule_gives():
    stored = claims.stored(HOME)
    assert [claim["id"] for claim in stored] == list(claims.rules())
    for claim in stored:
        first = claim["first_rule"] and estimate_of(claim["first_rule"])
        assert claim["revised"] or not first
        again = claims.judge(
            claim["id"], estimate_of(claim), claim["reference_accuracy"], first=first
        )
        assert again | {"remark": claim["remark"]} == claim
        assert (HOME.results / claim["data"]).exists()


def test_the_answers_to_the_posts_open_questions_are_borne_out():
    """Section 09 states them in words, since it runs before the sections that find them."""
    judged = {claim["id"]: claim for claim in claims.stored(HOME)}
    assert judged["tables-as-published"]["estimate"] > 1
    assert judged["digits-small-data"]["verdict"] != "supported"
    assert judged["digits-batch-of-100"]["estimate"] == pytest.approx(0.01, abs=0.003)
    assert judged["many-classes-break-batches"]["verdict"] == "supported"
    assert judged["weights-undo-stratification"]["verdict"] == "supported"


def test_no_output_is_a_log_or_holds_a_path():
    assert leaks(HOME.rendered) == []


def test_no_result_was_edited_after_its_notebook_ran():
    for number, record in records.sections(HOME).items():
        assert records.edits(HOME, number) == [], f"section {number} {STALE}"
        assert record["claims"] == records.claims_digest(HOME, number)


@each_page
def test_generated_numbers_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert documents.refreshed(text, HOME) == text, f"{page.name} is stale: run make docs"
    assert "Not measured yet" not in text, f"{page.name} names a part that results/ lacks"


def test_a_changed_result_makes_the_readme_stale(tmp_path):
    copy = Folder(tmp_path)
    shutil.copytree(HOME.results, copy.results)
    folders.write_json(
        copy.claims, [claim | {"verdict": "contradicted"} for claim in claims.stored(HOME)]
    )
    text = (HOME.root / "README.md").read_text(encoding="utf-8")
    assert documents.refreshed(text, copy) != text


@each_page
def test_links_in_the_docs_lead_somewhere(page):
    files = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [file for file in files if not (page.parent / file).exists()] == []


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda path: path.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKM_JOBS", "1")
    (tmp_path / "plants.csv").write_text("height,collector,species\n1.5,a,oak\n0.2,b,fern\n")
    fewer_seeds = partial(skm_study.compare, n_seeds=1)  # unless the code gives their number
    monkeypatch.setitem(vars(skm_study), "compare", fewer_seeds)
    namespace = {}
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(blocks_in(page, "python")), namespace)
    if learner := namespace.get("learner"):
        assert namespace["scores"].Mine.min() > 0.9
        assert learner.head.log_gamma.numpy() != 0
        learner.save("learner.keras")
        restored, X = namespace["keras"].saving.load_model("learner.keras"), namespace["X"]
        assert restored(X).numpy() == pytest.approx(learner(X).numpy())
    if extended := namespace.get("extended"):
        nines = namespace["images"][namespace["nines"][5:]]
        assert (extended.predict(nines) == 9).mean() == pytest.approx(0.5, abs=0.2)  # as it says
    if "model" in namespace:
        test = skm.make_ring(500, namespace["model"].n_features_in_, random_state=1)
        assert namespace["model"].score(*test) > 0.85
    else:
        assert namespace["X"].to_dict("list") == {"height": [1.5, 0.2]}


def test_the_commands_in_the_docs_are_understood():
    """Make turns each into a call of `skm`, whose options and settings must be valid."""
    lines = [x for page in documents.pages() for x in "".join(blocks_in(page, "sh")).splitlines()]
    calls = [shlex.split(line, comments=True) for line in lines if "make test" not in line]
    assert len(calls) > 5
    for make, *words in calls:
        shown = "VENV=printf '%s\\n'"  # an argument on each line, in place of running them
        command = [make, "-s", "-o", "setup", shown, *words]
        output = subprocess.check_output(command, cwd=HOME.root, text=True)
        request = _parsed(output.splitlines()[1:])
        if request.command not in ("analyze", "predict"):
            assert plan.for_training(request).steps
