#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

setup() {
    common_setup
    KEY=$(printf '0x7e%06x' $$)
    lines k b a >in.csv
    lines k,w a,1 b,2 >table.csv
}

teardown() {
    ipcrm -M "$KEY" 2>/dev/null || true
}

look_up() {
    dfile_join -a "$KEY" -k k -f w -i in.csv -o - "$@"
}

look_up_as_json() {
    dfile_join -a "$KEY" -k k -f w -i in.csv -o -:jsonl
}

segment() {
    "$ROOT/tests/cli/segment.py" "$1" "$KEY" "${@:2}"
}

# forge MODE [OFFSET]: replaces the segment by a copy with that mode, and perhaps a byte spoilt.
forge() {
    segment dump >copy
    ipcrm -M "$KEY"
    segment plant "$@" <copy
}

@test "a cache has mode 0440, outlives its file, and goes with ipcrm" {
    quietly dfile_cache_create -a "$KEY" -i table.csv
    [[ $(ipcs -m | awk -v key="$KEY" '$1 == key { print $4 }') == 440 ]]
    rm table.csv
    [[ $(look_up -j table.csv) == $'k,w\nb,2\na,1' ]]
    ipcrm -M "$KEY"
    fails "$KEY: there is no cache; make it" look_up
}

@test "a cache heeds the umask, and is not emptied by a pipe with no bytes" {
    (umask 077 && dfile_cache_create -a "$KEY" -i table.csv)
    [[ $(ipcs -m | awk -v key="$KEY" '$1 == key { print $4 }') == 400 ]]
    lines k w >t.cfg
    : | fails 'no bytes*the cache*allow-empty' dfile_cache_create -r -a "$KEY" -i -:layout=t.cfg
    look_up | prints k,w b,2 a,1
    : | quietly dfile_cache_create -r -a "$KEY" -i -:layout=t.cfg,allow-empty
    look_up | prints k,w
}

@test "a key in use needs -r, and a failed replacement keeps the old cache" {
    dfile_cache_create -a "${KEY#0x}" -y '( where ( = $w 1 ) )' -i table.csv
    fails 'exists already; give -r' dfile_cache_create -a "$KEY" -i table.csv
    fails 'in.csv: record 2*out of order' dfile_cache_create -r -k k -a "$KEY" -i in.csv
    [[ $(look_up) == $'k,w\na,1' ]]
    quietly dfile_cache_create -r -k k -a "$KEY" -i table.csv
    [[ $(look_up) == $'k,w\nb,2\na,1' ]]
    quietly dfile_cache_create -d -a "$KEY"
    quietly dfile_cache_create -d -a "$KEY"
    [[ $(ipcs -m) != *"$KEY"* ]]
}

@test "a join checks the cache's order, by its own key" {
    { echo k,w; seq -f %06.0f,x 30000; echo 000001,y; } >table.csv
    dfile_cache_create -a "$KEY" -i table.csv
    fails 'in shared memory: record 30001: out of order*dfile_sort -k k' look_up
    quietly look_up -y '( where ( = $w x ) )'
}

@test "a cache keeps its fields' types" {
    echo '( layout ( field k ) ( field w ( decimal 2 ) ) )' >table.layout
    dfile_cache_create -a "$KEY" -i table.csv:layout=table.layout
    look_up_as_json | prints '{"k":"b","w":2.00}' '{"k":"a","w":1.00}'
}

@test "frozen caches are read, with types and without" {
    [[ $(printf '\1\0' | od -An -td2) == *' 1' ]] || skip 'the samples are little-endian'
    segment plant 600 <"$ROOT/tests/frozen/cache"
    look_up_as_json | prints '{"k":"b","w":"20"}' '{"k":"a","w":"1.5"}'
    ipcrm -M "$KEY"
    segment plant 600 <"$ROOT/tests/frozen/cache-typed"
    look_up_as_json | prints '{"k":"b","w":20.00}' '{"k":"a","w":1.50}'
    ipcrm -M "$KEY"
    segment plant 600 <"$ROOT/tests/frozen/cache-2"
    keeps_notation
}

keeps_notation() {
    look_up -y '( where ( and ( = $w 1200 ) ( = $day 2026-03-04 ) ( = $at 2026-01-02T01:00Z ) ) )' |
        prints k,w a,1.200
}

@test "a cache keeps its dfile's decimal mark, order of dates and zone, whatever its filter drops" {
    lines 'k;w;day;at' 'a;1.200;03/04/2026;2026-01-02 10:00' 'c;2,5;03/25/2026;' >table.csv
    dfile_cache_create -a "$KEY" -y '( where ( = $k a ) )' -i table.csv:zone=Asia/Tokyo
    keeps_notation
}

@test "a join trusts neither the header nor the offsets" {
    for offset in 0 8 16 24 32 36 48 51 80 86 128 132 136; do
        dfile_cache_create -r -a "$KEY" -i table.csv
        forge 600 "$offset"
        fails "shared memory $KEY: *cache" look_up
    done
    dfile_cache_create -r -a "$KEY" -i table.csv
    forge 600
    quietly look_up
    forge 666
    fails 'others may write' look_up
}

@test "a segment that was abandoned half-made counts as absent" {
    dfile_cache_create -a "$KEY" -i table.csv
    forge 700
    fails 'only the start of one' look_up
    quietly dfile_cache_create -a "$KEY" -i table.csv
    quietly look_up
}

@test "a stranger's segment is refused" {
    ((EUID == 0)) || skip 'only root can act as another user'
    setpriv --reuid=54321 --regid=54321 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search \
        dfile_cache_create -a "$KEY" -i - <table.csv || skip 'root may not change its user here'
    fails 'made by user 54321' look_up
}

@test "wrong command lines" {
    for key in 0 0x 0x100000000 -1 rates; do
        misused 'not a shared memory key' dfile_cache_create -a "$key" -i table.csv
    done
    misused '-a KEY is required' dfile_cache_create -i table.csv
    misused '-d only removes' dfile_cache_create -d -a "$KEY" -i table.csv
    misused 'give one of them' dfile_cache_create -x f -y f -a "$KEY" -i table.csv
}

@test "a cache may have a column with no name" {
    lines ,k,v 0,1,x >table.csv
    lines k 1 >in.csv
    key=$(printf 0x%x $((0x5a000000 + $$)))
    dfile_cache_create -a "$key" -i table.csv
    run dfile_join -a "$key" -k k -f v -i in.csv -o -
    dfile_cache_create -d -a "$key"
    [[ $output == $'k,v\n1,x' ]]
}

@test "a cache keeps nulls, empty strings and JSON's types" {
    lines '{"k":"a","w":""}' '{"k":"b","w":null}' '{"k":"c","w":true}' >side.jsonl
    lines k a b c >in.csv
    dfile_cache_create -a "$KEY" -i side.jsonl
    look_up_as_json | cmp - side.jsonl
}
