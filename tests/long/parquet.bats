#!/usr/bin/env bats
# Parquet both ways against pyarrow, and against DuckDB with more seeds; and its memory.
# shellcheck disable=SC2016 # $ names a field
load ../cli/common

@test "we read what pyarrow writes, in every encoding, and it reads what we write" {
    local python=${DFILE_ARROW:-$ROOT/build/arrow}/bin/python
    if [[ ! -x $python ]]; then
        command -v micromamba >/dev/null || skip "pyarrow is not installed, nor micromamba to fetch it"
        micromamba create -q -y -p "${python%/bin/python}" -c conda-forge pyarrow-core libparquet
    fi
    for seed in {1..12}; do
        PYTHONPATH=$ROOT/tests/cli "$python" -B "$BATS_TEST_DIRNAME/parquet_arrow.py" "$seed" $((seed % 4 ? 1500 : 20000))
    done
}

@test "the same with DuckDB" {
    need_duckdb
    for seed in {2..9}; do
        python3 -B "$ROOT/tests/cli/parquet_duckdb.py" "$seed" $((seed % 4 ? 3000 : 40000))
    done
}

@test "one huge row group is read and written within --memory" {
    skip_if_sanitized
    need_duckdb
    seq 0 9999999 | awk 'BEGIN { print "id,note" } { print $1 ",note " $1 * 7 }' >in.csv
    /usr/bin/time -f %M -o peak dfile_flow --memory 100M -i in.csv -o out.parquet '( compute ( id ( round $id ) ) )'
    (($(<peak) < 100 << 10))
    sql "COPY (SELECT id, id % 1000 AS k FROM 'out.parquet') TO 'huge.parquet' (ROW_GROUP_SIZE 10000000)"
    /usr/bin/time -f %M -o peak dfile_flow --memory 100M -i huge.parquet -o - '( group ( total ( sum $k ) ) )' >got
    holds got total 4995000000
    (($(<peak) < 100 << 10))
}

@test "pages of many megabytes are read within --memory" {
    skip_if_sanitized
    need_duckdb
    local table="SELECT range AS id, md5(range::VARCHAR) AS text, nullif(range % 999, 7) AS code,
        CASE WHEN range % 5 > 0 THEN range % 3 = 0 END AS flag FROM range(2500000)"
    sql "COPY ($table) TO 'expected.csv'"
    for codec in snappy zstd gzip uncompressed; do
        sql "COPY ($table) TO 'huge.parquet' (ROW_GROUP_SIZE 10000000, COMPRESSION $codec)"
        /usr/bin/time -f %M -o peak dfile_flow --memory 48M -i huge.parquet -o got.csv '( where ( >= $id 0 ) )'
        cmp got.csv expected.csv
        (($(<peak) < 48 << 10))
    done
}
