from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
import xlsxwriter

from termsift.core.errors import TermsiftError
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.writing import write_table

DATA = [["Survey of May"], [], ["评论内容", "标签"], ["质量很好", 1.0], [], ["太差了", 0.0], [None, 1.0]]
ROWS = [("质量很好", "1"), ("太差了", "0"), ("", "1")]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at + 1, 1, row)
        return str(path)

    return workbook


@pytest.mark.parametrize("cover", [[], [["Customer survey"], ["Author", "Sales"], ["Date", "May"]]])
def test_the_data_sheet_is_found_behind_a_cover(workbook, pairs, cover):
    path = workbook(Cover=cover, Data=DATA)
    assert pairs(path) == ROWS
    assert str(next(Table(Source((path,))).dataset().batches()).place(1)) == f"row 7 of {path} (sheet Data)"


def test_two_data_sheets_are_asked_about(workbook, pairs):
    path = workbook(May=DATA[:4], June=DATA)
    with pytest.raises(TermsiftError, match=r"'May', 'June'.*`sheet=`"):
        pairs(path)
    assert pairs(path, sheet="june") == pairs(path, sheet="2") == ROWS
    with pytest.raises(TermsiftError, match="no sheet 'July'"):
        pairs(path, sheet="July")


def test_the_old_format(pairs):
    assert pairs(Path(__file__).with_name("survey.xls")) == ROWS


def test_each_cell_keeps_its_own_type(tmp_path, cells):
    mixed = ["00123", 123, "123", 1e-12, True, "true", "2024-01-02 00:00:00", date(2024, 1, 2), None]
    mixed += [datetime(2024, 1, 2, 3, 4, 5), time(3, 4), timedelta(hours=30), "=1+1", "<r>a\x1b&</r>", "NA"]
    with write_table(path := str(tmp_path / "a.xlsx"), ["text", "mixed"]) as writer:
        writer.write({"text": ["x"] * len(mixed), "mixed": mixed})
    assert list(map(repr, cells(path)["mixed"])) == list(map(repr, mixed))


def test_a_far_cell_is_refused_before_memory_is_set_aside(tmp_path, pairs):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(TermsiftError, match="1,048,576 rows and 16,384 columns"):
        pairs(path)


def test_a_sheet_that_is_nearly_all_empty_is_refused(tmp_path, pairs):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("ZZ20000", "stray")
    with pytest.raises(TermsiftError, match="with 2 cells filled"):
        pairs(path)


def test_sheets_that_are_left_out_are_named(workbook, pairs, notes):
    assert pairs(workbook(First=DATA, Rest=[["还行", 1], ["不好", 0]], Empty=[])) == ROWS
    assert any("left out 'Rest' (2 rows)." in note for note in notes)


def test_a_merged_label_covers_its_rows(tmp_path, pairs):
    with xlsxwriter.Workbook(path := tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:C2", "Survey")
        sheet.write_column("C3", ["text", "one", "two", None, "three", "four"])
        sheet.write("B3", "label")
        sheet.merge_range("B4:B7", "good")
    assert pairs(path) == [("one", "good"), ("two", "good"), ("three", "good"), ("four", None)]


@pytest.mark.parametrize("huge", [10**9, -3 * 10**12, 1.5e30])
def test_a_number_too_large_for_the_duration_that_it_is_shown_as(tmp_path, cells, huge):
    with xlsxwriter.Workbook(path := tmp_path / "hours.xlsx") as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_column("A1", ["text", "one", "two", "three"])
        sheet.write_column("B1", ["took", huge, 1.25], hours)
        sheet.write_formula("B4", "=B2", hours, huge)
    assert cells(path)["took"] == [huge, timedelta(hours=30), huge]
