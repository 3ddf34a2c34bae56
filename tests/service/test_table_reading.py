"""However a table was saved, it reads as the same table, or the message says where and why not."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pcr_service.errors import TableError, TableTooLargeError
from pcr_service.tables.options import Limits, ReadOptions
from pcr_service.tables.reading import read_table

NAMES = ["batch", "°Brix", "mass"]
LABELS = ["Zoë", "b", "c"]
NUMBERS = [[1.5, -0.25, np.nan], [1200, 7, 1234.5]]
CLEAN = "batch,°Brix,mass\nZoë,1.5,1200\nb,-0.25,7\nc,,1234.5\n"
ROWS = [NAMES, ["Zoë", 1.5, 1200], ["b", -0.25, 7], ["c", None, 1234.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ARROW_TABLE = pa.table(list(map(list, zip(*ROWS[1:], strict=True))), NAMES)
ROOMY = Limits(cells=10**7, unpacked_bytes=10**8)


def read(data, limits=ROOMY, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_table(data, ReadOptions(**options), limits)[0]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def arrow(table, open_=pa.ipc.new_file):
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with open_(file := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return file.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "World Bank gap": CLEAN.replace(",,", ",..,"),
    "Eurostat gap": CLEAN.replace(",,", ",:,"),
    "padded": CLEAN.replace(",", " , "),
    "quoted after a space": CLEAN.replace(",°Brix", ', "°Brix"').replace(",7", ', "7"'),
    "empty rows": CLEAN.replace("\nb", "\n\n  \n,,\nb") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Harvest, by weight\n\n" + EUROPEAN,
    "padded title": "Harvest,,\n,,\n" + CLEAN,
    "export details": "Operator,Ann\nRuns,3\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "NA": CLEAN.replace(",,", ",NA,"),
    "#N/A": CLEAN.replace(",,", ",#N/A,"),
    "typographic minus": CLEAN.replace("-", "−"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "xlsx": workbook(data=ROWS),
    "xlsx with notes": workbook(notes=[["Read me"], ["Version", 2]], data=ROWS),
    "xlsx with a title and a margin": workbook(a=[["Harvest"], [], *([None, *r] for r in ROWS)]),
    "xlsx with a number as text": workbook(a=[*ROWS[:2], ["b", "-0,25", 7], ROWS[3]]),
    "parquet": parquet(ARROW_TABLE),
    "arrow file": arrow(ARROW_TABLE),
    "arrow stream": arrow(ARROW_TABLE, pa.ipc.new_stream),
}


def assert_is_the_table(table, names=NAMES):
    assert table.names == names
    assert table.labels == [0]
    assert table.spell(0).to_pylist() == LABELS
    np.testing.assert_array_equal(table.numbers[1:], NUMBERS)
    assert table.types[1:] == ["number", "number"]


@pytest.mark.parametrize("data", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_form_gives_the_same_table(data):
    assert_is_the_table(read(data))


@pytest.mark.parametrize("header", [",°Brix,mass", '"°Brix","mass"'], ids=["pandas", "R"])
def test_row_labels_need_no_heading(header):
    assert_is_the_table(read(CLEAN.replace("batch,°Brix,mass", header)), ["", *NAMES[1:]])


def test_separators_may_trail_below_a_header_that_names_the_labels():
    data = CLEAN.replace("\n", ",\n").replace("batch,°Brix,mass,", "Sample,°Brix,mass")
    assert_is_the_table(read(data), ["Sample", *NAMES[1:]])


@pytest.mark.parametrize("values", [[0.5], [0.5, 1.5], [0.5] * 6, [0.5, 1.5, 2.5, 4.5, 3.5, 5.5]])
def test_separators_may_trail_below_the_header_of_measurements(values):
    table = read("a,b\n" + "".join(f"{value},7,\n" for value in values))
    assert table.numbers.tolist() == [values, [7] * len(values)]


@pytest.mark.parametrize("name", ["{}.5", '"{}.5"', "-{}.5", "p{}", "{}"])
def test_a_short_header_over_an_empty_last_field_is_read_as_the_caller_says(name):
    data = '"a","b"\n' + "".join(f"{name.format(row)},7,\n" for row in range(1, 6))
    with pytest.raises(TableError, match="row_names=true"):
        read(data)
    from_r, trailing = read(data, row_names=True), read(data, row_names=False)

    assert (from_r.names, from_r.labels) == (["", "a", "b"], [0])
    np.testing.assert_array_equal(from_r.numbers[1:], [[7] * 5, [np.nan] * 5])
    assert (trailing.names, trailing.numbers[1].tolist()) == (["a", "b"], [7] * 5)


def test_row_names_say_nothing_of_a_whole_header():
    assert_is_the_table(read(CLEAN, row_names=True))


def test_dropping_the_last_column_does_not_hide_row_names():
    table = read('"a","b"\n"p",5,7\n"q",3,8\n', drop_columns="3")
    assert (table.names, table.numbers[1].tolist()) == (["", "a"], [5, 3])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CLEAN.replace("mass\n", "mass\n,%,g\n") + "Total,1,1\n", {"drop_rows": "2,6-9"}),
        (CLEAN.replace("\n", ",x,x\n"), {"drop_columns": "4-5"}),
        (CLEAN.replace(",,", ",n.d.,"), {"missing": "n.d."}),
        (CLEAN.replace(",,", ",-999.0,"), {"missing": "-999"}),
        (workbook(other=[["a", "b"], [1, 2]], data=ROWS), {"sheet": "data"}),
    ],
)
def test_options(data, options):
    assert_is_the_table(read(data, **options))


def test_features_in_rows():
    table = read("gene,Zoë,b,c\n°Brix,1.5,-0.25,\n\nmass,1200,7,1234.5\n", features_in="rows")
    assert_is_the_table(table, ["", *NAMES[1:]])
    assert table.cell(1, 2) == 'row 4 ("mass"), column 3'


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_text_that_looks_unnatural_keeps_its_encoding(encoding):
    assert read("a;b\nÉtÉ;1\n".encode(encoding)).spell(0).to_pylist() == ["ÉtÉ"]


@pytest.mark.parametrize(("mark", "value"), [("comma", 1.234), ("point", 1234)])
def test_the_decimal_option_settles_a_doubt(mark, value):
    assert read("a;b\n1,234;5\n", decimal=mark).numbers[0, 0] == value


@pytest.mark.parametrize(
    ("cells", "kind", "is_label"),
    [
        ("1 2 3 4", "number", True),
        ("0 1 2 3", "number", True),
        ("1 2 4 3", "number", False),
        ("a b c d", "text", True),
        ("EU NA EU NA", "text", False),
        ("2024-01-01 2024-01-01 1/2/24 2024Q1", "date", True),
        ("1.5 oops 3 7", "mixed", False),
        ("1kg 2kg 3kg 4kg", "mixed", False),
        ("nd nd nd 0.5 0.7", "mixed", False),
        ("1.5D-03 2.5D-03 1.2±0.3", "mixed", False),
        ("001.spc 002.spc", "text", True),
        ("Jan-20 Jan-20 Feb-20", "date", True),
        ("NA NA NA NA", "empty", False),
    ],
)
def test_what_a_first_column_is_taken_for(cells, kind, is_label):
    table = read("a,b\n" + "".join(f"{cell},5\n" for cell in cells.split()))
    assert (table.types[0], table.labels == [0]) == (kind, is_label)


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        ("date,x\n202001,5\n202002,3\n", [0]),
        ("x,year\n5,1990\n3,1991\n", []),
        ("period,x\n1.5,5\n2.5,3\n", []),
        ("x,patient_id,PlotID,acid\n5,71,8,4\n3,12,6,9\n", [1, 2]),
        ("x,site_id\n5,a\n3,a\n4,b\n", []),
        ("x,Index,Id\n5,101.5,0.2\n3,99,0.4\n", []),
        (",X,x\n1,1,5\n2,2,3\n", [0, 1]),
    ],
)
def test_headings_tell_labels_from_features(data, labels):
    assert read(data).labels == labels


def test_row_names_written_as_floats_are_still_row_names():
    assert read("a,b\n1.0,5,7\n2.0,3,8\n").names == ["", "a", "b"]


def test_a_bar_in_every_label_is_no_separator():
    assert read("gene|id,x\nA|1,5\nB|2,3\n").spell(0).to_pylist() == ["A|1", "B|2"]


def test_spaces_between_thousands_do_not_cut_a_lone_column():
    assert read("mass\n1 200\n2 300\n").numbers.tolist() == [[1200, 2300]]


def test_a_label_may_have_a_line_break():
    assert read('a,x\n"one\ntwo",5\nthree,3\n').spell(0).to_pylist() == ["one two", "three"]


def test_every_level_of_a_pandas_index_is_a_label():
    panel = pd.DataFrame({"firm": [7, 7], "t": [5, 9], "x": [1.5, 2.5]}).set_index(["firm", "t"])
    assert read(panel.to_parquet()).labels == [0, 1]


def test_labels_are_found_anywhere_and_keep_their_spelling():
    table = read("x,Sample ID,\n5,007,a\n3,010,b\n")
    assert [table.spell(column).to_pylist() for column in table.labels] == [
        ["007", "010"],
        ["a", "b"],
    ]


@pytest.mark.parametrize(
    ("cells", "is_kept"),
    [
        (["5", "007", "5"], True),
        (["5", " 00 ", "5"], True),
        (["1.10"], True),
        ([f"1.{lot}" for lot in range(1, 60)], True),
        (["5", str(2**53 + 1)], True),
        (["5", "70", "0", "0.5", "3.0"], False),
        ([f"{value / 100:.2f}" for value in range(500, 560)], False),
    ],
)
def test_numbers_that_may_be_codes_keep_their_spelling(cells, is_kept):
    table = read("x,lot\n" + "".join(f"5,{cell}\n" for cell in cells))
    assert (table.types[1], 1 in table.text) == ("number", is_kept)
    assert not is_kept or table.spell(1).to_pylist() == [cell.strip() for cell in cells]


@pytest.mark.parametrize("decimal", ["point", "comma"])
def test_cells_of_every_kind_across_blocks(monkeypatch, decimal):
    monkeypatch.setattr("pcr_core.linalg.arrays._CACHED_VALUES", 70)
    values = {"-1.5": -1.5, "+2": 2, ".5": 0.5, "5.": 5, "1E-3": 0.001, " 7 ": 7, "−3": -3}
    values |= {"1,234.5": 1234.5, "Inf": np.inf, "-inf": -np.inf, "": np.nan, "N/A": np.nan}
    words = ["s1", "1-2", "2024-01-31", "é", "5 kg", "e5", "info"]
    rng = np.random.default_rng(0)
    pools = [["-1.5", ""], list(values), [*values, *words], words]
    columns = [rng.choice(pool, 200).tolist() for pool in pools]
    data = "\n".join(map("\t".join, ["abcd", *zip(*columns, strict=True)]))
    if decimal == "comma":
        data = data.translate(str.maketrans(".,", ",."))

    table = read(data, keep_odd_rows=True)

    expected = [[values.get(cell, np.nan) for cell in column] for column in columns]
    np.testing.assert_array_equal(table.numbers, expected)
    first_word = next(row for row, cell in enumerate(columns[2]) if cell in words)
    assert table.first_words == {2: first_word, 3: 0}


def test_a_pandas_index_in_parquet_is_a_label():
    frame = pd.DataFrame({"x": [1.5, 2.5]}, index=pd.Index([2**60 + 1, 40], name="serial"))
    table = read(frame.to_parquet())
    assert (table.labels, table.spell(0).to_pylist()) == ([0], [str(2**60 + 1), "40"])


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


REFUSED = [
    ("", "unreadable_file", "empty"),
    ("a,b\n", "empty_table", "--data-binary"),
    ("a,b", "empty_table", "--data-binary"),
    (b"\x1f\x8b\x08", "unreadable_file", "gzip"),
    (b"\x89PNG\x81\x8d\x00", "unreadable_file", "UTF-8"),
    ("--x\r\nContent-Disposition: form-data\r\n", "unreadable_file", "form"),
    (CLEAN.encode("utf-16-le"), "unreadable_file", "byte-order mark"),
    ("a   b\n1   2\n", "unreadable_file", "lined up"),
    ('x,a\n1,p\n2,"q\n3,r\n', "unreadable_file", "opens row 3, column 2"),
    ('a,x\n"p,1\n"q,2\nr,3', "unreadable_file", "opens row 2, column 1"),
    ("a,b\n1,5,\n2,7,\n3,4,\n", "ragged_rows", "a field shorter"),
    ('"a","b"\n"p",5.5,\n"q",7.5,\n', "ragged_rows", 'begins with "p"'),
    ("a\tb\n12\t5.5\t\n40\t7.5\t\n", "ragged_rows", 'begins with "12"'),
    ("year,b\nr1,2001,\nr2,2001,\n", "ragged_rows", 'If "year" heads'),
    ("a,b\n0.5,5,1\n0.2,7,0\n", "ragged_rows", 'begins with "0.5"'),
    ("a,b\n0.5,5,1\n0.5,7,0\n", "unnamed_column", "row 2, column 3"),
    ("a\tb\n" + "293\t5\n3.449\t1\n" * 3, "ambiguous_decimal", '"3.449"'),
    (CLEAN.replace("mass\n", "mass\nTotal,9,9\n"), "not_a_sample", 'has "Total"'),
    (CLEAN + "Mean,9,9\nSD,1,1\n", "not_a_sample", 'has "SD"'),
    (zipped(a="1"), "unreadable_file", "XLSX"),
    (workbook(data=ROWS)[:-40], "unreadable_file", "XLSX"),
    (parquet(ARROW_TABLE)[:-9], "unreadable_file", "Parquet"),
    (arrow(ARROW_TABLE)[:-9], "unreadable_file", "Arrow"),
    (parquet(pa.table({"v": [[1.0]]})), "unreadable_file", '"v"'),
    (workbook(), "empty_table", "Sheet"),
    (workbook(one=ROWS, two=ROWS), "ambiguous_sheet", '"one", "two"'),
    ("a,b,a\n1,2,3\n", "repeated_name", "column 1 and column 3"),
    (workbook(a=[["a", "a"], [1, 2]]), "repeated_name", "column A and column B"),
    ("a,b,c\n\n1,2,3\n4,5\n", "ragged_rows", "Row 4 ends after field 2"),
    ("a,b,c\n1,2,3\n4,5,6,7\n8,9,1\n", "unnamed_column", "row 3, column 4"),
    ("a,b\n\n" + "1,2\n" * 70_000 + "1,2,3\n", "ragged_rows", "Row 70003 has 3 fields"),
    ("a;b\n1,234;5\n", "ambiguous_decimal", "Row 2, column 1"),
    ("a;b\n" + "293;0.5\n3.449;1.5\n" * 3, "ambiguous_decimal", "Row 3, column 1"),
    ("a,b\nkg,m\n1,2\n3,4\n", "not_a_sample", "?drop_rows=2"),
    ("a,b\n-,-\n1,2\n3,4\n", "not_a_sample", "?drop_rows=2"),
    ("a,b\n1,2\n3,4\na,b\n5,6\n", "not_a_sample", "?drop_rows=4"),
    ("day,x\nCode:,5\n1/1/59,2\n2/1/59,4\n", "not_a_sample", "?drop_rows=2"),
    (CLEAN + "Total,9,9\n", "not_a_sample", "?drop_rows=5"),
    ("a,b\n" + "2,3\n" * 4 + "8,12\n", "not_a_sample", "totals"),
]


@pytest.mark.parametrize(("data", "code", "words"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusals_name_cause_and_place(data, code, words):
    with pytest.raises(TableError) as refusal:
        read(data)
    assert refusal.value.code == code
    assert words in str(refusal.value)


@pytest.mark.parametrize("start", ["19", "NA", "", "20"])
def test_a_first_sample_is_not_taken_for_the_header(start):
    rows = [f"{19 + n},{5 + n % 3}.5,0.{n + 1},{20 - n}\n" for n in range(8)]
    rows[0] = rows[0].replace("19", start)
    with pytest.raises(TableError, match="row 1, holds numbers like those of the samples") as error:
        read("".join(rows))
    assert error.value.code == "no_header"


@pytest.mark.parametrize("header", ["0,1,2", "900.5,400,1100", "2.5,1.5,y", "3,2,1"])
def test_numbers_may_be_names(header):
    assert read(f"{header}\n2.5,0.5,3\n0.5,2.5,1\n1,1,2\n").names == header.split(",")


def test_a_word_above_a_faulty_column_still_makes_a_header():
    assert read("2.5,1.5,y\n2.5,0.5,3\n0.5,2.5,oops\n1,1,2\n2,2,4\n").n_rows == 4


def test_a_level_may_be_called_average():
    assert read("x,grade\n5,Good\n3,Good\n4,Average\n").n_rows == 3


def test_an_odd_row_can_be_kept():
    assert read(CLEAN + "Total,9,9\n", keep_odd_rows=True).spell(0).to_pylist() == [
        *LABELS,
        "Total",
    ]


@pytest.mark.parametrize("form", ["clean", "xlsx", "parquet", "arrow file"])
def test_the_limit_on_cells(form):
    with pytest.raises(TableTooLargeError, match="PCR_MAX_TABLE_CELLS"):
        read(SAME_TABLE[form], Limits(cells=8, unpacked_bytes=10**8))


@pytest.mark.parametrize("pack", [parquet, arrow, lambda t: workbook(a=[t["a"].to_pylist()[:9]])])
def test_the_limit_on_unpacked_size(pack):
    with pytest.raises(TableTooLargeError, match="PCR_MAX_UNPACKED_BYTES"):
        read(pack(pa.table({"a": ["x" * 1000] * 1000})), Limits(cells=10**6, unpacked_bytes=9000))


def test_one_far_off_cell_is_refused_before_its_sheet_is_allocated():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    with pytest.raises(TableTooLargeError, match="1,048,576 rows of 16,384 columns"):
        read(file.getvalue())
