#!/usr/bin/env bats
# Input past each stated limit is refused in little memory and little CPU time, however much follows.
load ../cli/common

setup() {
    skip_if_sanitized
    common_setup
    plain t a b
    echo '1|2' >t.dat
}

confined() {
    (ulimit -v 400000 -t 10 && "$@")
}

# endless TEXT COMMAND...: the command's stdin is the text, over and over.
endless() {
    yes "$1" 2>/dev/null | tr -d '\n' 2>/dev/null | confined "${@:2}"
}

@test "a record: 64 MiB, in every delimited format" {
    lines 'plain:|:10::t.cfg:-' 'escaped:|:10:\:t.cfg:-' 'csv::::t.cfg:-:csv' 'unload::::t.cfg:-:unload' >>dfile.cfg
    for name in plain escaped csv unload; do
        fails 'record 1*longer than the limit of 64 MiB' confined dcat --threads 2 "$name" </dev/zero
    done
    fails 'longer than the limit of 64 MiB' confined dcat - </dev/zero
    fails 'longer than the limit of 64 MiB' confined dcat -- -:skip=1 </dev/zero
}

@test "a record: one that is all separators, escapes or an unclosed quote" {
    lines 'plain:|:10::t.cfg:-' 'unload::::t.cfg:-:unload' >>dfile.cfg
    fails 'longer than the limit of 64 MiB' endless '||||||||' dcat --threads 2 plain
    fails 'longer than the limit of 64 MiB' endless '\|\|\|\|' dcat --threads 2 unload
    fails 'longer than the limit of 64 MiB' confined dcat --threads 2 -o /dev/null - < <(lines a '"' && yes)
}

@test "fields: 65,535" {
    yes a | head -c 10000000 | tr '\n' , >wide.csv
    fails 'more fields than the limit of 65535' confined dcat wide.csv
    mv wide.csv t.dat
    sed -i 's/|/,/' dfile.cfg
    fails 'record 1: too many fields' confined dcat --threads 2 t
    seq 1000000 >t.cfg
    fails 'more fields than the limit of 65535' confined dcat t
}

@test "a packed value: 255 bytes" {
    echo 'packed::::t.cfg:packed' >>dfile.cfg
    printf '1|%010000000d\n' 0 >t.dat
    fails 'record 1: field b*255' confined dcat --threads 2 -o packed t
}

@test "a number: 38 digits" {
    for number in "1$(printf %038d 0)" 1e99999999999999999999 1e-99999999999999999999; do
        echo "$number|x" >t.dat
        fails 'record 1: field a*38 digits' confined dfile_sort --threads 2 -k a.a.n -i t -o t
    done
    printf '1%010000000d|x\n' 0 >t.dat
    fails 'record 1: field a*38 digits' confined dfile_sort --threads 2 -k a.a.n -i t -o t
}

@test "nesting: 256" {
    head -c 10000000 /dev/zero | tr '\0' '(' >deep
    fails 'deep:1:257*limit of 256' confined dcat -x deep t
    fails 'deep:1:257*limit of 256' confined dfile_sort -c deep
    fails 'deep:1:257*limit of 256' confined dfile_exec -c deep
}

@test "a configuration or control file: 64 MiB" {
    fails 'larger than the limit of 64 MiB' confined dfile_sort -c /dev/zero
    ln -sf /dev/zero t.cfg
    fails 't.cfg*larger than the limit of 64 MiB' confined dcat t
    ln -sf /dev/zero dfile.cfg
    fails 'dfile.cfg*larger than the limit of 64 MiB' confined dcat t
}

@test "counts: threads, pieces, partitions and processes" {
    misused '1 to 1024' confined dcat --threads 1025 t
    misused '1 to 1000000' confined nsplit -n 1000001 -i t.dat -o %d
    misused '1 to 4096' confined dfile_each -j 4097 t.dat true
    echo '( job j ( step s ( exec true ) ( partition 10000001 ) ) )' >job.ctl
    fails '1 to 10000000' confined dfile_exec -c job.ctl
    echo '( job j ( step s ( exec true ) ( max-processes 10001 ) ) )' >job.ctl
    fails '1 to 10000' confined dfile_exec -c job.ctl
}

@test "a line of dfile_each: 4 MiB" {
    truncate -s 50M items
    echo >>items
    fails 'items:1: the line is longer than the limit of 4 MiB' confined dfile_each items true
}
