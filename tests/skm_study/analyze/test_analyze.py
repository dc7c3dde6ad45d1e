"""`make analyze`, from the command to the page."""

import contextlib
import pickle
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from pages import Page

from skm_study.analyze import your_table
from skm_study.project import folders, sources
from skm_study.run import plan
from skm_study.run.cli import _parsed, main
from skm_study.verdicts import prose

HOSTILE = [
    "<script>alert(1)</script>",
    "$x^$",
    "a|b",
    "[link](https://example.org)",
    "_*c*_ {ref}`d`",
]


def write_table(path, n_rows=90):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=HOSTILE[:4])
    frame[HOSTILE[4]] = rng.choice(HOSTILE, n_rows)
    frame["a, b"], frame["ward"] = 1.5, rng.choice([f"ward-{n}" for n in range(8)], n_rows)
    frame["Price ($)"] = np.where(frame["a|b"] > 0, HOSTILE[0], HOSTILE[1])
    frame.to_csv(path, index=False)
    return frame


def test_a_file_becomes_a_page_and_a_model_and_its_text_stays_text(tmp_path, capsys):
    path, out = tmp_path / "acme" / "my 'table' {x}.csv", tmp_path / "out"
    path.parent.mkdir()
    frame = write_table(path)
    options = [f"CSV={path}", "TARGET=Price ($)", 'DROP="a, b"', "GROUP=ward", f"OUT={out}"]
    command = ["make", "--no-print-directory", "analyze", *options, "SET=steps=20", "JOBS=1"]
    run = subprocess.run(command, cwd=folders.published().root, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "warning" not in run.stderr.lower(), run.stderr

    page = Page(out / "site" / "index.html")
    assert "<script>alert" not in page.text
    assert "math" not in {tag for tag, _ in page.tags}
    assert not any("example.org" in attrs.get("href", "") for _, attrs in page.tags)
    assert ">&lt;script&gt;alert(1)&lt;/script&gt;</p></td>" in page.text
    assert ">a|b</p></td>" in page.text
    for text in (page.text.partition("How well can it be predicted?</h2>")[0], run.stdout):
        assert all(x in text for x in ("is a toy", "wrong labels", "models is for a new"))
    assert "For a new 'ward', the SKM blend has" in run.stdout
    assert list(out.glob("site/results/*")) == []
    for file in (x for x in out.rglob("*") if x.is_file() and ".skm" not in x.parts):
        content = file.read_bytes()
        assert not any(x.encode() in content for x in (tmp_path.name, "/acme", "ward-")), file

    model = pickle.loads((out / "models" / "16_model.pickle").read_bytes())
    assert list(model.feature_names_in_) == HOSTILE
    assert model.score(frame[HOSTILE], frame["Price ($)"]) > 0.9

    files = {path: path.read_bytes() for path in [*out.glob("models/*"), *out.glob("results/*")]}
    assert main(["figures", "--out", str(out)]) == 0
    assert {path: path.read_bytes() for path in files} == files

    frame.assign(**{"Price ($)": frame["Price ($)"].str.upper()}).to_csv(path, index=False)
    assert main(["predict", str(out), str(path), "--out", str(tmp_path / "found.csv")]) == 0
    error = 1 - model.score(frame[HOSTILE], frame["Price ($)"])
    assert f" {error:.1%} of the labels are wrong.\n" in capsys.readouterr().out
    found = pd.read_csv(tmp_path / "found.csv")
    probabilities = found[[f"probability_{label}" for label in model.classes_]]
    np.testing.assert_allclose(probabilities, model.predict_proba(frame[HOSTILE]))
    assert found.prediction.tolist() == model.predict(frame[HOSTILE]).tolist()


@pytest.mark.parametrize(
    ("n_rows", "arguments", "message"),
    [
        (90, ["Prise ($)"], "'Price ($)'"),
        (90, [""], "Name a file and a column"),
        (90, ["a|b", "--task", "guess"], "task must be one of"),
        (90, ["a|b", "--group", "Price ($)"], "needs 6 groups"),
        (90, ["a|b", "--set", "text='ward'"], "a list of names"),
        (90, ["a|b", "--folds", "ward"], "need dates or numbers"),
        (90, ["Price ($)", "--task", "regression"], "Regression needs numbers"),
        (90, ["a, b"], "only one value"),
        (90, ["a|b", "--set", "encoding='latin-99'"], "no encoding"),
        (20, ["a|b"], "needs 30 rows"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(
    tmp_path, capsys, n_rows, arguments, message
):
    write_table(tmp_path / "t.csv", n_rows)
    assert main(["analyze", str(tmp_path / "t.csv"), *arguments, "--out", str(tmp_path / "o")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(("n_patterns", "n_kept"), [(8, 100), (70, 70)])
def test_copies_are_dropped_unless_most_rows_repeat(tmp_path, n_patterns, n_kept):
    x = np.arange(100) % n_patterns
    pd.DataFrame({"x": x / 4, "target": x % 2}).to_csv(tmp_path / "t.csv", index=False)
    settings = sources.find("16").settings({"csv": str(tmp_path / "t.csv")})
    analysis = your_table.load(settings)
    assert len(analysis.sample.y) == n_kept
    assert "repeat another row's features" in analysis.table.grid.notes[-1]


@pytest.mark.parametrize(
    ("values", "task", "expected"),
    [
        (range(10), "", "classification"),
        (range(11), "", "regression"),
        ([0.5, 1.5, 2.5], "", "regression"),
        (range(3), "regression", "regression"),
        (range(11), "classification", "classification"),
    ],
)
def test_the_task_is_inferred_and_small_classes_are_left_out(tmp_path, values, task, expected):
    y = [*values] * 15
    frame = pd.DataFrame({"target": [*y, -1] if task else y}).assign(x=lambda f: f.index / 7)
    frame.to_csv(tmp_path / "t.csv", index=False)
    settings = sources.find("16").settings({"csv": str(tmp_path / "t.csv"), "task": task})
    sample = your_table.load(settings).sample
    assert (sample.task, -1 in sample.y.values) == (expected, task == "regression")


def test_other_settings_or_another_folder_get_another_run_folder():
    requests = [
        ["a/t.csv", "--set=sep=';'"],
        ["a/t.csv", "--set=sep=','"],
        ["b/t.csv"],
        ["a/t.csv"],
    ]
    outs = set()
    for path, *options in requests:
        request = _parsed(["analyze", path, "y", *options])
        request.only = "16"
        outs.add(plan.for_training(request, {"csv": path}).out)
    assert len(outs) == len(requests)


def test_a_broken_row_is_named_with_the_way_past_it(tmp_path, capsys):
    path = tmp_path / "t.csv"
    write_table(path)
    path.write_text(path.read_text() + "1,2\n")
    assert main(["analyze", str(path), "a|b"]) == 1
    error = capsys.readouterr().err
    assert all(part in error for part in ("Line 92", "skip_bad_rows=True", "SET="))


@given(st.text("ab1_*$<>&#;|[]()`\\!~:.-= ", min_size=1).map(lambda text: f"x{text}x"))
def test_escaped_text_is_shown_as_written(text):
    shown = MarkdownIt().render(prose.escaped(text)).replace("<span>$</span>", "$")
    plain = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert shown == f"<p>{plain}</p>\n"


def test_the_manuals_skm_predict_reads_the_folder_that_its_skm_analyze_writes(tmp_path):
    manual = (folders.published().root / "docs" / "your-table.md").read_text(encoding="utf-8")
    commands = re.findall(r"`skm ((?:analyze|predict) .*?)`", manual)
    with contextlib.chdir(tmp_path):
        analyze, predict = (_parsed(command.split()) for command in commands)
        analyze.only = "16"
        assert plan.for_training(analyze, {"csv": analyze.csv}).out.root == tmp_path / predict.run
