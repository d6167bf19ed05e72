"""Tables as people really save them. The model's code can import this, and need not get each quirk right itself."""

import csv
import datetime
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pandas as pd


def read_table(path, sheet=0, encoding="utf-8-sig"):
    """A CSV file or one sheet, without titles, totals, repeated headers or empty rows and columns.

    Text stays text; the index is the row number."""
    if Path(path).suffix.lower() in (".xlsx", ".xlsm"):
        with pd.ExcelFile(path) as book:
            rows = book.parse(sheet, header=None, dtype=object, na_filter=False).values.tolist()
            if len(book.sheet_names) > 1:
                print(f"Read sheet {sheet!r} of {book.sheet_names}.")
    else:
        rows = _csv_rows(Path(path).read_bytes().decode(encoding))
    table = pd.DataFrame([[_tidy(cell) for cell in row] for row in rows], range(1, len(rows) + 1), dtype=object)
    table = table.dropna(how="all").dropna(how="all", axis=1)
    if table.empty:
        raise ValueError(f"{path} holds no table.")
    widths = table.notna().iloc[:, ::-1].idxmax(axis=1)
    header = widths[widths >= widths.mode().max()].index[0]
    if header != table.index[0]:
        print(f"Took row {header} as the header, and left out the rows above it.")
    names, data = table.loc[header].fillna("").tolist(), table.loc[header + 1 :]
    extra = [row for row, cells in zip(data.index, data.values.tolist()) if _is_total(cells) or _is_header(cells, names)]
    extra += [row for row in data.index[-1:] if row not in extra and _is_unlabelled_total(data.drop(extra))]
    if extra:
        print(f"Left out rows {extra}: they hold totals, or repeat the header.")
    return data.drop(extra).set_axis(names, axis=1)


_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|итого|всего)( (for|of) .+)?|.+ (sub)?total|.{0,12}[合总總小共] ?[计計]", re.I
)


def _is_number(cell):
    return not pd.isna(cell) and bool(re.fullmatch(r"[-+¥$€£]?[\d., ]*\d[ %元€]*", str(cell)))


def _is_total(cells):
    """Its only text is a label such as Total, and it has a number. A firm called Total has other text beside it."""
    texts = [str(cell) for cell in cells if not pd.isna(cell) and not _is_number(cell) and cell != "-"]
    return len(texts) == 1 and bool(_TOTAL.fullmatch(texts[0].rstrip(":： "))) and any(map(_is_number, cells))


def _is_header(cells, names):
    return ["" if pd.isna(cell) else cell for cell in cells] == names


def _is_unlabelled_total(data):
    """The last row lacks the text that other rows have, and each of its cells is the sum of the column above."""
    last = data.iloc[-1].dropna()
    if len(data) < 3 or len(last) == data.shape[1]:
        return False
    sums = data[last.index].apply(pd.to_numeric, errors="coerce")
    return bool(((sums.iloc[:-1].sum() - sums.iloc[-1]).abs() < 0.005).all())


def _tidy(cell):
    return cell.strip() or None if isinstance(cell, str) else cell


def _csv_rows(text):
    def split(separator):
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))

    def regularity(rows):
        counts = Counter(len(row) for row in rows if row)
        alone = counts.pop(1, 0)  # titles, or a table of one column
        best = max(counts.values(), default=0)
        return best if best > 1 or not alone else 0

    if "\0" in text:
        raise ValueError('This is not UTF-8 text. If it is UTF-16, pass encoding="utf-16".')
    # A comma comes last, so it loses a tie: beside another separator, it is a decimal comma.
    best = max(map(split, "\t;|,"), key=regularity)
    return best if regularity(best) else split(",")


def _convert(column, parse, advice):
    def one(row, cell):
        try:
            return parse(unicodedata.normalize("NFKC", cell) if isinstance(cell, str) else cell)
        except ValueError:
            raise ValueError(f"Row {row}, {column.name}: cannot be sure what {cell!r} means. {advice}") from None

    return pd.Series([one(*item) for item in column.items()], column.index, name=column.name)


def dates(column, format=None):
    """Real dates, and text that has one reading. Never guesses whether 01/02 is in January."""

    def parse(cell):
        if pd.isna(cell) or isinstance(cell, datetime.date):
            return pd.Timestamp(cell)
        if format:
            return pd.to_datetime(cell, format=format)
        if not re.match(r"\d{4}[-/.年]\d\d?[-/.月]\d|(\d\d?.[A-Za-z]{3,}|[A-Za-z]{3,} \d\d?),?.\d{4}", str(cell)):
            raise ValueError
        return pd.Timestamp(re.sub("[年月]", "-", cell).replace("日", "")).tz_localize(None)

    return _convert(column, parse, 'Write the year first, or pass a format such as "%d/%m/%Y".')


_WRITTEN_WITH = {
    ".": r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?([eE][-+]?\d+)?",
    ",": r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?",
}


def numbers(column, decimal=None):
    """Numbers, and text that has one reading. Never guesses whether 1,234 is above a thousand."""

    def parse(cell):
        if not isinstance(cell, str):
            return float("nan") if cell is None else float(cell)
        text = re.sub(r"[\s¥$€£元]", "", cell)
        marks = [mark for mark in decimal or ".," if re.fullmatch(_WRITTEN_WITH[mark], text)]
        (value,) = {float(text.replace("," if mark == "." else ".", "").replace(",", ".")) for mark in marks}
        return value

    return _convert(column, parse, 'Write a plain number, or pass decimal="." or ",".')


def write_workbook(path, sheets, images={}):
    """`sheets` maps names to frames, and `images` to picture files. Text that starts with = stays text."""
    from openpyxl.drawing.image import Image

    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
            sheet = writer.sheets[name]
            for column in sheet.columns:
                sheet.column_dimensions[column[0].column_letter].width = 14
                for cell in column:
                    if cell.data_type == "f":
                        cell.data_type = "s"
                    elif isinstance(cell.value, datetime.datetime) and cell.value.time() == datetime.time():
                        cell.number_format = "yyyy-mm-dd"
            if name in images:
                sheet.add_image(Image(images[name]), sheet.cell(1, sheet.max_column + 2).coordinate)
