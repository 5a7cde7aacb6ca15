#!/usr/bin/env bats
# The planner's passes, by the plans that --explain prints. flow_random.bats checks their results at large.
# shellcheck disable=SC2016 # $fields are the flow's
load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    lines region,name 0,north 1,south 2,east 3,west 4,centre >region.csv
    awk 'BEGIN { print "sub,region,plan,since"
        for (i = 0; i < 3000; i++) printf "%d,%d,p%d,20%d-01-15\n", i, i % 5, i % 7, 20 + i % 3 }' >sub.csv
    awk 'BEGIN { print "id,sub,kind,qty"
        for (i = 0; i < 60000; i++) printf "%d,%d,%s,%d\n", i, i * 7919 % 3000, i % 4 ? "VOICE" : "DATA", i % 101 }' >usage.csv
}

setup() {
    common_setup
    ln -s "$BATS_FILE_TMPDIR"/*.csv .
}

# brief: leaves the fields, sizes, lines and last write out of a plan.
brief() {
    sed -E 's/; (gives|about|line|is stream) [^;]*//g; /write -$/d'
}

# plan [OPTION...] STEP...: prints the plan. The flow must give what it gives as written.
plan() {
    dfile_flow "$@" >rewritten 2>&1 && dfile_flow --no-optimize "$@" | cmp - rewritten || echo 'the results differ'
    dfile_flow --explain "$@" | brief
}

# unchanged [OPTION...] STEP...: no pass touches it.
unchanged() {
    dfile_flow --explain --no-optimize "$@" >written
    dfile_flow --explain "$@" | brief | diff -u <(brief <written) -
}

# shows TEXT: standard input is that text, less its first line and its margin.
shows() {
    diff -u <(sed '1d; s/^        //' <<<"$1") -
}

JOIN_SUB='( join sub.csv ( on sub ) )'
JOIN_USAGE='( join usage.csv ( on sub ) )'
TOTAL='( group ( by plan ) ( total ( sum $qty ) ) )'

@test "--explain gives each step's fields, size and line, and what was done to it" {
    head -n 2101 usage.csv >some.csv
    dfile_flow --explain -i some.csv "$JOIN_SUB" '( where ( = $plan p1 ) )' '( keep id )' | shows '
        1 read sub.csv; gives sub plan; about 3000 records; line 1
        2 where ( = $plan p1 ); gives sub; about 430 records; line 2
            (moved ahead of the join on line 1)
        3 read some.csv; gives id sub; about 2100 records
        4 join sub.csv inner on sub; from 2, 3; gives id; about 300 records; line 1
        5 keep; gives id; about 300 records; line 3
        6 write -; about 300 records'
}

@test "filters: each term goes to its own file, under the name that it was written with" {
    plan -i usage.csv '( join sub.csv ( on sub ) ( fields ( tariff plan ) ) )' '( compute ( twice ( * 2 $qty ) ) )' \
        '( where ( and ( = $kind DATA ) ( = $tariff p1 ) ( > $twice 5 ) ) )' | shows '
        1 read sub.csv
        2 where ( = $tariff p1 )
            (moved ahead of the join on line 1)
        3 read usage.csv
        4 where ( = $kind DATA )
            (moved ahead of the join on line 1)
        5 join sub.csv inner on sub; from 2, 4
        6 compute twice
        7 where ( > $twice 5 )'
}

@test "filters: a term that can fail sends a copy ahead, unless that would drop little" {
    plan -i usage.csv "$JOIN_SUB" '( where ( > $qty 50 ) )' | shows '
        1 read sub.csv
        2 read usage.csv
        3 where ( > $qty 50 )
            (moved ahead of the join on line 1)
        4 join sub.csv inner on sub; from 1, 3
        5 where ( > $qty 50 )'
    unchanged -i usage.csv "$JOIN_SUB" '( where ( > $qty 2 ) )'
}

@test "filters: one on a computed field sends its formula ahead, unless a field would round that" {
    plan -i usage.csv "$JOIN_SUB" '( compute ( start ( year $since ) ) ( age ( - 2026 $start ) ) )' \
        '( rename ( years age ) ) ( compute ( since 1 ) ) ( where ( > $years 5 ) )' | shows '
        1 read sub.csv
        2 where ( > ( - 2026 ( year $since ) ) 5 )
            (moved ahead of the join on line 1)
        3 read usage.csv
        4 join sub.csv inner on sub; from 2, 3
        5 compute start age
        6 rename
        7 where ( > $years 5 )
            (moved ahead of the compute on line 3)
        8 compute since'
    unchanged -i usage.csv "$JOIN_SUB" '( compute ( third ( / $qty 3 ) ) ) ( where ( = $third 0.333333333333333 ) )'
}

@test "an order that is declared by number has no codes in it, which a sort would take for text" {
    lines k 2 0001E1 30 >in.csv
    for option in --no-optimize --threads=1; do
        fails "record 2*'0001E1' may be a code" dfile_flow "$option" -i in.csv:sorted=k.n '( sort k )'
    done
    dfile_flow -i in.csv '( sort k )' | prints k 2 30 0001E1
}

@test "filters: an or gives each side what it implies" {
    plan -i usage.csv "$JOIN_SUB" '( where ( or ( and ( = $kind DATA ) ( = $plan p1 ) ) ( and ( < $qty 9 ) ( = $plan p2 ) ) ) )' |
        shows '
        1 read sub.csv
        2 where ( or ( = $plan p1 ) ( = $plan p2 ) )
            (moved ahead of the join on line 1)
        3 read usage.csv
        4 where ( or ( = $kind DATA ) ( < $qty 9 ) )
            (moved ahead of the join on line 1)
        5 join sub.csv inner on sub; from 2, 4
        6 where ( or ( and ( = $kind DATA ) ( = $plan p1 ) ) ( and ( < $qty 9 ) ( = $plan p2 ) ) )'
    unchanged -i usage.csv "$JOIN_SUB" '( where ( or ( = $kind DATA ) ( = $plan p1 ) ) )'
}

@test "filters: one on the key passes a sort, a group, a top and a unique" {
    plan -i usage.csv '( unique kind qty ) ( top 9 ( by kind ) ( order qty ) ) ( group ( by kind ) ( n ( count ) ) )' \
        '( where ( = $kind DATA ) )' | shows '
        1 read usage.csv
        2 where ( = $kind DATA )
            (moved ahead of the unique on line 1)
        3 unique by kind,qty
        4 top 9 by kind in the order qty
        5 group streaming, by kind
            (its records come in the order of its key)'
}

@test "filters: none passes a step that would then see or choose other records" {
    for step in '( write copy.csv )' '( check ( >= $qty 0 ) )' '( divert ( = $qty 1 ) one.csv )' '( limit 9 )' '( unique sub )' \
        '( unique kind ( duplicates twice.csv ) )' '( top 2 ( by sub ) ( order qty ) )' '( compute ( kind ( lower $kind ) ) )' \
        '( window ( n ( row-number ) ) )' '( join sub.csv ( on sub ) ( '{required,unique,full,'unmatched lost.csv'}' ) )'; do
        DFILE_PASSES=filters unchanged -i usage.csv "$step" '( where ( = $kind DATA ) )'
    done
    for manner in outer first last; do
        DFILE_PASSES=filters unchanged -i usage.csv "( join sub.csv ( on sub ) ( $manner ) )" '( where ( = $plan p1 ) )'
    done
    DFILE_PASSES=filters unchanged -i usage.csv "$JOIN_SUB" '( where ( < ( record-number ) 9 ) )'
}

@test "filters: a copy passes what it cannot judge, so a guard still guards and a bad value still fails" {
    lines k,a,d 1,6,0 2,6,2 3,x,1 4,6,9 >in.csv
    export DFILE_PASSES=filters
    lines k 2 4 >keys.csv
    plan -i in.csv '( join keys.csv ( on k ) ) ( where ( > ( / $a $d ) 1 ) )' | shows '
        1 read keys.csv
        2 read in.csv
        3 where ( > ( / $a $d ) 1 )
            (moved ahead of the join on line 1)
        4 join keys.csv inner on k; from 1, 3
        5 where ( > ( / $a $d ) 1 )'
    holds rewritten k,a,d 2,6,2
    lines k 2 3 >keys.csv
    fails "record 3 (line 4): field a: 'x'" dfile_flow -i in.csv '( join keys.csv ( on k ) ) ( where ( > ( / $a $d ) 1 ) )'
}

@test "filters: one that passes a sort brings no bad record ahead of a limit" {
    awk 'BEGIN { print "k,kind,d"; for (i = 0; i < 200000; i++) print i "," (i % 1000 ? "a" : "b") "," (i < 199000) }' >in.csv
    dfile_flow -i in.csv '( sort k.n ) ( where ( = $kind b ) ) ( compute ( q ( / 1 $d ) ) ) ( limit 1 )' | prints k,kind,d,q 0,b,1,1
}

@test "filters: with rejects, a term moves only if no record that it drops could be rejected first" {
    plan --rejects bad -i usage.csv "$JOIN_SUB" '( where ( and ( = $plan p1 ) ( > $qty 50 ) ( = $kind DATA ) ) )' | shows '
        1 read usage.csv
        2 read sub.csv
        3 where ( = $plan p1 )
            (moved ahead of the join on line 1)
        4 where ( > $qty 50 ); from 1
            (moved ahead of the join on line 1)
        5 join sub.csv inner on sub; from 3, 4
        6 where ( and ( > $qty 50 ) ( = $kind DATA ) )'
    unchanged --rejects bad -i usage.csv '( compute ( twice ( * 2 $qty ) ) ) ( where ( = $kind DATA ) )'
}

@test "sorts: one goes if nothing sees its order, or if the records have it" {
    plan -i usage.csv '( sort qty )' '( group ( by kind ) ( n ( count ) ) )' '( sort kind.a.a )' | shows '
        1 read usage.csv
            (the sort on line 1 is left out, as nothing sees its order)
        2 group by kind
            (the sort on line 3 is left out, as these are in that order)'
    for total in '( first $id )' '( list $qty + )' '( max $qty )'; do
        unchanged -i usage.csv "( sort qty ) ( group ( by kind ) ( x $total ) )"
    done
}

@test "sorts: windows with one order share one" {
    plan -i usage.csv '( window ( by sub ) ( order qty ) ( n ( row-number ) ) )' \
        '( window ( by sub ) ( order qty ) ( m ( running-sum $n ) ) )' | grep -E 'sort' | prints \
            '3 sort by sub,qty' '    (the sort on line 2 is left out, as these are in that order)'
}

@test "tops: a sort before a limit becomes one, once a filter is out of the way" {
    plan -i usage.csv '( sort qty.d )' '( where ( = $kind DATA ) )' '( keep id )' '( limit 3 )' | shows '
        1 read usage.csv
        2 where ( = $kind DATA )
            (moved ahead of the sort on line 1)
        3 top 3 in the order qty.d
            (in place of a sort, for the limit on line 4)
        4 keep
        5 limit 3'
    unchanged -i usage.csv '( sort qty.d ) ( write all.csv ) ( limit 3 )'
}

@test "joins: under a group the largest file passes through, and the others are held" {
    plan -i region.csv '( join sub.csv ( on region ) )' "$JOIN_USAGE" "$TOTAL" | shows '
        1 read region.csv
        2 read sub.csv
        3 join region.csv inner on region; from 1, 2
            (reordered, as nothing sees the order of its records)
        4 read usage.csv
        5 join sub.csv inner on sub; from 3, 4
            (reordered, as nothing sees the order of its records)
        6 keep
        7 group by plan'
}

@test "joins: a computed key or maximum does not see the order, but a first value, a place or an output does" {
    plan -i sub.csv "$JOIN_USAGE" '( compute ( y ( year $since ) ) ) ( group ( by y kind.d ) ( most ( max ( number $qty ) ) ) )' |
        grep reordered
    for steps in '( keep id )' '( group ( x ( first $id ) ) )' '( group ( x ( sum ( record-number ) ) ) )' \
        '( compute ( y ( round $qty ( mod $id 2 ) ) ) ) ( group ( by y ) ( n ( count ) ) )'; do
        DFILE_PASSES=joins unchanged -i sub.csv "$JOIN_USAGE" "$steps"
    done
}

@test "joins: a key that is split between two joins still matches where one part is empty" {
    awk 'BEGIN { print "a,b"; for (i = 0; i < 40; i++) print (i % 2 ? "x" : "") ",b" i % 20 }' >both.csv
    awk 'BEGIN { print "b"; for (i = 0; i < 900; i++) print "b" i }' >bs.csv
    DFILE_PASSES=joins plan -i both.csv '( join bs.csv ( on b ) ) ( join both.csv ( on a b ) )' '( group ( by a ) ( n ( count ) ) )' |
        grep -E 'reordered|differ' | uniq | prints '    (reordered, as nothing sees the order of its records)'
    holds rewritten a,n ,40 x,40
}

@test "joins: keys that nearly match, past the preview, are a fault just where they are one as written" {
    rm usage.csv
    awk 'NR == 40000 { print "odd,07,DATA,5" } 1' "$BATS_FILE_TMPDIR/usage.csv" >usage.csv
    for memory in 1G 1K; do
        # The odd record is only on the join side, where nothing looks for it.
        plan --memory "$memory" -i sub.csv "$JOIN_USAGE" "$TOTAL" | grep -E 'reordered|differ' | prints \
            '    (reordered, as nothing sees the order of its records)'
        plan --memory "$memory" -i sub.csv "$JOIN_USAGE" '( where ( = $qty 5 ) ) ( write o.csv ( append ) ) ( limit 1 )' |
            grep -E 'moved|differ' | prints \
                '    (moved ahead of the join on line 1)'

        # Here it looks for its subscriber, though the planner holds it.
        steps=(-i usage.csv '( where ( and ( = $qty 5 ) ( = $kind DATA ) ) )' "$JOIN_SUB" "$TOTAL")
        DFILE_PASSES=joins dfile_flow --explain "${steps[@]}" | grep reordered
        DFILE_PASSES=joins fails "usage.csv: record 39999*sub='07' has no match, but sub.csv has sub='7'" \
            dfile_flow --memory "$memory" -o out.csv "${steps[@]}"
        [[ ! -e out.csv ]]
    done
    no_temporary_files
}

@test "joins: those with odd keys in their previews stay as written, and so does their order after a pipe" {
    lines sub,plan 7,a 07,b >odd.csv
    unchanged -i usage.csv '( join odd.csv ( on sub ) ) ( where ( = $plan b ) )'
    dfile_flow --explain "$JOIN_USAGE $JOIN_SUB" '( where ( and ( = $kind DATA ) ( = $plan p1 ) ) )' "$TOTAL" <<<$'sub\n7' |
        brief | shows '
        1 read sub.csv
        2 where ( = $plan p1 )
            (moved ahead of the join on line 1)
        3 read usage.csv
        4 read -
        5 sift by sub; from 2, 4
            (for the join on line 1, which few would match)
        6 join usage.csv inner on sub; from 3, 5
        7 where ( = $kind DATA )
            (moved ahead of the join on line 1)
        8 join sub.csv inner on sub; from 2, 7
        9 group by plan'
}

@test "sifts: a small input sifts a large side where the order is seen, whatever the join's kind" {
    for manner in inner outer semi anti first required; do
        plan -i sub.csv '( where ( < $sub 30 ) )' "( join usage.csv ( on sub ) ( $manner ) )" | grep -A1 -E 'sift|differ' | prints \
            '4 sift by sub; from 2, 3' '    (for the join on line 2, which few would match)'
    done
    unchanged -i sub.csv '( where ( < $sub 30 ) ) ( join usage.csv ( on sub ) ( full ) )'
    unchanged -i sub.csv '( where ( < $sub 30 ) ) ( join usage.csv ( on sub ) ) ( limit 1 )'
}

@test "sifts: a short list of keys is not taken for all that there are" {
    lines id 5 50 500 >wanted.csv
    plan -i wanted.csv '( join usage.csv ( on id ) )' | grep 'sift by id'
}

@test "sifts: a small side sifts the input before that is grouped" {
    plan -i usage.csv '( group ( by sub ) ( n ( count ) ) )' '( join sub.csv ( on sub ) ( where ( = $plan p1 ) ) )' | shows '
        1 read sub.csv
        2 where ( = $plan p1 )
        3 read usage.csv
        4 sift by sub; from 2, 3
            (for the join on line 2, which few would match)
        5 group by sub
        6 join sub.csv inner on sub; from 2, 5'
}

@test "sifts: the keys come from where they are fewest, and one sift leads to another" {
    plan '( stream totals ( read usage.csv ) ( group ( by sub ) ( n ( count ) ) ) )' \
        '( stream b ( read usage.csv ) ( join sub.csv ( on sub ) ( where ( < $sub 600 ) ) ) ( join totals ( on sub ) ) )' |
        shows '
        1 read sub.csv
        2 where ( < $sub 600 )
        3 read usage.csv
        4 sift by sub; from 2, 3
            (for the join on line 2, which few would match)
        5 group by sub
        6 read usage.csv
            (again, which is cheaper than keeping its records)
        7 join sub.csv inner on sub; from 2, 6
        8 join totals inner on sub; from 5, 7'
    plan -i usage.csv '( group ( by sub kind ) ( n ( count ) ) )' "$JOIN_SUB" '( join region.csv ( on region ) )' \
        '( where ( = $name west ) )' | grep -v '^ ' | shows '
        1 read region.csv
        2 where ( = $name west )
        3 read sub.csv
        4 sift by region; from 2, 3
        5 read usage.csv
        6 sift by sub; from 4, 5
        7 group by sub,kind
        8 join sub.csv inner on sub; from 4, 7
        9 join region.csv inner on region; from 2, 8'
}

@test "sifts: one part of a key will do, where the whole is too common" {
    awk 'BEGIN { print "id,region"; for (i = 0; i < 60000; i++) print i "," i % 5 }' >cell.csv
    plan '( stream west ( read sub.csv ) ( join region.csv ( on region ) ( where ( = $name west ) ) ) )' \
        '( stream calls ( read usage.csv ) ( join cell.csv ( on id ) ) ( join west ( on sub region ) ) )' |
        grep -v '^ ' | shows '
        1 read region.csv
        2 where ( = $name west )
        3 read sub.csv
        4 join region.csv inner on region; from 2, 3
        5 read usage.csv
        6 sift by sub; from 4, 5
        7 read cell.csv
        8 sift by id; from 6, 7
        9 join cell.csv inner on id; from 8, 6
        10 join west inner on sub,region; from 4, 9'
}

@test "sifts: one by bytes does not split a group by number" {
    lines v 1.0 1.0 2.0 >few.csv
    lines v,p 1,1 1,0 2,0 3,0 4,0 5,0 6,0 7,0 8,0 >in.csv
    DFILE_PASSES=sifts dfile_flow -i in.csv '( compute ( v ( round $v $p ) ) ) ( group ( by v ) ( n ( count ) ) )
        ( join few.csv ( on v.a.a ) ( semi ) )' | prints v,n 1.0,2
}

@test "reads: a file is read once, unless a stream would wait for it" {
    plan '( stream a ( read usage.csv ) ( where ( = $kind DATA ) ) ( write data.csv ) )' \
        '( stream b ( read usage.csv ) ( group ( n ( count ) ) ) )' | shows '
        1 read usage.csv
        2 where ( = $kind DATA )
        3 write data.csv
        4 group; from 1'
    plan '( stream totals ( read usage.csv ) ( group ( by sub ) ( n ( count ) ) ) )' \
        '( stream b ( read usage.csv ) ( join totals ( on sub ) ) )' | shows '
        1 read usage.csv
        2 group by sub
        3 read usage.csv
            (again, which is cheaper than keeping its records)
        4 join totals inner on sub; from 2, 3'
}

@test "reads: a stream that a limit stops does not meet the records that another reads on to" {
    dfile_flow '( stream a ( read usage.csv ) ( compute ( q ( / 1 ( - $id 59999 ) ) ) ) ( limit 1 ) ( write one.csv ) )
        ( stream b ( read usage.csv ) ( group ( n ( count ) ) ) )' | prints n 60000
}

@test "methods: a join, a unique and a group stream in a declared order" {
    dfile_flow -i usage.csv -o by-sub.csv '( sort sub.a.a )'
    dfile_flow -i sub.csv -o subs.csv '( sort sub.a.a )'
    plan -i by-sub.csv:sorted=sub '( join subs.csv:sorted=sub ( on sub.a.a ) )' '( group ( by sub ) ( n ( count ) ) )' \
        '( unique sub )' | shows '
        1 read by-sub.csv
        2 merge-join subs.csv:sorted=sub inner on sub.a.a
            (its records come in the order of its key)
        3 group streaming, by sub
            (its records come in the order of its key)
        4 unique streaming, by sub
            (its records come in the order of its key)'
    unchanged -i by-sub.csv:sorted=sub '( group ( by sub.d ) ( n ( count ) ) )'
}

@test "a bad record past a limit that cannot stop the reading fails the run, even if a join spills" {
    for memory in 1G 1K; do
        fails 'division by zero' dfile_flow --memory "$memory" -i usage.csv -o out.csv '( write copy.csv )' "$JOIN_SUB" \
            '( compute ( q ( / 1 ( - $id 59999 ) ) ) ) ( limit 1 )'
    done
}

@test "a step that sets records aside may follow a limit, and get none" {
    DFILE_BLOCK_SIZE=700 dfile_flow -i usage.csv '( where ( = $id 999 ) ) ( limit 1 ) ( divert ( = $qty 0 ) none.csv ) ( keep id )' |
        prints id 999
}

@test "methods: a sorted join side gives its rejects once" {
    lines k,b x,1 y,2,surplus >side.csv
    lines k x >in.csv
    dfile_flow --rejects bad '( stream side ( read side.csv:sorted=k ) )' \
        '( stream joined ( read in.csv:sorted=k ) ( join side ( on k.a.a ) ) )' | prints k,b x,1
    wc -l <bad | prints 1
}

@test "methods: a merge heeds the rule for empty keys" {
    lines k,a ,1 x,2 >in.csv
    lines k,b ,3 x,4 >side.csv
    merge() { "$1" -i in.csv:sorted=k "( join side.csv:sorted=k ( on k.a.a ) $2 )"; }
    merge plan '( empty-keys skip )' | grep merge-join
    holds rewritten k,a,b x,2,4
    merge dfile_flow '( empty-keys match )' | prints k,a,b ,1,3 x,2,4
    fails 'the key is empty, and so is one in side.csv' merge dfile_flow ''
}

@test "DFILE_PASSES refuses a pass that there is not" {
    DFILE_PASSES=filters,jions fails 'DFILE_PASSES: *jions*joins' dfile_flow -i sub.csv '( limit 1 )'
}
