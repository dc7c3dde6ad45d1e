import csv
import gzip
import io
import random
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from pandas.testing import assert_frame_equal

from skm_extras.datasets.tables import FOLDER
from skm_extras.tables import grid, read_table, text
from skm_extras.tables.table import Table
from skm_study.project import parameters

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
    return lambda content, **options: Table(write(content), "y", grid.Options(**options))


def with_column(cells, name="x", separator=","):
    rows = [[name, "k", "y"], *([cell, i % 3, "ab"[i % 2]] for i, cell in enumerate(cells))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def noted(table, phrase):
    return any(phrase in note for note in table.grid.notes)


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
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "NUL after text": CLEAN.replace("Köln", "Köln\0\0"),
    "all in quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "a space before a quote": CLEAN.replace(",Köln", ', "Köln"'),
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
    "sign in brackets": CLEAN.replace("-0.25", "(0.25)"),
    "sign at the end": CLEAN.replace("-0.25", "0.25-"),
    "full width": CLEAN.replace("2.5", "２．５"),
    "true minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_table(report, content):
    table = report(content)
    assert_frame_equal(table.X.reset_index(drop=True), FEATURES)
    assert table.y.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("name", [name for name in SAVED if name != "group names"])
def test_a_file_needs_no_target(write, name):
    with warnings.catch_warnings(action="ignore"):
        X, y = read_table(write(SAVED[name]))
    assert_frame_equal(X, FEATURES.assign(y=list("aba")))
    assert y is None


@pytest.mark.parametrize("name", ["#", "# size", "#size"])
def test_a_header_may_start_like_a_comment(report, name):
    content = "# made, by, us, today\n" + CLEAN.replace("size", name)
    assert list(report(content).X) == [name, "°C", "city"]


@pytest.mark.parametrize(
    ("encoding", "city"), [("cp1252", "Köln"), ("cp1251", "Москва"), ("gbk", "北京")]
)
def test_another_encoding_is_refused_until_it_is_named(report, encoding, city):
    content = f"city,y\nRome,b\n{city},a\n".encode(encoding)
    with pytest.raises(ValueError, match=r'Line 3 is not Unicode.*encoding="cp1252"'):
        report(content)
    assert report(content, encoding=encoding).X.city[3] == city


def test_any_separator_can_be_named(report):
    assert report(CLEAN.replace(",", ":"), sep=":").X.city.tolist() == FEATURES.city.tolist()


def test_an_extra_cell_between_commas_is_no_row_name(report):
    with pytest.raises(ValueError, match=r"Line 2 does not .* but 3"):
        report("x,y\n3,5,a\n7,25,b\n")


BAD_ROWS = {
    "4,1.5,a": "does not have the header's 4 cells, but 3",
    "4,1,5,Bonn,": "does not .* but 5",
    "4,14.6 9,Bonn,a": "has '14.6 9' in column '°C', which holds numbers",
    "4,inf,Bonn,a": "has 'inf'",
    "4,1e999,Bonn,a": "has '1e999'",
    '4,"1,5",Bonn,a': "has '1,5' .* decimal mark '.'",
    '4,1.5,"Bonn,a': "has a quote that is not closed",
    "4,#DIV/0!,Bonn,a": "has '#DIV/0!'",
    "size,°C,city,y": "repeats the header",
    "Second region,,,": "has 'Second region' in column 'size'",
}


@pytest.mark.parametrize(("row", "cause"), BAD_ROWS.items())
def test_a_bad_row_is_refused_or_skipped_by_its_line(write, row, cause):
    path = write(CLEAN.replace("3,,", f"\n{row}\n3,,"))
    with pytest.raises(ValueError, match=f"Line 5 {cause}.*skip_bad_rows=True"):
        read_table(path, "y")
    with pytest.warns(UserWarning, match=f"Left out line 5 as bad. Line 5 {cause}"):
        X, _ = read_table(path, "y", skip_bad_rows=True)
    assert_frame_equal(X, FEATURES)


def test_every_skipped_line_is_named(report):
    table = report(with_column(range(10, 110, 2)) + "short\n" * 40, skip_bad_rows=True)
    assert all(noted(table, str(line)) for line in range(52, 92))


REFUSED = {
    "is empty": "\n \n",
    "No rows": "x,y\n",
    "no column 'y'.* are 'x:y'": "x:y\n1:2\n",
    "no .xlsx or .xls workbook": b"PK\x03\x04\x14\x00",
    "gzip file is damaged": gzip.compress(CLEAN.encode(), mtime=0)[:-12],
    "Line 4 is not Unicode": CLEAN.encode().replace(b"3,,K\xc3", b"3,,K"),
    "Line 1 has a quote": '"x,y\n1,a\n2,b\n',
    "Line 3 has a quote": 'x,y\n1,a\n2,"b\n3,c\n',
    "the name 'x' twice": "x,x ,y\n1,2,a\n",
    "header, though it holds numbers": "5.1,3.5,setosa\n4.9,3.0,setosa\n",
    "without a target": "x,y\n1,\n2,?\n",
    "no feature columns are left": "x,y\n,a\n,b\n",
    "limit of 10,000 columns": "x," * 10_000 + "y\n1,2\n",
    "limit of 50,000,000 cells": "x," * 9_000 + "y" + "\n" * 6_000,
}


@pytest.mark.parametrize(("cause", "content"), REFUSED.items(), ids=REFUSED)
def test_a_refusal_names_the_cause(report, cause, content):
    with pytest.raises(ValueError, match=cause):
        report(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_for_the_unpacked_text(report, monkeypatch, pack):
    monkeypatch.setattr(grid, "MAX_MB", 1)
    with pytest.raises(ValueError, match="limit of 1 MB"):
        report(pack(b"1,2\n" * 300_000))


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "absent.csv", "y")


@pytest.mark.parametrize("keyword", ["target", "drop", "text", "numbers"])
def test_an_unknown_column_lists_the_columns_and_the_nearest(write, keyword):
    with pytest.raises(ValueError, match=r"no column 'cty'.*mean 'city'.*'size', '°C'"):
        read_table(write(CLEAN), **{"target": "y", keyword: "cty"})


def test_names_match_in_any_case_and_dropped_columns_are_not_checked(report):
    table = report(CLEAN.replace("2.5", "warm").replace(",y", ",Y"), drop=["°c"])
    assert (list(table.X), table.y.name) == (["size", "city"], "Y")


def test_a_label_given_as_the_target_does_not_move_the_header(write):
    with pytest.raises(ValueError, match="columns on line 1"):
        read_table(write("x,y\nred,a\nblue,b\ngreen,b\n"), "b")


def test_stray_quotes_that_join_rows_are_noted(report):
    table = report('x,y\n"p,a\nq,b\nr",a\ns,b\n')
    assert noted(table, "past the end of line 2")
    assert table.X.index.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1,234", "2,5"], ";", [1.234, 2.5]),
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["1.234,5", "1\xa0000"], ";", [1234.5, 1000]),
        (["$1,200.50", "-$3"], ",", [1200.5, -3]),
        (["12 kg", "1.5 kg"], ",", [12, 1.5]),
        (["12 kg", "0", "15 kg"], ",", [12, 0, 15]),
        (["50.25", "(87.25)", "(124.25)", "(1,161.25)"], ",", [50.25, -87.25, -124.25, -1161.25]),
        (["50.25", "87.25-", "124.25-"], ",", [50.25, -87.25, -124.25]),
        (["($5.50)", "$(6)", "$-7", "–$8"], ",", [-5.5, -6, -7, -8]),
        (["1 234,5 €", "(2,5 €)"], ";", [1234.5, -2.5]),
        (["03:00:00", "27:00:00"], ",", [0.125, 1.125]),
        (["R$ 12,50", "R$ 3,00"], ";", [12.5, 3]),
        (["CHF 12.50", "CHF 1'300.00"], ",", [12.5, 1300]),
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
        (["5k", "6k", "7k", "900", "800", "8k"], "Line 5 has '900'.*lines 5, 6"),
        (["5%", "0.09", "7%"], "Line 3 has '0.09'"),
        (["5%", "0.09", "0.07"], "Line 2 has '5%'"),
        (["5 kg", "900 g", "7 kg"], "Line 3 has '900 g'"),
        (["5 kg", "900", "7 kg"], "Line 3 has '900'"),
        (["5.25 CR", "7.5", "6.25 CR"], "Line 2 has '5.25 CR'"),
        (["5.25 S", "7.5", "6.25 S"], "Line 3 has '7.5'"),
        (["△5.25", "7.5", "△6.25"], "Line 2 has '△5.25'"),
        (["5 CR", "7 DR", "6 CR", "8 DR"], "Line 2 has '5 CR'"),
        (["12,-", "3,5", "4,5"], "Line 2 has '12,-'"),
        (["$5", "€6", "$7"], "Line 3 has '€6'"),
    ],
)
def test_mixed_units_and_unknown_signs_are_refused_with_their_lines(report, cells, lines):
    with pytest.raises(ValueError, match=lines):
        report(with_column(cells))


@pytest.mark.parametrize(("mark", "separator"), [(",", ","), (",", ";"), (".", ";"), (".", "\t")])
def test_a_mark_that_may_be_either_needs_the_keyword(report, mark, separator):
    content = with_column(["7", f"1{mark}234"], separator=separator)
    with pytest.raises(ValueError, match=r"Line 3 has '1.234'.*decimal="):
        report(content)
    assert report(content, decimal=mark).X["x"][3] == 1.234
    assert report(content, decimal=".,".replace(mark, "")).X["x"][3] == 1234


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1970-02-01", "1970-01-13T12:00:00Z"], [31, 12.5]),
        (["01/02/1970", "13/01/1970"], [31, 12]),
        (["2/1/70", "1/13/70 6:00 PM"], [31, 12.75]),
        (["1 Feb 1970", "January 13, 1970"], [31, 12]),
        (["13.1.70", "1.2.70"], [12, 31]),
        (["14/03/67", "02/11/75"], [-1024, 2131]),
        (["01/13/25", "01/13/36", "01/13/45"], [20101, 24118, 27406]),
        (["13-Jan-24", "16-Mar-24"], [19735, 19798]),
        (["1970-02", "1970-01"], [31, 0]),
        (["1970-01-02 06:00+06:00", "1970-01-02 00:00"], [1, 1]),
        (["06:00", "18:00:00"], [0.25, 0.75]),
    ],
)
def test_dates_are_days_since_1970(report, cells, expected):
    table = report(with_column(cells))
    assert (table.X["x"].tolist(), table.columns["x"].format.kind) == (expected, "date")


def test_dates_that_fit_both_orders_need_the_keyword(report):
    content = with_column(["01/01/1970", "01/02/1970"])
    with pytest.raises(ValueError, match=r"Line 3 has '01/02/1970'.*day_first"):
        report(content)
    assert report(content, day_first=True).X["x"][3] == 31
    assert report(content, day_first=False).X["x"][3] == 1


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (
            [f"{22 + i // 12}/{1 + i % 12:02}/01" for i in range(36) if i % 7],
            "the year comes first",
        ),
        ([f"01.{month:02}.2019" for month in range(1, 13)], "comes first"),
        (["13/01/24", "16/03/24"], "the year comes first"),
        ([f"01/13/{year % 100:02}" for year in range(1925, 2020, 3)], "the century"),
        (["13/01/24", "31/02/24"], "the year comes first"),
        (["1.2.10", "1.3.11"], "comes first"),
        (["24:23", "19:05"], "Line 2 has '24:23'"),
    ],
)
def test_what_may_be_other_dates_or_none_is_refused(report, cells, cause):
    with pytest.raises(ValueError, match=f"{cause}.*text="):
        report(with_column(cells))
    assert report(with_column(cells), text="x").X.x.tolist() == cells


@pytest.mark.parametrize("cells", [["Market 10", "Junior 12"], ["1 Marathon 12", "2 Decade 10"]])
def test_what_only_looks_like_a_date_stays_text(report, cells):
    assert report(with_column(cells)).X["x"].tolist() == cells


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('x,z,y\n"1,200",0.5,a\n950,1,b\n', 1200),
        ("x;z;y\n1.200;0,5;a\n950;1;b\n", 1200),
        ('x,z,y\n"1,200","1,2",a\n"2,500",1,b\n950,1,b\n', None),
        ('x,z,y\n1.200,"1,2",a\n950,1,b\n', None),
        ("x;z;y\n1.200;52.52;a\n2.500;48.1;b\n", None),
        ("x\tz\ty\n1.200\t52.52\ta\n2.500\t48.1\tb\n", None),
    ],
)
def test_another_column_settles_a_mark_only_by_the_separators_custom(report, content, expected):
    if expected:
        assert report(content).X.x[2] == expected
    else:
        with pytest.raises(ValueError, match=r"Line 2 has '1.200' in column 'x'.*decimal="):
            report(content)


def test_the_keyword_leaves_a_column_that_shows_its_mark_alone(report):
    X = report("x;z;y\n1.200;52.52;a\n2.500;48.1;b\n", decimal=",").X
    assert X.to_dict("list") == {"x": [1200, 2500], "z": [52.52, 48.1]}


@pytest.mark.parametrize("place", [0, 9, 20])
@pytest.mark.parametrize("name", ["Total", "Итого", ""])
def test_a_row_of_sums_is_found_wherever_it_stands(report, place, name):
    rng = np.random.default_rng(place)
    frame = pd.DataFrame({"shop": "a", "sales": rng.uniform(1, 99, 20), "y": rng.normal(size=20)})
    rows = frame.round(2).to_csv(index=False).splitlines()
    rows.insert(1 + place, f"{name},{frame.sales.sum():.1f},{frame.y.mean():.2f}")
    content = "\n".join([*rows, "Exported today,,"])
    with pytest.raises(ValueError, match=f"Line {place + 2} sums up other rows"):
        report(content)
    assert report(content, skip_bad_rows=True).y.tolist() == frame.y.round(2).tolist()


def test_a_row_that_only_looks_like_a_sum_can_be_kept(report):
    content = with_column(2 ** np.arange(15))
    with pytest.raises(ValueError, match=r"Line 16 sums up.*numbers="):
        report(content)
    assert len(report(content, numbers="x").X) == 15


def test_subtotals_and_averages_go_by_their_names(report):
    content = "x,y\na,1\nb,2\nSubtotal,3\nc,7\nd,9\nTotal,19\nAverage,4.75\n"
    assert report(content, skip_bad_rows=True).y.tolist() == [1, 2, 7, 9]


@pytest.mark.parametrize("name", ["forestfires", "cpu_performance", "glass", "yacht", "ecoli"])
def test_a_real_table_is_read_as_pandas_reads_it(name):
    with warnings.catch_warnings(action="ignore"):
        X, _ = read_table(FOLDER / f"{name}.csv.gz")
    expected = pd.read_csv(FOLDER / f"{name}.csv.gz")[X.columns]
    assert_frame_equal(X, expected, check_dtype=False)


def test_na_is_a_class_beside_other_codes_and_missing_beside_words(report):
    assert report("x,y\n1,NA\n2,EU\n3,AS\n").y.tolist() == ["NA", "EU", "AS"]
    assert report("x,y\n1,NA\n2,male\n3,female\n").y.tolist() == ["male", "female"]
    with pytest.raises(ValueError, match=r"Line 2 has 'NA'.*may be a class.*text="):
        report("x,y\n1,NA\n2,EMEA\n3,APAC\n")


@pytest.mark.parametrize("labels", [["3.1", "3.10", "3.9"], ["None", "1", "2"]])
def test_classes_that_look_like_numbers_stay_apart(report, labels):
    content = "x,y\n" + "".join(f"1,{label}\n" for label in labels)
    table = report(content)
    assert table.y.tolist() == labels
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
    assert noted(table, "'NA', read as missing")
    assert report(content, text=["x"]).X["x"].tolist() == ["None", "NA", "EU"]


@pytest.mark.parametrize("twin", ["yes", "Yes.", "Ｙｅｓ"])
def test_labels_that_hardly_differ_are_noted(report, twin):
    assert noted(report(with_column(["Yes", twin])), "differ only in case")


@pytest.mark.parametrize(
    ("name", "cells", "reason", "keyword"),
    [
        ("name", [f"N{i}" for i in range(30)], "identifier", "text"),
        ("patientID", range(900, 0, -30), "identifier", "numbers"),
        ("patient_id", [*range(900, 0, -30)] * 4, "identifier", "numbers"),
        ("Subject", [f"S{n}" for n in range(8)] * 9, "identifier", "text"),
        ("Patient #", [*range(8)] * 9, "identifier", "numbers"),
        ("n", range(1, 31), "row numbers", "numbers"),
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


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("subject", ["art", "maths", "music", "law", "drama", "dance"] * 5),
        ("school", [f"left school at the {n}" for n in "aaaaabbbbbcccccde"]),
        ("rating", ["Good", "Poor"] * 4 + ["Average"]),
    ],
)
def test_categories_are_no_identifiers_free_text_or_totals(report, name, cells):
    assert report(with_column(cells, name)).X[name].tolist() == cells


def test_a_dash_among_numbers_is_noted_as_it_may_be_zero(report):
    assert noted(report(with_column(["5", " -  ", "7"])), "'-', read as missing")


def test_empty_and_unnamed_columns_and_rows_without_a_target_are_noted(report):
    table = report(",x,void,y\n0,1,,5\n1,2,,?\n2,3,,6\n")
    assert (list(table.X), table.y.tolist(), table.y.dtype) == (["x"], [5, 6], np.int64)
    for phrase in (
        "column 1, as it has no name",
        "'void', as it has no values",
        "line 3, without a target",
    ):
        assert noted(table, phrase)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "latin-99"}, "no encoding 'latin-99'"),
        ({"encoding": "ascii"}, "Line 1 is not ascii"),
        ({"sep": "tab"}, "sep must be one character"),
        ({"sheet": "Data"}, "not a workbook"),
        ({"drop": "y"}, "keywords that conflict"),
        ({"text": "size", "numbers": "size"}, "keywords that conflict"),
    ],
)
def test_wrong_options_are_refused(report, options, cause):
    with pytest.raises(ValueError, match=cause):
        report(CLEAN, **options)


MONTHS, DAYS = (
    pd.date_range("2021", periods=30, freq="MS"),
    pd.date_range("2023-03-05", periods=200),
)
QUARTERS = pd.period_range("2019", periods=12, freq="Q")


@pytest.mark.parametrize(
    ("dates", "cells"),
    [
        (QUARTERS.start_time, QUARTERS.strftime("%YQ%q")),
        (QUARTERS.start_time, QUARTERS.strftime("%Y-Q%q")),
        (QUARTERS.start_time, QUARTERS.strftime("Q%q %Y")),
        (DAYS, DAYS.strftime("%d%b%Y").str.upper()),
        (DAYS, DAYS.strftime("%d%b%y")),
        (DAYS, DAYS.strftime("%d/%m/%y")),
        (DAYS, DAYS.strftime("%y/%m/%d")),
        (MONTHS, MONTHS.strftime("%d.%m.%Y")),
        (MONTHS, MONTHS.strftime("%m/%d/%Y")),
    ],
)
def test_quarters_and_the_only_reading_in_even_steps_are_dates(report, dates, cells):
    assert report(with_column(cells)).X.x.tolist() == (dates - pd.Timestamp(0)).days.tolist()


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize(
    "cells",
    [
        MONTHS.strftime("%b-%y")[:6],
        MONTHS.strftime("%m.%Y"),
        DAYS.strftime("%G-W%V"),
        DAYS.strftime("%a %d %b %Y"),
        [f"{100 + n}/{60 + n % 9}" for n in range(40)],
        [f"{n // 7}h {n}m" for n in range(40)],
    ],
)
def test_a_pattern_of_digits_that_cannot_be_read_is_refused(report, name, cells):
    content = f"{name},{'k' if name == 'y' else 'y'}\n" + "".join(f"{x},1\n" for x in cells)
    with pytest.raises(ValueError, match=f"Line 2 has '{cells[0]}' in column '{name}'.*text="):
        report(content)
    table = report(content, text=name)
    assert table.X.assign(y=table.y)[name].tolist() == list(cells)


@pytest.mark.parametrize("code", ["P{:03}", "INV-2023-{}", "scan_{}.png", "user{}@example.org"])
def test_what_is_surely_a_code_is_left_out(report, code):
    assert noted(report(with_column(map(code.format, range(40)))), "looks like an identifier")


READINGS = [round(0.1 + 0.3 * n, 1) for n in range(40)]


@pytest.mark.parametrize(
    ("values", "code", "written"),
    [(READINGS, -200, "-200.0"), (READINGS, 9999, "9999"), ([1, 2, 3, 4, 5] * 4, 99, "99")],
)
def test_a_code_for_missing_is_refused_until_it_is_named(write, values, code, written):
    path = write(with_column([*values, *[written] * 10]))
    with pytest.raises(ValueError, match=rf"'{written}'.*missing=\[{code}\].*numbers=\['x'\]"):
        read_table(path, "y")
    for missing in (code, [code, "***"], str(code)):
        np.testing.assert_array_equal(
            read_table(path, missing=missing)[0].x, values + [np.nan] * 10
        )
    assert read_table(path, numbers="x")[0].x.tolist() == values + [code] * 10


@pytest.mark.parametrize(
    "values",
    [
        [0] * 30 + [500 + n for n in range(30)],
        [round(1.3**n, 2) for n in range(40)] + [500_000],
        [0, 1, 10, 100, 1000] * 8,
        [-1, 0, 1] * 8,
    ],
)
def test_zeros_and_a_long_tail_are_data(report, values):
    assert report(with_column(values)).X.x.tolist() == values


def test_a_file_without_a_header_does_not_lose_its_first_row(write):
    with pytest.raises(ValueError, match="Line 1 holds only numbers"):
        read_table(write("0.5,1\n1.5,2\n"))


def test_a_no_break_space_makes_no_second_label(report):
    assert report(with_column(["New York", "New\xa0York"])).X.x.tolist() == ["New York"] * 2


def test_any_text_can_be_declared_missing(write):
    path = write("a,b,c,y\n1,u,***,1\n***,***,v,2\n3,v,w,3\n4,v,w,***\n")
    with pytest.raises(ValueError, match=r"Line 3 has '\*\*\*'.*missing="):
        read_table(path, "y")
    with pytest.warns(UserWarning, match="line 5, without a target"):
        X, _ = read_table(path, "y", missing=["***"], text="c")
    assert X.isna().sum().tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    "cells",
    [
        ["09:00-17:00", "10:00-16:00"] * 3,
        ["07:00-11:00", "08:00-12:00"] * 3,
        ["0", "1", "2"] * 40 + ["3+"],
        ["1", "2"] * 40 + ["<1", "3 or more"],
    ],
)
def test_shifts_and_a_scale_with_an_open_end_are_labels(report, cells):
    assert report(with_column(cells)).X.x.tolist() == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200", "$950"], [1200, 950]),
        (["1.200 €", "950 €"], [1200, 950]),
        ([" $1,200.50 ", " $-   ", "$ -", "$(5.00)", "$3.00", "$4.00"], [1200.5, 0, 0, -5, 3, 4]),
        (["$3.459", "$3.5"], [3.459, 3.5]),
        (["$3.459", "$12"], [3.459, 12]),
        (["€1.459", "€12"], [1.459, 12]),
        (["$1,234", "$950"], [1234, 950]),
    ],
)
def test_money(report, cells, expected):
    assert report(with_column(cells)).X.x.tolist() == expected


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("price", ["€1,459", "€1.459", "$3,459", "$3.459"])
def test_a_price_with_three_decimals_is_never_taken_for_thousands(report, price, separator):
    with pytest.raises(ValueError, match="whether that mark sets off decimals"):
        report(with_column([price, price[0] + "12"], separator=separator))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("target", ["c", "a", None])
def test_what_numpy_saves(tmp_path, delimiter, target):
    values = np.random.default_rng(0).normal(size=(5, 3))
    np.savetxt(tmp_path / "t.txt", values, delimiter=delimiter, header=delimiter.join("abc"))
    X, y = read_table(tmp_path / "t.txt", target)
    np.testing.assert_array_equal(pd.concat([X, y], axis=1)[[*"abc"]], values)


@pytest.mark.parametrize(
    "footer",
    ["Source: the census", "\nSource: ONS, 2023\n* provisional figures\n", '"Note: a, b",,,\n,,,'],
)
def test_a_footer_is_passed_over_like_a_title(report, footer):
    table = report(CLEAN + footer)
    assert_frame_equal(table.X.reset_index(drop=True), FEATURES)
    assert noted(table, "below the table")


@pytest.mark.parametrize("last", ["Bonn", "Re: hello,1,2", "Source: the census\n4,1,Bonn,a"])
def test_a_row_that_was_cut_short_is_no_footer(report, last):
    with pytest.raises(ValueError, match="Line 5 does not have"):
        report(CLEAN + last)


def test_reading_does_not_import_tensorflow():
    code = "import sys, skm_extras.tables; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@given(st.text('ab ,"\n', max_size=14), st.integers(1, 3))
@settings(max_examples=500)
def test_the_quick_way_to_split_agrees_with_the_careful_one(body, width):
    body = body.rstrip("\n")
    if columns := text.split_quickly(body.encode(), ",", width):
        rows, faults = text.split(body.split("\n"), ",")
        quick = enumerate(zip(*(each.to_pylist() for each in columns), strict=True), 1)
        assert not faults
        assert {n: [*map(str.strip, x)] for n, x in quick} == {
            n: [*map(str.strip, x)] for n, x in rows.items()
        }


SIGNS = ["-{}", "−{}", "({})", "{}-"]
UNITS = ["{}", "${}", "{} €", "{}%", "{} kg"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d %H:%M"]
SHORT_DATES = ["%d/%m/%y", "%m/%d/%y", "%y-%m-%d", "%d-%b-%y"]


def test_a_table_in_any_convention_is_read_back_or_refused(write):
    n_refused = 0
    for seed in range(120):
        rng = random.Random(seed)
        n, digits, decimal = rng.choice([2, 4, 30]), rng.choice([0, 2, 3]), rng.choice(".,")
        separator, sign, unit = rng.choice(",;\t|"), rng.choice(SIGNS), rng.choice(UNITS)
        # Between commas, a lone 1.234 is taken at face value.
        groupings = ["", "\xa0", "'", *(",." if separator != "," else ",").replace(decimal, "")]
        marks = {ord("."): decimal, ord(","): rng.choice(groupings)}
        size, dated = rng.choice([9, 900, 9e6]), rng.choice(DATES + SHORT_DATES)
        amounts = [round(rng.uniform(-size, size), digits) for _ in range(n)]
        start = rng.randrange(-15_000, 20_000)
        days = [start + rng.randrange(rng.choice([9, 9_000])) for _ in range(n)]
        labels = ["<" + "".join(rng.choices('aé ,;|\t\n"', k=3)) + ">" for _ in range(2)]
        written = [unit.format(f"{abs(x):,.{digits}f}".translate(marks)) for x in amounts]
        content = pd.DataFrame(
            {
                "amount": [
                    sign.format(w) if x < 0 else w for w, x in zip(written, amounts, strict=True)
                ],
                "day": pd.to_datetime(days, unit="D").strftime(dated),
                "y": labels * (n // 2),
            }
        ).to_csv(index=False, sep=separator, lineterminator=rng.choice(["\n", "\r\n"]))
        path = write(content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
        try:
            table, refusal = Table(path, "y", grid.Options()), ""
        except ValueError as error:
            refusal = str(error)
        if refusal:
            assert "the file does not show" in refusal, content
            n_refused += 1
            continue
        assert (table.X.amount.tolist(), table.y.tolist()) == (amounts, labels * (n // 2)), content
        centuries = [-36_525, 0, 36_525] if dated in SHORT_DATES else [0]
        assert set(table.X.day - days) in [{shift} for shift in centuries], content
    assert 10 < n_refused < 60


@pytest.mark.parametrize("code", [1057448, -99999999, 123456789012345, 1e22])
def test_the_advice_for_a_far_value_works_when_pasted_again_and_again(write, code):
    incomes = np.arange(40) + 100
    frame = pd.DataFrame({"a": [*incomes, code, code], "b": [999999, 999999, *incomes]})
    path, options = write(frame.assign(y=np.arange(42) / 4).to_csv(index=False)), {}
    for _ in frame:
        with pytest.raises(ValueError, match="far from all") as refusal:
            read_table(path, "y", **options)
        options = parameters.parse(re.findall(r"missing=\[.*?\]", str(refusal.value)))
    assert read_table(path, "y", **options)[0].isna().sum().tolist() == [2, 2]


def test_advice_keeps_the_columns_that_were_already_named(write):
    with pytest.raises(ValueError, match=re.escape("text=['k', 'x']")):
        read_table(write(with_column(["Jan-23", "Feb-23", "Mar-23"])), "y", text="k")
