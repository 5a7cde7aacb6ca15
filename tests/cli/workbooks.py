"""Workbooks for the tests.

    make FILE [OPTION=XML]... SHEET=ROWS...   builds one from XML, as no library would write it
    reads SEED ROWS                           openpyxl writes a seeded table, and we read it
    writes SEED ROWS                          we write one, and openpyxl reads it
    converts SEED ROWS                        LibreOffice reads ours, and we read what it saves
    damages SEED COUNT                        a damaged workbook gives an error, or its own records
"""
import csv
import datetime
import random
import re
import subprocess
import sys
import zipfile
from decimal import Decimal
from xml.sax.saxutils import escape, quoteattr

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
BITS = ["a", "Zed", "ø", "😀", "漢", " ", ",", '"', "\n", "\t", "<", "&amp;", "'", ";", "=1+1", "#", "_"]


def row_xml(number, line):
    """A line is XML already, or else cells between bars, each a number, a text or XML."""
    if line.startswith("<row"):
        return line
    cells = []
    for letter, cell in zip("ABCDEFGHIJKLMNOP", line.split("|")):
        if cell.startswith("<c"):
            cells.append(f'<c r="{letter}{number}"{cell[2:]}')
        elif re.fullmatch(r"-?[0-9.]+(E.[0-9]+)?(@[0-9]+)?", cell):
            value, _, style = cell.partition("@")
            cells.append(f'<c r="{letter}{number}" s="{style or 0}"><v>{value}</v></c>')
        elif cell:
            text = escape(cell).replace("\\n", "\n")
            cells.append(f'<c r="{letter}{number}" t="inlineStr"><is><t>{text}</t></is></c>')
    return f'<row r="{number}">{"".join(cells)}</row>' if cells else ""


def relations(items):
    listed = "".join(f'<Relationship Id="{key}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
                     for key, kind, target in items)
    return f"<Relationships>{listed}</Relationships>"


def make(path, *settings):
    """The options are strings, formats (between bars, from style 1), properties and prolog."""
    given = dict(setting.split("=", 1) for setting in settings)
    strings, formats, properties, prolog = (given.pop(key, "") for key in ("strings", "formats", "properties", "prolog"))
    codes = formats.split("|") if formats else []
    stated = "".join(f'<numFmt numFmtId="{200 + i}" formatCode={quoteattr(code)}/>' for i, code in enumerate(codes))
    styles = "".join(f'<xf numFmtId="{code[1:] if code[0] == "~" else 200 + i}"/>' for i, code in enumerate(codes))
    sheets = "".join(f'<sheet name={quoteattr(name)} r:id="s{i}"/>' for i, name in enumerate(given))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("_rels/.rels", relations([("a", "officeDocument", "xl/book.xml")]))
        book.writestr("xl/book.xml", f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><workbookPr {properties}/>'
                                     f"<sheets>{sheets}</sheets></workbook>")
        book.writestr("xl/_rels/book.xml.rels", relations(
            [(f"s{i}", "worksheet", f"/xl/page{i}.xml") for i in range(len(given))] +
            [("b", "styles", "../xl/looks.xml"), ("c", "sharedStrings", "words.xml")]))
        book.writestr("xl/looks.xml", f'<styleSheet><numFmts>{stated}</numFmts>'
                                      '<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>'
                                      f'<cellXfs><xf/>{styles}</cellXfs><dxfs><numFmt numFmtId="200" formatCode="d"/></dxfs>'
                                      "</styleSheet>")
        book.writestr("xl/words.xml", f"<sst>{strings}</sst>")
        for i, rows in enumerate(given.values()):
            lines = (sys.stdin.read() if rows == "-" else rows).split("\n")
            xml = "".join(row_xml(number, line) for number, line in enumerate(lines, 1))
            book.writestr(f"xl/page{i}.xml", f'{prolog}<x:worksheet xmlns:x="{MAIN}"><x:dimension ref="A1"/>'
                                             f"<x:sheetData>{xml}</x:sheetData></x:worksheet>")


def table(seed, count):
    """Rows of cells, each as its text, its value and its number format."""
    draw = random.Random(int(seed))

    def text():
        value = "x" + "".join(draw.choices(BITS, k=draw.randint(0, 5)))
        return (value := draw.choice([value, value[::-1]]).lstrip("=#")), value, None

    def number(places):
        units = draw.randint(-10 ** (digits := draw.randint(1, 15)) + 1, 10 ** digits - 1)
        value = Decimal(units).scaleb(-places)
        return f"{value:f}", float(value), "0." + "0" * places if places else "0"

    def moment(has_clock):
        value = datetime.datetime(1904, 1, 2)
        value += datetime.timedelta(draw.randint(0, 70000), has_clock * draw.randint(0, 86399))
        return str(value if has_clock else value.date()), value, "yyyy-mm-dd hh:mm:ss" if has_clock else "yyyy-mm-dd"

    def code():
        value = draw.choice(["0", "+47", "4111111111111", "1e", "0.1234567890123"]) + str(draw.randrange(1001, 9999, 2))
        return value, value, None

    kinds = [text, lambda: number(0), lambda: number(2), lambda: number(draw.randint(1, 12)),
             lambda: moment(False), lambda: moment(True), code]
    names = [(name, name, None) for name in "id note whole money ratio day time code".split()]
    return [names] + [[(str(i), i, "0")] + [kind() if draw.random() < 0.9 else ("", None, None) for kind in kinds]
                      for i in range(int(count))]


def texts_of(rows):
    return [[cell[0] for cell in row] for row in rows]


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours == theirs, (ours, theirs)


def assert_read(name, rows):
    subprocess.run(["dcat", "-o", "read.csv", name], check=True)
    with open("read.csv", newline="", encoding="utf-8") as file:
        assert_same(csv.reader(file), texts_of(rows))


def write_ours(rows):
    with open("table.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(texts_of(rows))
    subprocess.run(["dcat", "-o", "ours.xlsx", "table.csv"], check=True)


def reads(seed, count):
    import openpyxl
    rows = table(seed, count)
    book = openpyxl.Workbook(iso_dates=int(seed) % 3 == 0)
    if int(seed) % 2:
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.active["B1"] = "A title\nof two lines"
    for number, row in enumerate(rows):
        for column, (_, value, number_format) in enumerate(row, 2):
            book.active.cell(3 + number + number // 50, column, value).number_format = number_format or "General"
    book.active.cell(len(rows) + 500, 20).number_format = "0.00"
    book.create_sheet("Unused")["C3"].number_format = "0.00"
    book.save("theirs.xlsx")
    assert_read("theirs.xlsx", rows)


def writes(seed, count):
    import openpyxl
    rows = table(seed, count)
    write_ours(rows)
    sheet = openpyxl.load_workbook("ours.xlsx").active

    def seen(cell):
        assert cell.data_type != "f"
        if isinstance(cell.value, float):
            return float(f"{cell.value:.15g}"), cell.number_format
        return cell.value, cell.number_format if cell.data_type in "nd" and cell.value is not None else None

    assert_same(([seen(cell) for cell in row] for row in sheet.iter_rows()), ([cell[1:] for cell in row] for row in rows))
    assert sheet.freeze_panes == "A2" and all(cell.font.b for cell in sheet[1]) and not sheet["A2"].font.b
    for column, letter in enumerate("ABCDEFGH"):
        longest = max(len(row[column][0]) for row in rows)
        assert longest < sheet.column_dimensions[letter].width < 2 * longest + 4, letter
    assert_read("ours.xlsx", rows)


def converts(seed, count):
    rows = table(seed, count)
    write_ours(rows)
    for kind in "csv:Text - txt - csv (StarCalc):44,34,76", "xlsx":
        subprocess.run(["soffice", "--headless", "--convert-to", kind, "--outdir", "saved", "ours.xlsx"],
                       check=True, stdout=subprocess.DEVNULL, timeout=300)
    with open("saved/ours.csv", newline="", encoding="utf-8") as file:
        assert_same(csv.reader(file), texts_of(rows))
    assert_read("saved/ours.xlsx", rows)


def damages(seed, count):
    rows = table(seed, 300)
    write_ours(rows)
    draw = random.Random(int(seed))
    with open("ours.xlsx", "rb") as file:
        whole = file.read()
    expected = subprocess.run(["dcat", "-o", "-", "ours.xlsx"], check=True, capture_output=True).stdout
    refused = 0
    for _ in range(int(count)):
        at = draw.randrange(len(whole))
        with open("bad.xlsx", "wb") as file:
            file.write(whole[:at] + draw.choice([b"", bytes([whole[at] ^ 1 << draw.randrange(8)]) + whole[at + 1:]]))
        done = subprocess.run(["dcat", "-o", "-", "bad.xlsx"], capture_output=True, timeout=60)
        refused += done.returncode == 1
        assert (done.returncode, done.stderr.count(b"\n")) == (1, 1) or (done.returncode, done.stdout) == (0, expected), done
    assert refused > int(count) // 2


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
