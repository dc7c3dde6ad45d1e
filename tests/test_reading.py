import csv
import gzip
import io
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from pandas.testing import assert_frame_equal

from skm_extras.tables import files, read_report, read_table

CLEAN = "size,°C,city,y\n1,2.5,Köln,a\n2,-0.25,Zürich,b\n3,,Köln,a\n"
SEMICOLONS = CLEAN.replace(",", ";")
FEATURES = pd.DataFrame(
    {"size": [1, 2, 3], "°C": [2.5, -0.25, np.nan], "city": ["Köln", "Zürich", "Köln"]}
)


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def report(write):
    return lambda content, **options: read_report(
        write(content), "y", **{"min_class_size": 1} | options
    )


def with_column(cells, name="x", separator=","):
    rows = [[name, "k", "y"], *([cell, i % 3, "ab"[i % 2]] for i, cell in enumerate(cells))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def noted(table, phrase):
    return any(phrase in note for note in table.notes)


def test_a_clean_file_gives_no_warning(write):
    with warnings.catch_warnings(action="error"):
        X, y = read_table(write(CLEAN + "4,1,Bonn,a\n5,1,Bonn,b\n6,1,Bonn,b\n"), "y")
    assert_frame_equal(X[:3], FEATURES)
    assert (y.name, y.tolist()) == ("y", list("abaabb"))


SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Weather,,,\nExported,today\n\n" + CLEAN,
    "group names": "measured,measured,place,outcome\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n  \n"),
    "empty columns": CLEAN.replace(",", ",,").replace("\n", ",\n"),
    "separator after each row": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "padding": CLEAN.replace(",", " , ").replace("\n", "  \n"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "  "),
    "R's row names": '"size" "°C" "city" "y"\n"1" 1 2.5 "Köln" "a"\n"2" 2 -0.25 "Zürich" "b"\n'
    '"5" 3 NA "Köln" "a"\n',
    "row names and tabs": CLEAN.replace("\n", "\nr{},", 3).format(1, 2, 3).replace(",", "\t"),
    "comment": "# a comment, with, commas, four\n" + CLEAN,
    "comment that names the target": "# we, predict, this, y\n" + CLEAN,
    "true minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_table(report, content):
    table = report(content)
    assert_frame_equal(table.X, FEATURES)
    assert table.y.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("name", [name for name in SAVED if name != "group names"])
def test_a_file_needs_no_target(write, name):
    with warnings.catch_warnings(action="ignore"):
        X, y = read_table(write(SAVED[name]))
    assert_frame_equal(X, FEATURES.assign(y=list("aba")))
    assert y is None


@pytest.mark.parametrize("name", ["#", "# size", "#size"])
def test_a_header_may_start_like_a_comment(write, report, name):
    content = "# made, by, us, today\n" + CLEAN.replace("size", name)
    assert list(report(content).X) == [name, "°C", "city"]
    with pytest.warns(UserWarning, match="line 1, above the header"):
        assert list(read_table(write(content))[0]) == [name, "°C", "city", "y"]


@pytest.mark.parametrize(("encoding", "city"), [("cp1251", "Москва"), ("gbk", "北京")])
def test_another_encoding_is_read_once_it_is_named(report, encoding, city):
    content = f"city,y\n{city},a\nRome,b\n".encode(encoding)
    assert noted(report(content), "encoding=")
    table = report(content, encoding=encoding)
    assert (table.X.city[0], table.notes) == (city, [])


def test_any_separator_can_be_named(report):
    assert_frame_equal(report(CLEAN.replace(",", ":"), sep=":").X, FEATURES)


def test_an_extra_cell_between_commas_is_no_row_name(report):
    with pytest.raises(ValueError, match="Line 2 has 3 cells"):
        report("x,y\n3,5,a\n7,25,b\n")


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_is_read_by_its_own_types_and_row_numbers(tmp_path, decimal):
    frame = FEATURES.assign(
        share=[1.234, 2.125, 3.0],
        day=pd.to_datetime(["1970-01-02 12:00", "1970-02-01 00:00", None]),
        code=["01", "02", "10"],
        y=list("aba"),
    )
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        frame[["size", "y"]].to_excel(book, sheet_name="Less", index=False)
    table = read_report(path, "y", min_class_size=1, decimal=decimal)
    assert_frame_equal(table.X, frame.drop(columns="y").assign(day=[1.5, 31, np.nan]))
    assert table.lines.tolist() == [4, 5, 6]
    assert noted(table, "sheet='Less'")
    for sheet in ("Less", 1):
        assert list(read_report(path, "y", min_class_size=1, sheet=sheet).X) == ["size"]
    with pytest.raises(ValueError, match="no sheet 'More', only 'Data', 'Less'"):
        read_table(path, "y", sheet="More")


def test_the_report_says_how_the_file_was_read(report):
    with warnings.catch_warnings(action="error"):
        table = report(("Title\n\n" + SEMICOLONS.replace(".", ",")).encode("cp1252"))
    assert (table.encoding, table.separator, table.decimal) == ("Windows-1252", ";", ",")
    assert (table.header_line, table.lines.tolist()) == (3, [4, 5, 6])
    assert table.column_types == {"size": "number", "°C": "number", "city": "text", "y": "text"}
    assert noted(table, "Left out line 1, above the header")


BAD_ROWS = {
    "4,1.5,a": "has 3 cells, but the header has 4",
    "4,1,5,Bonn,": "has 5 cells",
    "4,14.6 9,Bonn,a": "has '14.6 9' in column '°C', which holds numbers",
    "4,inf,Bonn,a": "has 'inf'",
    "4,1e999,Bonn,a": "has '1e999'",
    '4,"1,5",Bonn,a': "has '1,5' .* decimal mark is a point",
    '4,1.5,"Bonn,a': "has a quote that is not closed",
    "size,°C,city,y": "repeats the header",
    "Second region,,,": "has 'Second region' in column 'size'",
}


@pytest.mark.parametrize(("row", "cause"), BAD_ROWS.items())
def test_a_bad_row_is_refused_or_skipped_by_its_line(write, row, cause):
    path = write(CLEAN.replace("3,,", f"\n{row}\n3,,"))
    with pytest.raises(ValueError, match=f"Line 5 {cause}.*skip_bad_rows=True"):
        read_table(path, "y")
    with pytest.warns(UserWarning, match=f"line 5: it {cause}|too small") as caught:
        X, _ = read_table(path, "y", skip_bad_rows=True)
    assert "line 5" in str(caught[0].message)
    assert_frame_equal(X, FEATURES)


def test_every_skipped_line_is_named(report):
    table = report(with_column(range(10, 110, 2)) + "short\n" * 40, skip_bad_rows=True)
    assert all(noted(table, str(line)) for line in range(52, 92))


REFUSED = {
    "is empty": "\n \n",
    "no rows below the header": "x,y\n",
    "only one column": "x:y\n1:2\n",
    "Excel workbook": b"PK\x03\x04\x14\x00",
    "gzip file is damaged": gzip.compress(CLEAN.encode(), mtime=0)[:-12],
    "Line 1 holds a NUL": CLEAN.encode("utf-16-le"),
    "not UTF-8, UTF-16 or Windows-1252 .* encoding=": b"x,y\n\x81,a\n",
    "Line 1 has a quote": '"x,y\n1,a\n2,b\n',
    "Line 2 has a quote .* Too many": "x,y\n" + '"1"a,b\n' * 1100,
    "'x' for both column 1 and column 2": "x,x ,y\n1,2,a\n",
    "add a line of column names": "5.1,3.5,setosa\n4.9,3.0,setosa\n",
    "Line 4 looks like a row of totals": "x,y\na,1\nb,2\nTotal,3\n",
    "No rows are left": "x,y\n1,\n2,?\n",
    "No feature columns are left": "x,y\n,a\n,b\n",
    "needs two distinct values": "x,y\n1,a\n2,a\n",
    "limit of 10,000 columns": "x," * 10_000 + "y\n1,2\n",
}


@pytest.mark.parametrize(("cause", "content"), REFUSED.items(), ids=REFUSED)
def test_a_refusal_names_the_cause(report, cause, content):
    with pytest.raises(ValueError, match=cause):
        report(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_for_the_unpacked_text(report, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with pytest.raises(ValueError, match="limit of 1 MB"):
        report(pack(b"1,2\n" * 300_000))


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "absent.csv", "y")


@pytest.mark.parametrize("keyword", ["target", "drop", "group", "text", "numbers"])
def test_an_unknown_column_lists_the_columns_and_the_nearest(write, keyword):
    with pytest.raises(ValueError, match=f"{keyword} names 'cty'.*mean 'city'.*'size', '°C'"):
        read_report(write(CLEAN), **{"target": "y", keyword: "cty"})


def test_names_match_in_any_case_and_dropped_columns_are_not_checked(report):
    table = report(CLEAN.replace("2.5", "warm").replace(",y", ",Y"), drop=["°c"])
    assert (list(table.X), table.y.name) == (["size", "city"], "Y")


def test_a_label_given_as_the_target_does_not_move_the_header(write):
    with pytest.raises(ValueError, match="columns on line 1"):
        read_table(write("x,y\nred,a\nblue,b\ngreen,b\n"), "b")


def test_stray_quotes_that_join_rows_are_noted(report):
    table = report('x,y\n"p,a\nq,b\nr",a\ns,b\n')
    assert noted(table, "spans lines 2 to 4")
    assert table.lines.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1,234", "2,5"], ";", [1.234, 2.5]),
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234,5", "1\xa0000"], ";", [1234.5, 1000]),
        (["$1,200.50", "-$3"], ",", [1200.5, -3]),
        (["12 kg", "1.5 kg"], ",", [12, 1.5]),
        (["12 kg", "14", "0", "15 kg", "9 kg"], ",", [12, 14, 0, 15, 9]),
        (["１２", "٣"], ",", [12, 3]),
        (["$5", "$6", "900"], ",", [5, 6, 900]),
        (["5%", "0", "7%"], ",", [5, 0, 7]),
        (["+5", "5.", ".5", "+1E+2"], ",", [5, 5, 0.5, 100]),
        (["1 days 12:00:00", "-1 days +18:00:00", "2 days, 6:00:00"], ",", [1.5, -0.25, 2.25]),
        (["01.5", "02"], ",", [1.5, 2]),
    ],
)
def test_spellings_of_numbers(report, cells, separator, expected):
    assert report(with_column(cells, separator=separator)).X["x"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "lines"),
    [
        (["5k", "6k", "7k", "900", "800", "8k"], "Line 5 has '900'.*line 6"),
        (["5%", "0.09", "7%"], "Line 3 has '0.09'"),
        (["5%", "0.09", "0.07"], "Line 2 has '5%'"),
        (["5 kg", "900 g", "7 kg"], "Line 3 has '900 g'"),
        (["5 kg", "900", "7 kg"], "Line 3 has '900'"),
        (["$5", "€6", "$7"], "Line 3 has '€6'"),
    ],
)
def test_mixed_units_are_refused_with_their_lines(report, cells, lines):
    with pytest.raises(ValueError, match=lines):
        report(with_column(cells))


@pytest.mark.parametrize(("mark", "separator"), [(",", ","), (",", ";"), (".", ";"), (".", "\t")])
def test_a_mark_that_may_be_either_needs_the_keyword(report, mark, separator):
    content = with_column(["7", f"1{mark}234"], separator=separator)
    with pytest.raises(ValueError, match=r"Line 3 has '1.234'.*decimal="):
        report(content)
    assert report(content, decimal=mark).X["x"][1] == 1.234
    assert report(content, decimal=".,".replace(mark, "")).X["x"][1] == 1234


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1970-02-01", "1970-01-13T12:00:00Z"], [31, 12.5]),
        (["01/02/1970", "13/01/1970"], [31, 12]),
        (["2/1/70", "1/13/70 6:00 PM"], [31, 12.75]),
        (["1 Feb 1970", "January 13, 1970"], [31, 12]),
        (["13.1.70", "1.2.70"], [12, 31]),
        (["13/01/24", "16/03/24"], [19735, 19798]),
        (["1970-02", "1970-01"], [31, 0]),
        (["1970-01-02 06:00+06:00", "1970-01-02 00:00"], [1, 1]),
        (["06:00", "18:00:00"], [0.25, 0.75]),
    ],
)
def test_dates_are_days_since_1970(report, cells, expected):
    table = report(with_column(cells))
    assert (table.X["x"].tolist(), table.column_types["x"]) == (expected, "date")


def test_dates_that_fit_both_orders_need_the_keyword(report):
    content = with_column(["01/01/1970", "01/02/1970"])
    with pytest.raises(ValueError, match=r"Line 3 has '01/02/1970'.*day_first"):
        report(content)
    assert report(content, day_first=True).X["x"][1] == 31
    assert report(content, day_first=False).X["x"][1] == 1


def test_dates_whose_year_may_come_first_are_refused(report):
    content = with_column(["24-01-13", "24-02-14", "24-03-16"])
    with pytest.raises(ValueError, match=r"Line 2 has '24-01-13'.*ambiguous.*the year"):
        report(content)
    assert report(content, day_first=True).X["x"][0] == 15729


@pytest.mark.parametrize(
    "cells",
    [
        ["Market 10", "Junior 12"],
        ["1 Marathon 12", "2 Decade 10"],
        ["1.2.10", "1.3.11"],
        ["1.2.10", "1.14.12", "2.0.11"],
        ["24:23", "19:05"],
    ],
)
def test_what_only_looks_like_a_date_stays_text(report, cells):
    assert report(with_column(cells)).X["x"].tolist() == cells


@pytest.mark.parametrize("labels", [["3.1", "3.10", "3.9"], ["None", "1", "2"]])
def test_classes_that_look_like_numbers_stay_apart(report, labels):
    content = "x,y\n" + "".join(f"1,{label}\n" for label in labels)
    table = report(content)
    assert (table.y.tolist(), table.task) == (labels, "classification")
    assert report(content, numbers="y").y.nunique() == 2


def test_an_impossible_date_is_a_bad_row(report):
    with pytest.raises(ValueError, match=r"Line 3 has '2023-02-30'.*holds dates"):
        report(with_column(["2023-02-28", "2023-02-30"]))


@pytest.mark.parametrize(
    "cells", [["01234", "12345"], ["9007199254740993", "1"], ["2", "4", "more"] * 10]
)
def test_codes_and_scales_stay_text(report, cells):
    table = report(with_column(cells))
    assert table.X["x"].tolist() == cells
    assert noted(table, "numbers=['x']")


def test_text_and_numbers_overrule_the_inferred_type(report):
    assert report(with_column(["01", "02"]), numbers="x").X["x"].tolist() == [1, 2]
    assert report(with_column(["1", "2", "3+"]), text="x").X["x"].tolist() == ["1", "2", "3+"]


def test_none_is_a_label_and_na_can_be_one(report):
    content = with_column(["None", "NA", "EU"])
    table = report(content)
    assert table.X["x"].isna().tolist() == [False, True, False]
    assert noted(table, "'NA' in 1 row, read as missing")
    assert report(content, text=["x"]).X["x"].tolist() == ["None", "NA", "EU"]


def test_labels_that_differ_in_case_are_noted(report):
    assert noted(report(with_column(["Yes", "yes"])), "differ only in case")


@pytest.mark.parametrize(
    ("name", "cells", "reason", "keyword"),
    [
        ("name", [f"N{i}" for i in range(30)], "identifier", "text"),
        ("patientID", range(900, 0, -30), "identifier", "numbers"),
        ("n", range(1, 31), "numbers the rows", "numbers"),
        ("Unnamed: 0", [7 * i % 30 for i in range(30)], "saved index", "numbers"),
        ("index", [7 * i % 90 for i in range(30)], "saved index", "numbers"),
        ("remark", [f"seen at nest {i} today" for i in range(6)], "free text", "text"),
    ],
)
def test_identifiers_and_free_text_are_left_out_unless_named(report, name, cells, reason, keyword):
    content = with_column(cells, name)
    table = report(content)
    assert list(table.X) == ["k"]
    assert noted(table, reason)
    assert name in report(content, **{keyword: [name]}).X


@pytest.mark.parametrize("cells", [range(1950, 2000), [*range(24)] * 4, [7, 7]])
def test_years_hours_and_constants_are_kept(report, cells):
    assert "x" in report(with_column(cells)).X


def test_empty_and_unnamed_columns_and_rows_without_a_target_are_noted(report):
    table = report(",x,void,y\n0,1,,5\n1,2,,?\n2,3,,6\n")
    assert (list(table.X), table.y.tolist(), table.y.dtype) == (["x"], [5, 6], np.int64)
    for phrase in ("column 1, as it has no name", "'void', as it has no values", "target: line 3"):
        assert noted(table, phrase)


def test_only_the_report_leaves_out_small_classes(write):
    path = write("x,site,y\n1,r,c\n" + "2,p,a\n3,q,b\n" * 3)
    table = read_report(path, "y", group="site")
    assert (list(table.X), table.groups.tolist()) == (["x"], list("pqpqpq"))
    assert table.y.index.tolist() == list(range(6))
    assert noted(table, "Left out line 2, as classes")
    with pytest.warns(UserWarning, match=r"too small to split: 'c' \(1 row\)"):
        assert len(read_table(path, "y")[1]) == 7


@pytest.mark.parametrize(
    ("values", "task", "expected"),
    [
        (range(10), None, "classification"),
        (range(11), None, "regression"),
        ([0.5, 1.5, 2.5], None, "regression"),
        (range(3), "regression", "regression"),
        (range(11), "classification", "classification"),
    ],
)
def test_the_task_is_inferred_unless_set(report, values, task, expected):
    assert report("x,y\n" + "".join(f"1,{v}\n" for v in values), task=task).task == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "regression"}, "Regression needs numbers"),
        ({"task": "ranking"}, "task must be"),
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "latin-99"}, "cannot be read as 'latin-99'"),
        ({"encoding": "ascii"}, "cannot be read as 'ascii'"),
        ({"sep": "tab"}, "sep must be one character"),
        ({"sheet": "Data"}, "not a workbook"),
        ({"drop": "y"}, "cannot also be dropped"),
        ({"text": "size", "numbers": "size"}, "both text and numbers"),
    ],
)
def test_wrong_options_are_refused(report, options, cause):
    with pytest.raises(ValueError, match=cause):
        report(CLEAN, **options)


def test_reading_does_not_import_tensorflow():
    code = "import sys, skm_extras.tables; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**9), 10**9),
            st.floats(allow_nan=False, allow_infinity=False),
            st.text("ab é€,;\t\n\"'", max_size=6).map("<{}>".format),
        ),
        max_size=8,
    ),
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_is_read_back(
    tmp_path_factory, rows, separator, decimal, encoding, line_end
):
    X = pd.DataFrame([(0, 0.5, "p"), (1, 1.5, "q"), *rows], columns=["n", "x", "label"])
    y = [index % 2 for index in X.index]
    path = tmp_path_factory.mktemp("round_trip") / "table.csv"
    X.assign(y=y).to_csv(
        path,
        index=False,
        sep=separator,
        decimal=decimal,
        encoding=encoding,
        lineterminator=line_end,
    )
    table = read_report(path, "y", min_class_size=1)
    assert_frame_equal(table.X, X, check_exact=True)
    assert table.y.tolist() == y
