"""usage: parquet_arrow.py SEED ROWS. pyarrow writes a random table in many ways and we read it; then the other way round."""
import os
import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from parquet_tables import MAKERS, NAMES, check_reading, is_nested, run, spell, table

TYPES = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(),
         pa.decimal128(9, 2), pa.decimal128(18, 18), pa.decimal128(24, 4), pa.decimal256(38, 10),
         pa.float64(), pa.float32(), pa.bool_(), pa.string(), pa.binary(), pa.uuid(), pa.date32(), pa.time64("us"),
         pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ms"), pa.list_(pa.int64()),
         pa.list_(pa.struct([("n", pa.int64()), ("tags", pa.list_(pa.string()))])), pa.map_(pa.string(), pa.int64())]
ENCODINGS = {"INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"], "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
             "FLOAT": ["BYTE_STREAM_SPLIT"], "DOUBLE": ["BYTE_STREAM_SPLIT"], "BOOLEAN": ["RLE", "PLAIN"],
             "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"], "INT96": ["PLAIN"],
             "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"]}

seed, count = map(int, sys.argv[1:])
r = random.Random(seed)
columns = table(seed, count)
arrays = [pa.array([v and v.bytes for v in values] if name == "UUID" else values, t)
          for (name, values), t in zip(columns.items(), TYPES)]
schema = pa.schema(pa.field(name, a.type, nullable=a.null_count > 0 or r.random() < 0.5) for name, a in zip(NAMES, arrays))
whole = pa.Table.from_arrays(arrays, schema=schema)

for i, codec in enumerate(["snappy", "zstd", "gzip", "lz4", "brotli", "none"] * 2):
    path = f"theirs{i}.parquet"
    options = dict(compression=codec, data_page_version=r.choice(["1.0", "2.0"]), write_page_checksum=r.random() < 0.5,
                   row_group_size=r.choice([count // 7 + 1, count]), data_page_size=r.choice([100, 5000, 1 << 20]),
                   write_batch_size=r.choice([13, 1024]), dictionary_pagesize_limit=r.choice([300, 1 << 20]),
                   store_decimal_as_integer=r.random() < 0.5, use_compliant_nested_type=r.random() < 0.5,
                   use_deprecated_int96_timestamps=i % 4 == 3, write_page_index=r.random() < 0.5)
    pq.write_table(whole, path, **options)
    if i >= 6:
        encodings = {leaf.path: r.choice(ENCODINGS[leaf.physical_type]) for leaf in pq.ParquetFile(path).schema}
        pq.write_table(whole, path, use_dictionary=False, column_encoding=encodings, **options)
    os.environ["DFILE_BLOCK_SIZE"] = str(r.choice([1, 30000, 1 << 20]))
    check_reading(path, columns)

for codec in ["zstd", "snappy", "gzip", "lz4", "none"]:
    run("dcat", "-o", f"ours.parquet:compression={codec}", "theirs0.parquet")
    ours = pq.ParquetFile("ours.parquet", page_checksum_verification=True).read()
    group = pq.ParquetFile("ours.parquet").metadata.row_group(0)
    for i, (name, array) in enumerate(zip(MAKERS, arrays)):
        got = ours.column(i).to_pylist()
        if is_nested(name):
            assert got == [None if value is None else spell(value) for value in columns[name]], name
            continue
        assert repr(got) == repr(array.to_pylist()), name
        assert name.startswith("DECIMAL") or ours.column(i).type == array.type, (name, ours.column(i).type)
        present = [value for value in got[:group.num_rows] if value is not None]
        statistics = group.column(i).statistics
        assert statistics.null_count == group.num_rows - len(present), name
        if present and name not in ("BLOB", "UUID", "VARCHAR") and all(value == value for value in present):
            assert (statistics.min, statistics.max) == (min(present), max(present)), (name, statistics)
