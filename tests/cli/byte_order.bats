#!/usr/bin/env bats
# The classic tools' keys go by bytes: where that is refused, and the method .t.
# shellcheck disable=SC2016 # $fields are the flow's
load common

teardown() {
    [[ -z ${KEY:-} ]] || dfile_cache_create -d -a "$KEY"
}

@test "dfile_sort fails just where bytes misplace numbers or dates, and its advice works" {
    "$ROOT/tests/oracle/byte_order.py" 0 "$(seeds 60)"
}

@test "text with some numbers, ISO dates, and a dfile with a layout file keep the order of bytes" {
    for values in '9 10 9A B2' '2026-01-15 2025-12-31T09:00:00 2026-01-02' '20260115 20260114090000' '1.10 1.9 1.2.3' \
        '0001E1 9E1 10E1' '555-0100 99-0100'; do
        tr ' ' '\n' <<<"v $values" >in.csv
        dfile_sort -k v.d -i in.csv | tail -n +2 | cmp - <(tail -n +2 in.csv | sort -r)
    done
    plain chosen v
    lines 9 10 >chosen.dat
    dfile_sort -k v.d -i chosen -o out.csv
    holds out.csv v 9 10
}

@test "a word for no value, or a stray one, does not make numbers text" {
    lines v 9 NA 10 >in.csv
    fails "bytes put '9' above '10'" dfile_sort -k v.d -i in.csv
    { echo v && seq 20 && echo oops; } >in.csv
    fails "bytes put '9' above '20'" dfile_sort -k v.d -i in.csv
}

@test "two spellings that mingle are refused, though the ends of each are in order" {
    lines v 1000 3326 '"3,998.00"' 9999 >in.csv
    fails "cannot place '3,998.00'*.d.n" dfile_sort -k v.d -i in.csv
    dfile_sort -k v.d.n -i in.csv | prints v 9999 '"3,998.00"' 3326 1000
    lines v '2026-01-01 10:00:00' 2026-01-02T09:00:00 '2026-01-02 11:00:00' '2026-01-03 10:00:00' >in.csv
    fails "cannot place '2026-01-02T09:00:00'*.d.t" dfile_sort -k v.d -i in.csv
    lines v '2025-01-01 10:00:00' '2025-01-02 10:00:00' 2026-01-02T09:00:00 2026-01-03T09:00:00 >in.csv
    quietly dfile_sort -k v.d -i in.csv
}

@test "an ascending sort takes a few dates among codes, or a thousand other values, for text" {
    { lines v 13-MAR-24 1.24.2026 && seq -f 2026-%.0f 9; } >in.csv
    quietly dfile_sort -k v -i in.csv
    { echo v && yes $'31/12/2025\n02/01/2026' | head -n 20000 && seq 999; } >in.csv
    fails 'bytes put' dfile_sort -k v -i in.csv -o out.csv
    echo 1000 >>in.csv
    quietly dfile_sort -k v -i in.csv -o out.csv
}

@test "the values of all the inputs meet, merged ones too, and a control file gets its own words" {
    lines v 9 >a.csv
    lines v 10 >b.csv
    for flags in '-i a.csv -i b.csv' '-m a.csv -i b.csv' '-m a.csv -m b.csv'; do
        # shellcheck disable=SC2086 # the flags are words
        fails "field v: bytes put '9' above '10'*.d.n" dfile_sort -k v.d $flags -o out.csv
    done
    [[ ! -e out.csv ]]
    lines d 02/01/2026 31/12/2025 >in.csv
    for method in '' '( time )' '( ascii )'; do
        echo "( ( order-by ( d $method ) ) ( sort ( dfile in.csv ) ) ( output ( dfile - ) ) )" >"sort${method:2:1}.ctl"
    done
    fails 'the method ( time ), or ( ascii )' dfile_sort -c sort.ctl
    dfile_sort -c sortt.ctl | prints d 31/12/2025 02/01/2026
    dfile_sort -c sorta.ctl | prints d 02/01/2026 31/12/2025
}

@test "dfile_agfunc names the flag or the suffix that is meant" {
    lines k,v,d a,9,02/01/2026 a,10,31/12/2025 >in.csv
    fails "field v: bytes put '9' above '10'; put -n for -m*.a" dfile_agfunc -k k -m v,lo -i in.csv -o out.csv
    fails 'put -N for -M' dfile_agfunc -H -k k -M v,hi -i in.csv -o out.csv
    fails 'field d: *.t for times' dfile_agfunc -M d,hi -i in.csv -o out.csv
    fails 'field v: *.d.n' dfile_agfunc -H -k v.d -c n -i in.csv -o out.csv
    [[ ! -e out.csv ]]
    dfile_agfunc -k k -m k,a -m v.a,b -n v,c -M d.a,d -M d.t,e -m d.t,f -i in.csv |
        prints k,a,b,c,d,e,f a,a,10,9,31/12/2025,02/01/2026,31/12/2025
    lines d 20260115 20260114090000 '14-Jan-2026 8:00 AM' | dfile_agfunc -m d.t,a -M d.t,b |
        prints a,b '14-Jan-2026 8:00 AM,20260115'
    fails "record 1*'a'" dfile_agfunc -M k.t,hi -i in.csv -o out.csv
    dfile_agfunc -H -k v.d.n -i in.csv | prints v 10 9
}

@test "a range partitioning fails where a value falls on the wrong side of a bound" {
    lines 0 10 >bounds
    lines v 5 7 >in.csv
    fails "field v: bytes put '5' above '10'*.n*.a.a" dfile_partition -f v -h bounds -i in.csv -o 'p%p.csv'
    [[ ! -e p0.csv ]]
    dfile_partition -f v.n -h bounds -i in.csv -o 'p%p.csv'
    holds p0.csv v 5 7
    dfile_partition -f v.a.a -h bounds -i in.csv -o 'p%p.csv'
    holds p10.csv v 5 7
    lines 5 10 >bounds
    fails "'10' is not above '5'*.n for numbers" dfile_partition -f v -h bounds -i in.csv -o 'q%p.csv'
    lines 5 >bounds
    fails "'10' is below*.n for numbers" dfile_partition -f v -h bounds -i <(lines v 10) -o 'q%p.csv'
    lines 0 5 >bounds
    lines v 9 7.5 60 >in.csv
    dfile_partition -f v -h bounds -i in.csv -o 'q%p.csv'
    holds q5.csv v 9 7.5 60
    lines 202601 202602 >bounds
    lines v 20260115 20260201090000 >in.csv
    dfile_partition -f v -h bounds -i in.csv -o 'r%p.csv'
    holds r202601.csv v 20260115
}

@test "input in a flow's order is called so, and each remedy works" {
    lines k,v a,10 a,9 a,9 b,1 >in.csv
    dfile_flow -i in.csv -o sorted.csv '( sort k v )'
    for size in 4 1000; do
        DFILE_BLOCK_SIZE=$size fails "record 3*may follow '9' by value, as a flow sorts*add .n to v*dfile_sort -k k,v" \
            dfile_unique -k k,v -i sorted.csv -o out.csv
    done
    dfile_unique -k k,v.n -i sorted.csv | prints k,v a,9 a,10 b,1
    dfile_sort -k k,v -i sorted.csv | dfile_unique -k k,v | prints k,v a,10 a,9 b,1

    lines v 10 9 >in.csv
    fails 'as a flow sorts*add .n to v*dfile_sort -k v.d.a' dfile_unique -k v.d -i in.csv -o out.csv
    dfile_sort -k v.d.a -i in.csv | dfile_unique -k v.d | prints v 9 10
    lines d 31/12/2025 02/01/2026 >in.csv
    fails 'as a flow sorts*add .t to d*dfile_sort -k d.a.a' dfile_unique -k d -i in.csv -o out.csv
    dfile_unique -k d.t -i in.csv | cmp - in.csv
    lines v 9 10 x >in.csv
    fails 'as a flow sorts; sort the input' dfile_unique -k v -i in.csv -o out.csv
    lines v 2 1 >in.csv
    fails 'record above; sort the input' dfile_unique -k v -i in.csv -o out.csv
}

@test ".t makes a key of times in every tool" {
    lines d,a 31/12/2025,1 02/01/2026,2 '2026-01-02 00:00,3' >in.csv
    lines e,d,b 20251231,2025-12-31T00:00:00,x 20260102,2026-01-02,y 20260103,2026-01-03,z >j.csv
    dfile_sort -k d.d.t -i in.csv -m <(lines d,a 1-Jan-2026,4) | cut -d , -f 2 | prints a 2 3 4 1
    dfile_unique -k d.t -i in.csv | cut -d , -f 2 | prints a 1 3
    dfile_agfunc -k d.t -c n -i in.csv | prints d,n 31/12/2025,1 02/01/2026,2
    dfile_agfunc -H -k d.d.t -c n -i in.csv | prints d,n 02/01/2026,2 31/12/2025,1
    for key in d.t d.t=e d=e.t; do
        for how in -H --threads=2; do
            dfile_join $how -k $key -f b -i in.csv -j j.csv | cut -d , -f 2,3 | prints a,b 1,x 2,y 3,y
        done
    done
    echo '( ( input ( dfile in.csv ) ) ( join ( dfile j.csv ( key-fields d.t ) ( copy-fields b ) ) ) ( output ( dfile - ) ) )' >join.ctl
    dfile_join -c join.ctl | cut -d , -f 3 | prints b x y y
    dfile_diff -k d.t -i in.csv -j j.csv -a added.csv -b deleted.csv
    holds added.csv e,d,b 20260103,2026-01-03,z
    holds deleted.csv d,a '2026-01-02 00:00,3'
    lines d,a 20260101,5 >new.csv
    lines d 20251231 >gone.csv
    dfile_apply -s -k d.t -i in.csv -n new.csv -d gone.csv | cut -d , -f 2 | prints a 5 2 3
    dfile_flow -i in.csv '( group ( by d.t ) ( n ( count ) ) )' | prints d,n 31/12/2025,1 02/01/2026,2
    dfile_flow -i in.csv '( unique d.t ) ( keep a )' | prints a 1 2
    dfile_flow -i in.csv '( window ( by d.t ) ( n ( count ) ) ) ( keep n )' | prints n 1 2 2
}

@test "a cache keeps its fields' order of day and month, and their zone" {
    KEY=$(printf '0x7%07x' $$)
    lines d,b 03/04/2026,x 03/25/2026,y >j.csv
    lines d 2026-03-04 >in.csv
    dfile_cache_create -a "$KEY" -k d.t -i j.csv
    dfile_join -a "$KEY" -k d.t -f b -i in.csv | prints d,b 2026-03-04,x
    lines d,b '2026-03-04 10:00:00,x' >j.csv
    lines d 2026-03-04T11:00:00+02:00 >in.csv
    dfile_cache_create -r -a "$KEY" -k d.t -i j.csv:zone=Europe/Oslo
    dfile_join -a "$KEY" -k d.t -f b -i in.csv | prints d,b 2026-03-04T11:00:00+02:00,x
}
