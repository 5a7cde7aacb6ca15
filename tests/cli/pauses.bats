#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # $fields are data; bats sets stderr
# An input that pauses. The test holds its pipe open, so nothing here passes by waiting for the end.
load common

# start COMMAND...: runs it on a pipe that the test writes as $feed, with its output in $result.
start() {
    rm -f in out
    mkfifo in out
    "$@" <in >out 2>errors 3>&- &
    tool=$!
    exec {feed}>in {result}<out
}

# next LINE: that is the tool's next line of output. The time only ends a test that has failed.
next() {
    local line
    read -r -t 60 -u "$result" line
    [[ $line == "$1" ]]
}

finish() {
    exec {feed}>&- {result}<&-
    wait "$tool"
}

@test "a streaming tool passes on its header and its records as they come" {
    local threads
    for threads in 1 4; do
        start dcat --threads "$threads" -o - -
        echo 'k;v' >&"$feed"
        next k,v
        printf '1;a;\n2;"b' >&"$feed"
        next 1,a
        printf ';c";\n' >&"$feed"
        next '2,b;c'
        finish
    done
    lines k >t.cfg
    echo 't:|:10::t.cfg:-' >dfile.cfg
    start dcat t
    echo 1 >&"$feed"
    next 1
    finish
}

@test "only a value that needs the sample waits for it" {
    start dfile_flow '( where ( > $d 2026-01-01 ) ) ( compute ( v ( * $v 2 ) ) ) ( keep v )'
    lines v,d '"1,234.50",25/03/2026' >&"$feed"
    next v
    next 2469
    lines '$2.5,Jan 15 2026' 7,2026-02-01T09:00:00+01:00 >&"$feed"
    next 5
    next 14
    finish

    start dfile_flow '( compute ( v ( * $v 2 ) ) )'
    lines v,w 1,a >&"$feed"
    next v,w
    next 2,a
    lines 1.200,b >&"$feed"
    lines '"2,5",c' >&"$feed"
    exec {feed}>&-
    next 2400,b
    next 5,c
    wait "$tool"
}

@test "so it does through gzip and iconv, and after a long record" {
    ln -s /dev/stdin in.csv.gz
    start dcat in.csv.gz:encoding=UTF-16LE
    lines k 1 | iconv -t UTF-16LE | gzip >&"$feed"
    next 1
    printf '%0600000d\n' 2 | iconv -t UTF-16LE | gzip >&"$feed"
    next "$(printf '%0600000d' 2)"
    finish
}

@test "a limit and an error do not wait for the end of the input" {
    mkfifo in
    exec {feed}<>in
    lines k 1 >&"$feed"
    quietly timeout 60 dcat -n 1 - <in
    [[ $output == 1 ]]
    lines k,v 1,2 3,4,5 >&"$feed"
    fails 'record 2 (line 3): too many fields' timeout 60 dcat -o o.csv - <in
}

@test "the output does not depend on the pauses" {
    { echo k,v; seq -f '%.0f,"a,b"' 60000; echo End; } >t.csv
    dcat -o whole.csv.gz t.csv:footer=1
    { head -c 2 t.csv; sleep 0.1; tail -c +3 t.csv | head -c 300001; sleep 0.1; tail -c +300004 t.csv; } |
        dcat -o paused.csv.gz -- -:footer=1
    cmp whole.csv.gz paused.csv.gz
}
