#!/usr/bin/env bats
# COPY text through a real PostgreSQL server, and Parquet and JSON through DuckDB.
load common

# The server refuses to run as root, and listens only on a socket in its own directory.
start_postgres() {
    local programs=(/usr/lib/postgresql/*/bin)
    PATH=${programs[-1]}:$PATH
    command -v initdb >/dev/null || lacking PostgreSQL
    SERVER=$(mktemp -d /tmp/dfile-postgres.XXXXXX)
    ((EUID != 0)) || chown nobody "$SERVER"
    as_server initdb -D data -U tester -A trust -E UTF8 --no-locale --no-sync >/dev/null
    as_server pg_ctl -D data -l log -s -w -o "-c listen_addresses= -c fsync=off -k $SERVER" start
}

as_server() (
    cd "$SERVER" || exit
    unset "${!PG@}"
    ((EUID != 0)) || set -- setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"
    exec "$@" 3>&-
)

postgres() {
    as_server psql -X -q -A -t -v ON_ERROR_STOP=1 -h "$SERVER" -U tester -d postgres -c "$1"
}

teardown() {
    [[ -n ${SERVER:-} ]] || return 0
    as_server pg_ctl -D data -s -m immediate stop
    rm -r "$SERVER"
}

# Seeded records, each with a number, an awkward text, and the hexadecimal of that text.
awkward_records() {
    python3 - <<'END'
import json, random
random.seed(5)
bits = ["a", "ø", "😀", "\t", "\n", "\r", "\r\n", "\\", "\\N", "\\.", '"', "'", ",", " ", "\b\f\v\x01", "NULL"]
for n in range(3000):
    text = "".join(random.choices(bits, k=random.randint(0, 4)))
    amount = f"{random.randint(-10**20, 10**20)}.{n % 100:02}" if n % 9 else "null"
    print(f'{{"n":{n},"text":{json.dumps(text)},"hex":"{text.encode().hex()}","amount":{amount}}}')
END
}

@test "PostgreSQL takes our COPY text, and gives it back" {
    start_postgres
    awkward_records >in.jsonl
    postgres 'create table t (n int, text text, hex text, amount numeric)'
    dcat -o -:pgcopy in.jsonl | postgres 'copy t from stdin'
    [[ $(postgres "select count(*), count(amount) from t
                   where encode(convert_to(text, 'UTF8'), 'hex') = hex") == '3000|2666' ]]
    postgres 'copy (select * from t order by n) to stdout' >back.pgcopy
    dcat -o -:pgcopy in.jsonl | cmp - back.pgcopy
    DFILE_BLOCK_SIZE=97 dcat -o - back.pgcopy | tail -n +2 | cmp - <(dcat -o - in.jsonl | tail -n +2)

    # Nulls and empty strings stay apart, and an instant is the same in any session's zone.
    postgres "create table u as select n, (array[null, '', 'a'])[n % 3 + 1] s from generate_series(1000, 1999) n"
    postgres 'copy u to stdout' | dfile_flow -i -:pgcopy -o -:pgcopy '( sort column_1.d ) ( limit 999 )' |
        cmp - <(postgres 'copy (select * from u order by n desc limit 999) to stdout')
    echo '( layout ( field t ( time ) ) )' >t.layout
    lines t '2026-07-01 12:00:00' | dcat -o -:pgcopy -- -:layout=t.layout,zone=Europe/Oslo |
        postgres "set timezone = 'Asia/Tokyo'; create table z (t timestamptz); copy z from stdin"
    [[ $(postgres "select t at time zone 'UTC' from z") == '2026-07-01 10:00:00' ]]

    # Escapes that it reads but never writes mean the same to both.
    printf '%s\t%s\n' 1 '\101\x42\x\8\q\1011\x414' 2 $'two\\\nlines\\\t' >odd.pgcopy
    postgres 'create table odd (n int, text text); copy odd from stdin' <odd.pgcopy
    postgres 'copy odd to stdout' | cmp - <(dcat -o -:pgcopy odd.pgcopy)
}

@test "DuckDB reads our Parquet and JSON, and we read its own, with every digit" {
    need_duckdb
    awkward_records >in.jsonl
    echo '( layout ( field n ( integer ) ) ( field text ) ( field hex ) ( field amount ( decimal 2 ) ) )' >typed
    dcat -o ours.parquet:layout=typed in.jsonl
    dcat -o ours.json ours.parquet
    local json="read_json('ours.json', columns={n:'BIGINT', text:'VARCHAR', hex:'VARCHAR', amount:'VARCHAR'})"
    for table in "'ours.parquet'" "$json"; do
        [[ $(sql "select count(*), count(amount) from $table where lower(hex(text)) = hex") == '3000|2666' ]]
    done
    sql "select ifnull(amount::varchar, '') from 'ours.parquet'" | cmp - <(dcat -f amount in.jsonl)
    sql "copy (from 'ours.parquet') to 'theirs.parquet';
         copy (select * replace (amount::varchar as amount) from 'ours.parquet') to 'theirs.json' (array)"
    dcat -o want.csv in.jsonl
    DFILE_BLOCK_SIZE=97 dcat -o - theirs.parquet | cmp - want.csv
    dcat -o - theirs.json | cmp - want.csv
    no_temporary_files
}

@test "the mainframe example gives DuckDB a copybook's numbers as exact decimals" {
    need_duckdb
    cp -r "$ROOT/cfg/mainframe" example
    sed -i "s/IBM037/$EBCDIC/" example/dfile.cfg
    example/run work >shown
    sql "SELECT NAME, typeof(day), total, typeof(total) LIKE 'DECIMAL%,2)' FROM 'work/out/charges.parquet'" >got
    holds got 'Zoë Moss|DATE|45.05|true' 'Bo Lind|DATE|-6.50|true' 'Åsa Berg|DATE|1204.07|true'
}

@test "Parquet's nulls, booleans, lists, structs and instants reach JSON and COPY text" {
    need_duckdb
    sql "copy (select [1, 2] l, {'a': 1, 'b.c': ''} s, true b, null::varchar n, 'true' v,
                      timestamptz '2026-01-01 10:00:00+02' t) to 'in.parquet'"
    dcat -f l,s.a,s.b.c,b,n,v -o -:jsonl in.parquet |
        prints '{"l":[1,2],"s":{"a":1,"b.c":""},"b":true,"n":null,"v":"true"}'
    dcat -f n,s.b.c,t -o -:pgcopy in.parquet | prints $'\\N\t\t2026-01-01 08:00:00+00'
}
