"""`make predict`: new rows are read as the training rows were, and each gets one row of output."""

import errno
import json
import pickle
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pages import Page
from pandas.testing import assert_frame_equal
from projects import without_a_cluster

import skm
from skm_extras.tables import spreadsheets
from skm_extras.tables.grid import Options
from skm_extras.tables.kept_model import KeptModel
from skm_extras.tables.layout import Layout
from skm_extras.tables.table import Table
from skm_study.analyze import labels, your_table
from skm_study.draw import plots
from skm_study.project import advice, folders
from skm_study.project.folders import Folder
from skm_study.run.cli import main

RNG = np.random.default_rng(0)
N = 120
HOUSES = pd.DataFrame(
    {
        "Id": np.arange(1, N + 1),
        "area": RNG.uniform(40, 200, N).round(3),
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=N), "D"),
        "rate": [f"{rate}%" for rate in RNG.integers(1, 9, N)],
        "zip": RNG.choice(["01234", "56789"], N),
        "街区": RNG.choice(["北", "南"], N),
    }
)
HOUSES["price"] = (1000 * HOUSES.area + 50_000 * (HOUSES.zip == "01234")).round(1)
HOUSES.loc[[3, 50], "price"] = np.nan
GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "index": False}
FIRST_LINE = 3  # below a title and the header


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    path = folder / "train.csv"
    path.write_text("Houses\n" + HOUSES.to_csv(**GERMAN), encoding="utf-8")
    arguments = ["--out", str(folder / "my run"), "--set", "steps=30 missing=[-200]"]
    with without_a_cluster():
        assert main(["analyze", str(path), "price", *arguments]) == 0
    return Folder(folder / "my run")


@pytest.fixture
def predict(run, tmp_path):
    def predict(rows, *options):
        text = rows if isinstance(rows, str) else rows.to_csv(**GERMAN)
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        (out := tmp_path / "out.csv").unlink(missing_ok=True)
        code = main(["predict", str(run.root), str(tmp_path / "new.csv"), f"--out={out}", *options])
        assert out.exists() == (code == 0)
        return None if code else pd.read_csv(out)

    return predict


def test_the_page_answers_in_the_targets_units_and_explains_only_what_ran(run):
    text = Page(run.site / "index.html").text
    found = pd.read_csv(run.results / "16_predictions.csv")
    assert found.actual.tolist() == HOUSES.price[found.line - FIRST_LINE].tolist()
    assert set(found.line) == set(FIRST_LINE + HOUSES.dropna().index)
    rmse = np.sqrt(np.square(found.actual - found.prediction).groupby(found.fold).mean()).mean()
    assert f">SKM blend</p></td>\n<td><p>{rmse:,.0f}</p>" in text
    assert all(part in text for part in (">CatBoost</p>", ">Linear model</p>", "] is 街区"))
    assert ">NCA</p>" not in text
    assert "For rows like these, the SKM blend has" in text
    assert set(pd.read_csv(run.results / "16_columns.csv").name) == set(HOUSES.columns[1:-1])


def test_explain_points_at_the_files_own_rows(run):
    model = pickle.loads((run.models / "16_model.pickle").read_bytes())
    why = model.explain(Table(run.root.parent / "train.csv", "price", Options()).X, n_rows=N)
    assert why.target.tolist() == HOUSES.price[why.row].tolist()


def test_a_row_alone_gets_what_it_gets_among_the_training_rows(run, predict):
    whole = predict(HOUSES)
    X = Table(run.root.parent / "train.csv", "price", Options()).X
    expected = KeptModel.load(run.models).estimator.predict(X)
    np.testing.assert_allclose(whole.prediction[HOUSES.price.notna()], expected)
    # Alone, this row shows neither its date order, nor its decimal mark, nor that zip is text.
    day, month = HOUSES.sold.dt.day, HOUSES.sold.dt.month
    row = HOUSES[(day <= 12) & (day != month) & (HOUSES.zip == "56789")].head(1)
    alone = predict(row.drop(columns="price").iloc[:, ::-1])
    assert_frame_equal(alone.iloc[:, 1:-1], whole.iloc[row.index, 1:-2].reset_index(drop=True))


def test_the_result_has_an_interval_and_the_heaviest_training_lines(predict, capsys):
    found = predict(HOUSES)
    rmse = np.sqrt(np.square(found.prediction - HOUSES.price).mean())
    assert f"is given ({N - 2}), the model has an RMSE of {rmse:.4g} " in capsys.readouterr().out
    assert found.line.tolist() == list(range(2, N + 2))
    assert found.Id.tolist() == HOUSES.Id.tolist()
    assert found.prediction.between(found.low_90, found.high_90).mean() > 0.8
    assert (found.weight_1 >= found.weight_2).all()
    own = found.training_line_1 - FIRST_LINE == found.index
    assert own[HOUSES.price.notna()].mean() > 0.9


def test_a_target_that_cannot_be_read_gives_no_score(predict, capsys):
    assert len(predict(HOUSES.head(2).assign(price=["1,5", "sold"]))) == 2
    assert "There is no score. Line 3 has 'sold'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "is_far"),
    [
        *[({"area": x}, True) for x in (5000, None, -200)],
        *[({"zip": x}, True) for x in (None, "1")],
        ({"rate": "90%"}, False),
        ({"sold": None}, False),
        ({"sold": pd.Timestamp("2030-01-01")}, False),
    ],
)
def test_a_row_is_far_and_has_no_interval_only_if_the_column_matters(predict, change, is_far):
    found = predict(HOUSES.head(3).assign(**change))
    assert found.far_from_training.tolist() == [is_far] * 3
    assert found[["low_90", "high_90"]].isna().to_numpy().tolist() == [[is_far, is_far]] * 3


def test_a_classifier_marks_far_rows_by_the_same_rule(tmp_path):
    HOUSES.assign(price=HOUSES.area > 120).to_csv(tmp_path / "t.csv", **GERMAN)
    table = Table(tmp_path / "t.csv", "price", Options())
    rows = your_table.Problem(table.X, table.y, "classification")
    model = skm.SKMClassifier(["scales"], steps=60, random_state=0)
    KeptModel.fit(model, rows, table, 1.0, np.random.default_rng(0)).save(tmp_path)
    kept, X = KeptModel.load(tmp_path), table.X.head(20)
    assert kept.predict(X.assign(area=260.0)).far_from_training.all()
    assert kept.predict(X.assign(rate=90)).far_from_training.mean() < 0.2


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a,b,y\n1.5,2,u\n2.5,3,v", "a;b\n1,125;2", None),
        ("a\tb\ty\n1.5\t2\tu\n2.5\t3\tv", "a\tb\n1,125\t2", None),
        ("a;b;y\n1,5;2;u\n2,5;3;v", "a,b\n1.125,2", None),
        ("a,b,y\n1.5,2,u\n2.5,3,v", "a;b\n1,125.5;2", 1125.5),
        ("a,b,y\n1.5,2,u\n2.5,3,v", 'a,b\n"1,125",2', 1125),
        ("a;b;y\n1.5;2;u\n2.5;3;v", "a;b\n1.125;2", 1.125),
    ],
)
def test_training_alone_makes_no_mark_one_of_thousands(tmp_path, old, new, expected):
    (tmp_path / "old.csv").write_text(old)
    (tmp_path / "new.csv").write_text(new)
    layout = Layout.of(Table(tmp_path / "old.csv", "y", Options()))
    if expected is None:
        with pytest.raises(ValueError, match=r"'1[.,]125'.*decimal="):
            layout.read(tmp_path / "new.csv", Options())
    options = Options(decimal=None if expected else new.partition("125")[0][-1])
    assert layout.read(tmp_path / "new.csv", options)[0].a.tolist() == [expected or 1.125]


@pytest.mark.parametrize("failing", ["write", "write_json"])
def test_a_full_disk_leaves_the_earlier_predictions_whole(run, tmp_path, monkeypatch, failing):
    def fill_up(path, _):
        if failing == "write":
            path.write_text("line,predi")
        raise OSError(errno.ENOSPC, "No space left on device")

    out = tmp_path / "out" / "found.csv"
    command = ["predict", str(run.root), str(tmp_path / "new.csv"), f"--out={out}"]
    HOUSES.head(2).to_csv(tmp_path / "new.csv", **GERMAN)
    assert main(command) == 0
    before = out.read_bytes()
    HOUSES.head(5).to_csv(tmp_path / "new.csv", **GERMAN)
    with monkeypatch.context() as patch:
        patch.setattr(spreadsheets if failing == "write" else folders, failing, fill_up)
        assert main(command) == 1
    assert [path.read_bytes() for path in out.parent.iterdir()] == [before]
    assert main(command) == 0
    assert len(pd.read_csv(out)) == 5


def test_intervals_widen_until_they_hold_nine_in_ten():
    found = pd.DataFrame({"actual": np.arange(1, 11.0), "low_90": -2.0, "high_90": 2.0})
    assert your_table.stretch(found) == 5
    assert your_table.stretch(found.assign(low_90=-np.inf, high_90=np.inf)) == 1
    assert your_table.stretch(found.assign(actual=0)) == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (HOUSES.drop(columns=["area", "zip"]), "no column 'area'"),
        (HOUSES.assign(rate=0.05), "Line 2 has '0,05' in column 'rate', whose unit is '%'"),
        (HOUSES.assign(area="12.5"), "the decimal mark ','"),
        (HOUSES.assign(sold="01/31/2020"), "'01/31/2020' in column 'sold'"),
        (HOUSES.head(0), "No rows"),
    ],
)
def test_rows_that_differ_from_training_are_refused(predict, capsys, rows, message):
    assert predict(rows) is None
    assert message in capsys.readouterr().err


def test_a_bad_row_keeps_its_place_and_empty_ones_are_passed_over(predict):
    header, first, second = HOUSES.head(2).to_csv(**GERMAN).splitlines()
    lines = [header, "short", first, ";" * 6, second.replace("%", " kg"), ";" * 6, ";" * 6]
    found = predict("\n".join(lines), "--set", "skip_bad_rows=True")
    assert found.line.tolist() == [2, 3, 5]
    assert found.prediction.notna().tolist() == [False, True, False]
    assert found.problem[0] == "It does not have the header's 7 cells, but 1."


def test_no_good_row_is_an_error(predict, capsys):
    assert predict(HOUSES.assign(area="large"), "--set", "skip_bad_rows=True") is None
    assert "No rows are left" in capsys.readouterr().err


def test_make_predicts_from_a_workbook_and_text_stays_text(run, tmp_path):
    path = tmp_path / "new $rows.xlsx"
    HOUSES.head(2).assign(**{"@note": ["+1+1", "-2"], "prediction": "old"}).to_excel(
        path, index=False
    )
    command = ["make", "predict", f"RUN={run.root}", f"CSV={path}"]
    done = subprocess.run(command, cwd=folders.published().root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(run.root / "predictions" / "new $rows.csv")
    assert found["'@note"].tolist() == ["'+1+1", "-2"]
    assert found["prediction (input)"].tolist() == ["old", "old"]
    assert found.training_line_1.tolist() == [FIRST_LINE, FIRST_LINE + 1]


def test_only_untouched_predictions_are_replaced(run, tmp_path, capsys):
    def predict(name, *options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        HOUSES.head(2).to_csv(tmp_path / name, **GERMAN)
        return main(["predict", str(run.root), str(tmp_path / name), *options])

    for name in ("sales.jan.csv", "sales.feb.csv", "sales.jan.csv"):
        assert predict(name) == 0
    assert len(list(run.root.glob("predictions/sales.*.csv"))) == 2
    assert predict("other/sales.jan.csv") == 1
    assert "predictions for another file" in capsys.readouterr().err

    edited = run.root / "predictions" / "sales.jan.csv"
    edited.write_bytes(edited.read_bytes() + b"checked\n")
    (tmp_path / "notes.txt").write_text("mine")
    for path in (edited, tmp_path / "notes.txt", tmp_path / "sales.feb.csv"):
        before = path.read_bytes()
        assert predict("sales.feb.csv", f"--out={path}") == 1
        assert path.read_bytes() == before


def test_a_folder_of_the_first_release_gets_the_command_to_run_again(run, tmp_path, capsys):
    old = Folder(shutil.copytree(run.root, tmp_path / "old"))
    (old.models / "16_reading.json").unlink()
    record = json.loads(old.provenance.read_text(encoding="utf-8"))
    del record["sections"]["16"]["parameters"]["encoding"]
    folders.write_json(old.provenance, record)
    assert main(["predict", str(old.root), "new.csv"]) == 1
    expected = ["make", "analyze", "CSV=train.csv", "TARGET=price", "SET=missing=[-200] steps=30"]
    assert shlex.split(capsys.readouterr().err.splitlines()[-1]) == [
        *expected,
        f"OUT={old.root}-again",
    ]
    assert main(["predict", str(tmp_path), "new.csv"]) == 1
    assert "not a folder that `analyze` wrote" in capsys.readouterr().err


def test_outside_a_checkout_the_advice_names_skm(monkeypatch):
    monkeypatch.setattr(folders, "in_checkout", lambda: False)
    assert (
        advice.command("section", n="07", out="a b", resume=1)
        == "skm section 07 '--out=a b' --resume"
    )


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_new_rows_may_have_the_training_files_encoding_or_utf_8(tmp_path, encoding):
    (tmp_path / "old.csv").write_text("город:y\nМосква:a\nОмск:b\n", encoding="cp1251")
    (tmp_path / "new.csv").write_text("город\nОмск\n", encoding=encoding)
    table = Table(tmp_path / "old.csv", "y", Options(encoding="cp1251", sep=":"))
    X, _ = Layout.of(table).read(tmp_path / "new.csv", Options())
    assert X.to_dict("list") == {"город": ["Омск"]}


def test_new_two_digit_years_fall_near_those_of_training(tmp_path):
    (tmp_path / "old.csv").write_text("born,y\n14/03/71,a\n02/11/75,b\n")
    (tmp_path / "new.csv").write_text("born\n01/02/28\n")
    layout = Layout.of(Table(tmp_path / "old.csv", "y", Options()))
    X, _ = layout.read(tmp_path / "new.csv", Options())
    assert pd.Timestamp(X.born[2], unit="D") == pd.Timestamp("1928-02-01")


def test_every_model_gets_a_dates_hour_and_weekday(tmp_path):
    moments = pd.date_range("2024-01-01", periods=60, freq="7h")
    pd.DataFrame({"when": moments, "y": np.arange(60) / 7}).to_csv(tmp_path / "t.csv", index=False)
    table = Table(tmp_path / "t.csv", "y", Options())
    rows = your_table.Problem(table.X, table.y, "regression")
    assert your_table.with_dates(rows, table).X.when.tolist() == moments.tolist()
    X = your_table.with_calendar(rows, table).X
    assert X["when [hour]"].tolist() == moments.hour.tolist()
    assert X["when [day_of_week]"].tolist() == moments.day_of_week.tolist()


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "=\n1"])
def test_a_formula_becomes_text(cell):
    assert spreadsheets.inert(cell) == f"'{cell}"


def test_names_that_a_figure_cannot_tell_apart_are_numbered():
    plots.use_style()
    shown, key = labels.for_figure(["Köln", "北京", "a" * 30 + "1", "a" * 30 + "2"])
    assert shown == ["Köln", "[1]", "[2]", "[3]"]
    assert "is 北京" in key
