#!/usr/bin/env bats
# Wide records, wide results and long plans stay within their memory, and nothing has a cliff.
# shellcheck disable=SC2016 # $fields are the flow's
load ../cli/common

setup() {
    skip_if_sanitized
    common_setup
    ulimit -f 1000000
}

records() {
    awk -v count="$1" 'BEGIN { srand(1); print "k,g,v"; for (i = 0; i < count; i++) printf "%d,%d,%d\n", i, i % 7, rand() * 1000 }' >in.csv
}

# repeat COUNT TEXT: the text so many times, with a number from 1 for each @.
repeat() {
    seq "$1" | awk -v text="$2" '{ line = text; gsub(/@/, $1, line); print line }'
}

# within FLOW: at 64M it takes at most a fifth more, with few threads or many. It leaves the checksum of its output.
within() {
    echo "$1" >job.flow
    for threads in 2 64; do
        /usr/bin/time -f %M -o peak timeout 300 dfile_flow --memory 64M --threads $threads -c job.flow | cksum >"sum.$threads"
        echo "$threads threads: $(<peak) KiB"
        (($(<peak) <= 64 * 1024 * 12 / 10))
    done
    cmp sum.2 sum.64
}

@test "results far wider than their records" {
    records 5000
    lines g,w 0,30000 1,30000 2,30000 3,30000 4,30000 5,30000 6,30000 >side.csv
    awk -F, 'BEGIN { for (spaces = " "; length(spaces) < 30000;) spaces = spaces spaces; print "k,p" }
        NR > 1 { print $1 "," substr(spaces, 1, 30000 - length($3)) $3 }' in.csv | tr ' ' 0 | cksum >expected
    within '( read in.csv ) ( compute ( p ( pad-left $v 30000 0 ) ) ) ( keep k p )'
    cmp sum.2 expected
    within '( read in.csv ) ( sort k ) ( join side.csv ( on g ) ) ( compute ( p ( pad-left $v $w 0 ) ) ) ( keep k p )'
    cmp sum.2 expected
    within '( read in.csv ) ( compute ( p ( pad-left $v 30000 0 ) ) ) ( sort k ) ( keep k p )'
    cmp sum.2 expected
}

@test "500 compute steps" {
    records 30000
    within "( read in.csv ) $(repeat 500 '( compute ( c@ ( + $v @ ) ) )')"
    awk -F, '{ printf "%s", $0; for (i = 1; i <= 500; i++) printf ",%s", NR == 1 ? "c" i : $3 + i; print "" }' in.csv | cksum | cmp - sum.2
}

@test "500 joins" {
    records 30000
    lines g,x 0,x0 1,x1 2,x2 3,x3 4,x4 5,x5 6,x6 >side.csv
    within "( read in.csv ) $(repeat 500 '( join side.csv ( on g ) ( fields ( x@ x ) ) )')"
    awk -F, '{ printf "%s", $0; for (i = 1; i <= 500; i++) printf ",x%s", NR == 1 ? i : $2; print "" }' in.csv | cksum | cmp - sum.2
}

@test "200 gzip outputs, each with the bytes that it would have alone" {
    records 100000
    within "( read in.csv ) $(repeat 200 '( write @.csv.gz )')"
    dcat -o alone.csv.gz in.csv
    for n in {1..200}; do cmp alone.csv.gz "$n.csv.gz"; done
}

@test "200 streams that group" {
    records 20000
    within "( stream all ( read in.csv ) ) $(repeat 200 '( stream s@ ( from all ) ( group ( by k ) ( v ( sum $v ) ) ) ( write @.csv ) )')"
    for n in 1 100 200; do sort "$n.csv" | cmp - <(cut -d, -f1,3 in.csv | sort); done
}

@test "2,000 fields" {
    awk 'BEGIN { for (i = 0; i <= 5000; i++) for (j = 1; j <= 2000; j++) printf "%s%s", i ? i * j % 10 : "f" j, j < 2000 ? "," : "\n" }' >in.csv
    within '( read in.csv ) ( sort f1 )'
    { head -n 1 in.csv && tail -n +2 in.csv | sort -s -t, -k1,1; } | cksum | cmp - sum.2
    within "( read in.csv ) ( compute $(repeat 2000 '( f@ ( + $f@ 0 ) )') )"
    cksum <in.csv | cmp - sum.2
    within "( read in.csv ) ( compute ( n ( record-number ) ) ) ( group ( by n ) $(repeat 2000 '( f@ ( sum $f@ ) )') ) ( sort n ) ( drop n )"
    cksum <in.csv | cmp - sum.2
}

@test "500 sorts of records that fit spill nothing" {
    records 20000
    dfile_flow --memory 64M --no-optimize --stats -i in.csv -o out.csv "$(repeat 250 '( sort v ) ( sort k )')" 2>stats
    [[ $(grep -c 'sort.* spilled=0$' stats) == 500 ]]
    cmp in.csv out.csv
}

@test "dfile_apply stays within its memory, with changes ten times as large" {
    awk 'BEGIN { print "k,v" >"master.csv"; print "k,v" >"new.csv"; print "k" >"gone.csv"
        for (i = 0; i < 3000000; i++) {
            printf "%d,old\n", 2 * i >"master.csv"; printf "%d,%080d\n", i * 48271 % 7000003, i >"new.csv"
            if (i % 5 == 0) print i >"gone.csv"
        } }'
    /usr/bin/time -f %M -o peak dfile_apply --memory 32M -k k -i master.csv -n new.csv -d gone.csv | cksum >spilled
    echo "$(<peak) KiB"
    (($(<peak) <= 32 * 1024 * 12 / 10))
    dfile_apply --memory 4G -k k -i master.csv -n new.csv -d gone.csv | cksum | cmp - spilled
}

@test "one gzip output, written 300 times, has the same bytes" {
    # Where ISA-L lets addresses matter, it shows in members that start with something that comes again.
    awk 'BEGIN { srand(1); print "k,v"; for (i = 0; i < 1500000; i++) printf "%d,%s\n", rand() * 100, i % 2 ? "voice" : "data" }' >in.csv
    for _ in {1..300}; do
        dcat --threads 4 -o out.csv.gz in.csv
        cksum <out.csv.gz
    done | sort | uniq -c >sums
    [[ $(wc -l <sums) == 1 ]]
    gzip -dc out.csv.gz | cmp - in.csv
}

@test "groups and windows have no cliffs" {
    "$ROOT/tests/long/cliffs.py" 300000 # so many that little of the smaller run stays in memory
}
