"""Readouts as CSV files."""

import re

import pyarrow as pa

from readouts.formats import render

_CELL = re.compile(r'("[^"]*(?:""[^"]*)*"|[^\n]*)\n')


def _cells(column: pa.ChunkedArray) -> list[str]:
    cells = _CELL.findall(render(pa.table({"column": column}), "csv"))[1:]
    return ["" if cell == '""' else cell for cell in cells]


def _column(column: pa.ChunkedArray) -> list[str]:
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return _cells(column)
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return list(map(_cells(coded.dictionary).__getitem__, coded.indices.to_numpy().tolist()))


def csv_of(table: pa.Table) -> str:
    """What `render` gives, but each distinct value of a column is formatted once: readouts repeat theirs a lot."""
    if table.num_columns < 2 or not table.num_rows:
        return render(table, "csv")
    rows = zip(*map(_column, table.columns), strict=True)
    return render(table.slice(0, 0), "csv") + "".join(",".join(row) + "\n" for row in rows)
