"""Print every row of a database as JSON. It needs only DuckDB, so that another Python can run it."""

import json
import sys

import duckdb

if __name__ == "__main__":
    with duckdb.connect(sys.argv[1], read_only=True) as connection:
        names = [name for (name,) in connection.sql("SHOW TABLES").fetchall()]
        tables = {name: sorted(map(repr, connection.sql(f"FROM {name}").fetchall())) for name in names}
    print(json.dumps({"version": [int(part) for part in duckdb.__version__.split(".")[:2]], "tables": tables}))
