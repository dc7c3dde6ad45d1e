"""A workbook's cells keep their types, and what calamine would hide comes to light."""

import re
from datetime import datetime, timedelta
from zipfile import ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.chart import BarChart

from skm_extras.tables import workbooks
from skm_extras.tables.grid import Options
from skm_extras.tables.table import Table


@pytest.fixture
def read(tmp_path):
    def read(book, **options):
        book.save(tmp_path / "book.xlsx")
        return Table(tmp_path / "book.xlsx", "y", Options(**options))

    return read


def with_column(cells):
    book = Workbook()
    for row in [["x", "y"], *([cell, "ab"[i % 2]] for i, cell in enumerate(cells))]:
        book.active.append(row)
    return book


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1.234, 2.125], [1.234, 2.125]),
        ([9.03e23, 5], [9.03e23, 5]),
        ([70.5, "68,7"], [70.5, 68.7]),
        (["01", "02"], ["01", "02"]),
        ([datetime(1970, 1, 2, 12), datetime(1970, 2, 1)], [1.5, 31]),
        ([timedelta(hours=3), timedelta(hours=27), -timedelta(hours=6)], [0.125, 1.125, -0.25]),
    ],
)
def test_a_typed_cell_keeps_its_type(read, cells, expected, decimal):
    assert read(with_column(cells), decimal=decimal).X.x.tolist() == expected


def test_an_error_is_a_bad_cell_on_its_row(read):
    book = with_column([1.5, "#N/A", "#DIV/0!", 2.5])
    book.active.move_range("A1:B5", rows=2, cols=27)
    with pytest.raises(ValueError, match="Line 6 has '#DIV/0!' in column 'x'"):
        read(book)
    assert read(book, skip_bad_rows=True).X.x.isna().tolist() == [False, True, False]


def test_a_merged_cell_stands_for_all_its_rows(read):
    book = with_column(["north"] * 20 + ["south"])
    book.active.merge_cells("A2:A21")
    assert read(book).X.x.tolist() == ["north"] * 20 + ["south"]


def test_positions_count_worksheets(read):
    book = with_column([1, 2])
    book.copy_worksheet(book.active)["A2"] = 7
    book.create_chartsheet("Chart", 0).add_chart(BarChart())
    firsts = [read(book, sheet=sheet).X.x[2] for sheet in (None, 0, 1, "Sheet Copy")]
    assert firsts == [1, 1, 7, 7]
    assert "sheet='Sheet Copy'" in read(book).grid.notes[0]
    with pytest.raises(ValueError, match="no sheet 2, only 'Sheet', 'Sheet Copy'"):
        read(book, sheet=2)


def test_a_far_cell_counts_only_on_its_own_sheet_and_with_a_value(read):
    book = with_column([1, 2])
    book.copy_worksheet(book.active)["CA1048576"] = "stray"
    book.active["CA1048576"].number_format = "0.00"
    assert read(book).X.x.tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"cell CA1048576.*limit of 10,000,000 cells"):
        read(book, sheet=1)


def test_the_size_limit_holds_for_the_unpacked_workbook(read, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_MB", 0.001)
    with pytest.raises(ValueError, match="Unpacked, the workbook is over the limit"):
        read(with_column([1, 2]))


def test_another_archive_is_refused(tmp_path):
    with ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "x,y\n1,a\n")
    with pytest.raises(ValueError, match=r"no \.xlsx or \.xls workbook"):
        Table(tmp_path / "t.zip", "y", Options())


def test_a_hidden_sheet_is_read_only_if_it_is_named(read):
    book = with_column([1, 2])
    book.copy_worksheet(book.active)["A2"] = 7
    book.active, book.worksheets[0].sheet_state = 1, "hidden"
    assert [read(book, sheet=sheet).X.x[2] for sheet in (None, 0, "Sheet")] == [7, 1, 1]


@pytest.mark.parametrize(
    ("value", "flag", "expected"),
    [("", "1", None), ("0", "1", None), ("0", "0", 0), ("2", "1", 2)],
)
def test_formulas_that_were_never_calculated_are_refused(tmp_path, value, flag, expected):
    with_column(["=1+1", 5]).save(tmp_path / "plain.xlsx")
    with ZipFile(tmp_path / "plain.xlsx") as plain, ZipFile(tmp_path / "t.xlsx", "w") as book:
        for name in plain.namelist():
            text = re.sub("</f><v ?(/>|></v>)", f"</f><v>{value}</v>", plain.read(name).decode())
            book.writestr(name, text.replace('fullCalcOnLoad="1"', f'fullCalcOnLoad="{flag}"'))
    if expected is None:
        with pytest.raises(ValueError, match="never calculated"):
            Table(tmp_path / "t.xlsx", "y", Options())
    else:
        assert Table(tmp_path / "t.xlsx", "y", Options()).X.x.tolist() == [expected, 5]


def test_a_footer_is_passed_over(read):
    book = with_column([1, 2])
    book.active["A5"] = "Source: the census"
    assert read(book).X.x.tolist() == [1, 2]
