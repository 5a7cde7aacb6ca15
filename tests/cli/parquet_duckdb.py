"""usage: parquet_duckdb.py SEED ROWS. DuckDB writes a random table and we read it; then the other way round."""
import json
import sys

from parquet_tables import MAKERS, NAMES, check_reading, is_nested, run, spell, table


def sql(text):
    return run("duckdb", "-init", "/dev/null", "-batch", "-bail", "-noheader", "-list",
               input=f"SET TimeZone = 'UTC'; {text};".encode()).decode()


seed, count = map(int, sys.argv[1:])
columns = table(seed, count)
with open("rows.jsonl", "w") as rows:
    for row in zip(*columns.values()):
        print(json.dumps({name: None if value is None else spell(value) for name, value in zip(NAMES, row)}), file=rows)

casts = ", ".join(f"{name}{'::JSON' * is_nested(t)}::{t} AS {name}" for name, t in zip(NAMES, MAKERS))
texts = ", ".join(f"{name}: 'VARCHAR'" for name in NAMES)
ways = ["COMPRESSION snappy", "COMPRESSION zstd, PARQUET_VERSION v2", "COMPRESSION gzip, ROW_GROUP_SIZE 2048",
        "COMPRESSION lz4, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0", "COMPRESSION uncompressed", "COMPRESSION brotli"]
sql(f"CREATE TABLE t AS SELECT {casts} FROM read_json('rows.jsonl', columns = {{{texts}}});"
    + ";".join(f"COPY t TO 'theirs{i}.parquet' ({way})" for i, way in enumerate(ways)))
for i in range(len(ways)):
    check_reading(f"theirs{i}.parquet", columns)

# A list is written as its text.
flat = ", ".join(name for name, t in zip(NAMES, MAKERS) if not is_nested(t))
checks = []
for codec in ["zstd", "snappy", "gzip", "lz4", "none"]:
    run("dcat", "-o", f"{codec}.parquet:compression={codec}", "theirs0.parquet")
    checks.append(f"SELECT count(*) FROM (SELECT {flat} FROM '{codec}.parquet' INTERSECT ALL"
                  f" SELECT {flat} FROM 'theirs0.parquet')")
assert sql(";".join(checks)).split() == [str(count)] * len(checks)
check_reading("zstd.parquet", columns)
theirs, ours = (sql(f"SELECT column_type FROM (DESCRIBE SELECT {flat} FROM '{name}.parquet')")
                for name in ["theirs0", "zstd"])
assert theirs == ours, (theirs, ours)
