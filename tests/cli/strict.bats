#!/usr/bin/env bats
# --strict: only the plain spellings are taken, and nothing is published after another.
# shellcheck disable=SC2016 # $fields are the filter's
load common

@test "a strict run refuses other spellings before it publishes" {
    lines k,v 1,a '$2,c' >in.csv
    echo old >out.csv

    fails 'not a number*accounting' dcat --strict -x '( where ( > $k 0 ) )' -o out.csv in.csv
    fails 'not a number' dfile_sort --strict -k v -z '( where ( > $k 0 ) )' -i in.csv -o out.csv
    holds out.csv old
    no_temporary_files

    quietly dcat --strict -o out.csv in.csv
    cmp in.csv out.csv
    DFILE_STRICT=0 dcat -x '( where ( > $k 0 ) )' -o out.csv in.csv
    fails 'neither 0 nor 1' env DFILE_STRICT=yes dcat in.csv
}

@test "every tool takes --strict, and passes it on to the programs that it runs" {
    for tool in "${DFILE_BIN:-$ROOT/bin}"/*; do
        "$tool" --help | grep -q -e --strict
    done
    echo item >list
    dfile_each --strict list sh -c 'echo "$DFILE_STRICT" >seen'
    holds seen 1
}
