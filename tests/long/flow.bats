#!/usr/bin/env bats
# Whole flows at length: many random ones, and the bound on memory over data ten times its size.
# shellcheck disable=SC2016 # $fields are the flow's
load ../cli/common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    # About 500 MB. Every record has the same `hot`.
    awk 'BEGIN { print "id,sub,hot,qty,note"; srand(1)
        for (i = 0; i < 6000000; i++) printf "%d,s%d,h,%d,%060d\n", i, rand() * 2000000, rand() * 1000, i }' >usage.csv
    awk 'BEGIN { print "sub,account"; for (i = 0; i < 2000000; i++) printf "s%d,a%030d\n", i, i / 2 }' >sub.csv
    awk 'BEGIN { print "account,price"; for (i = 0; i < 1000000; i++) printf "a%030d,0.%03d\n", i, i % 997 }' >price.csv
    printf 'hot,at\nh,5\nh,2999999\n' >two.csv
}

# within STEPS: at 48M and 256 threads it takes at most a fifth more, and gives what it gives with plenty.
within() {
    cd "$BATS_FILE_TMPDIR" || return
    /usr/bin/time -f %M -o peak dfile_flow --memory 48M --threads 256 "$1" | cksum >spilled
    echo "$(cat peak) KiB: $1"
    dfile_flow --memory 8G "$1" | tee plenty | cksum | cmp - spilled
    (($(wc -l <plenty) > 1 && $(cat peak) <= 48 * 1024 * 12 / 10))
    no_temporary_files
}

@test "random flows agree with SQLite" {
    "$ROOT/tests/oracle/flows.py" 1000 1000
    "$ROOT/tests/oracle/flows.py" 5000 40 8000
}

@test "no pass changes what a random flow gives" {
    "$ROOT/tests/oracle/plans.py" 1000 3000
}

@test "two joins, a group and a sort stay within their memory" {
    within '( read usage.csv ) ( join sub.csv ( on sub ) ) ( join price.csv ( on account ) )
        ( group ( by account ) ( total ( sum ( * $qty $price ) ) ) ( note ( max $note ) ) ) ( sort total.d )'
}

@test "so do they when one key has every record" {
    within '( read two.csv ) ( join usage.csv ( on hot ) ( fields sub qty note ) ) ( join sub.csv ( on sub ) )
        ( group ( by hot at ) ( total ( sum $qty ) ) ( note ( max ( text $note ) ) ) ( n ( count-distinct $account ) ) ) ( sort total.d )'
    within '( read two.csv ) ( join usage.csv ( on hot ) ( as-of at.n id ) ( fields note ) )'
    within '( read two.csv ) ( join usage.csv ( on hot ) ( between at.n qty id ) ( fields note ) ) ( group ( n ( count ) ) )'
}

@test "so does every other step that holds records" {
    within '( read usage.csv ) ( unique note ) ( last 4000000 ) ( sample 2000000 )'
    within '( read usage.csv ) ( top 2 ( by sub ) ( order qty.d.n ) )'
    within '( read usage.csv ) ( top 3000000 ( by hot ) ( order qty.d.n ) )'
    within '( read usage.csv ) ( window ( by hot ) ( order qty.n ) ( r ( running-sum $qty ) ) ( share ( allocate 1000 $qty 2 ) ) ( after ( next $note ) ) )'
    within '( read usage.csv ) ( group ( by hot ) ( m ( median $id ) ) ( p ( percentile $qty 95 ) ) )'
    within '( read usage.csv ) ( compute ( q ( mod $qty 3 ) ) ) ( pivot ( by sub ) ( on q ) ( sum $id ) )'
    within '( stream u ( read usage.csv ) ) ( stream both ( from u u ) ( write /dev/null:csv ) ( last 1 ) )'
}
