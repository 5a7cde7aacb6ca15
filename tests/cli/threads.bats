#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
# The same bytes at any thread count. These also run under ThreadSanitizer.
load common

setup() {
    common_setup
    awk 'BEGIN {
        srand(3); print "k,n,note"
        for (i = 0; i < 12000; i++)
            printf "%04d,%.2f,%s\n", rand() * 3000, rand() * 100, i % 9 ? "plain" : "\"a,\n\"\"b\"\"\""
    }' >in.csv
    dfile_sort -k k -i in.csv -o sorted.csv
    dfile_unique -k k -i sorted.csv -o table.csv
    export DFILE_BLOCK_SIZE=2000
}

# same_bytes COMMAND...: all that it leaves in out/ and says is the same at 1, 2, 7 and 64 threads.
same_bytes() {
    local threads
    for threads in 1 2 7 64; do
        mkdir out
        "$@" --threads "$threads" >out/said 2>&1 || echo "exit $?" >>out/said
        mv out "with$threads"
    done
    cat with1/said
    diff -r with1 with2
    diff -r with1 with7
    diff -r with1 with64
    rm -rf with2 with7 with64 last
    mv with1 last
}

succeeds_alike() {
    same_bytes "$@" --stats
    grep -q ' written=[1-9]' last/said
    [[ $(<last/said) != *exit* ]]
}

@test "converting, filtering and transforming" {
    succeeds_alike dcat -x '( where ( or ( like $note ,.*b ) ( > $n 50 ) ) )' -o out/x.psv.gz:lossy in.csv
    succeeds_alike dcat --rejects out/bad -o out/x.psv in.csv
    echo 'packed::::t.cfg:t' >dfile.cfg
    lines k n note >t.cfg
    dcat -o packed in.csv
    DFILE_BLOCK_SIZE=9000 succeeds_alike dcat -o out/x.csv packed
    cmp last/x.csv in.csv
    lines 'n:E:([0-9]+)\.(.*):\2-\1:' >rules
    succeeds_alike dfile_transform -c rules -i in.csv -o out/x.csv
}

@test "sorting, spilling and merging" {
    succeeds_alike dfile_sort -k n.d.n -i in.csv -o out/x.csv
    succeeds_alike dfile_sort --memory 200K -k k -i in.csv -m sorted.csv -m table.csv -o out/x.csv
}

@test "joining" {
    succeeds_alike dfile_join -k k -i table.csv -j sorted.csv -f n=n -o out/x.csv
    succeeds_alike dfile_join -H -m O -s found -k k -i in.csv -j sorted.csv -f note=note -o out/x.csv
}

@test "grouping" {
    succeeds_alike dfile_agfunc -k k -s n,sum -a n,mean -N n,most -i sorted.csv -o out/x.csv
    succeeds_alike dfile_agfunc -H -k k -s n,sum -m note,first -i in.csv -o out/x.csv
    succeeds_alike dfile_agfunc -H --memory 200K -k n.a.n -c count -i in.csv -o out/x.csv
}

@test "partitioning" {
    succeeds_alike dfile_partition -f k -h 9 -i in.csv -o out/%p.csv.gz
    succeeds_alike dfile_partition -f note -v -l out/list -i in.csv -o out/%p.csv
}

@test "comparing and updating" {
    succeeds_alike dfile_unique -k k -i sorted.csv -o out/x.csv -d out/others.csv
    succeeds_alike dfile_diff -k k -i table.csv -j sorted.csv -a out/a.csv -c out/c.csv -l out/l.csv
    succeeds_alike dfile_apply -k k -i table.csv -n in.csv -o out/x.csv
}

@test "a large file is whole, however its bytes got there" {
    unset DFILE_BLOCK_SIZE
    awk 'BEGIN { print "k,v"; for (i = 0; i < 36000; i++) printf "%05d,%01000d\n", i, i % 9000 < 4000 ? i % 50 : 0 }' >big.csv
    for threads in 1 7; do
        dcat --threads $threads --memory 1G -o copy.csv big.csv
        cmp copy.csv big.csv
        # Large chunks and small ones come by turns.
        dcat --threads $threads --memory 1G -x '( where ( matches $v "00$" ) )' -o some.csv big.csv
        grep -E '(v|00)$' big.csv | cmp - some.csv
        dfile_sort --threads $threads --memory 1G -k k.d -i big.csv -o sorted.csv
        (echo k,v && tail -n +2 big.csv | tac) | cmp - sorted.csv
    done
    dfile_sort --threads 7 --append -k k -i big.csv -o copy.csv
    (cat big.csv && tail -n +2 big.csv) | cmp - copy.csv
}

@test "rejects from two inputs, and the first of many errors" {
    sed 's/^\(..1.,.*,plain\)$/\1,extra/' sorted.csv >flawed.csv
    succeeds_alike dfile_join --rejects out/bad -k k -i flawed.csv -j ./flawed.csv -o out/x.csv
    [[ -s last/bad ]]
    same_bytes dfile_sort -k k -i flawed.csv -o out/x.csv
    grep -q 'too many fields' last/said
    same_bytes dfile_agfunc -k k -c n -i in.csv -o out/x.csv
    grep -q 'out of order' last/said
}

@test "sixteen threads run in 512 MiB of address space" {
    skip_if_sanitized
    skip_if_emulated
    { echo k,v && seq 2000000 | sed 's/$/,text/'; } >in.csv
    (ulimit -v 524288 && dcat --threads 16 -x '( where ( > $k 0 ) )' -o out.csv in.csv)
    cmp in.csv out.csv
}
