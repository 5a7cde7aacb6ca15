#!/usr/bin/env bats
# The join step.
# shellcheck disable=SC2016 # $fields are the flow's
load common
load pages

# flow STEPS LINE...: the flow makes these lines of in.csv, with no warning, in memory and spilling.
flow() {
    for memory in 1G 1; do
        dfile_flow --strict --memory $memory -i in.csv "$1" >out.csv
        holds out.csv "${@:2}"
    done
}

# refuses PATTERN STEPS
refuses() {
    for memory in 1G 1; do
        fails "$1" dfile_flow --memory $memory -i in.csv -o refused.csv "$2"
    done
    [[ ! -e refused.csv ]]
}

@test "the examples in the page of joins print what they show" {
    check_example "$ROOT/man/dfile_flow_join.5"
}

@test "random joins agree with SQLite at any threads and memory" {
    "$ROOT/tests/oracle/joins.py" 0 "$(seeds 60)"
    no_temporary_files
}

@test "a match that starts with a comparison has the outcome of trying each pair" {
    "$ROOT/tests/oracle/join_conditions.py" 0 "$(seeds 30)"
}

@test "one large key takes scratch space in proportion to its records" {
    ulimit -f 50000
    MEASURE=scratch "$ROOT/tests/long/join_growth.py" 2000 128K \
        'five keys.* k . +. semi|one key.*(as-of x low .|x low wide . . full . . last .) *$'
}

@test "a join far larger than its memory divides its partitions, and agrees with SQLite" {
    awk 'BEGIN { print "k,x"; for (i = 0; i < 40000; i++) print (i % 50 ? i * 7919 % 90000 : 5) "," i }' >in.csv
    awk 'BEGIN { print "k,y"; for (i = 0; i < 70000; i++) print (i % 9 ? i * 31 % 50000 : 7) "," i }' >j.csv
    sqlite3 -csv -header :memory: '.import in.csv i' '.import j.csv j' 'CREATE INDEX keys ON j (k)' \
        'SELECT k, x, y FROM i LEFT JOIN j USING (k) ORDER BY i.rowid, j.rowid' \
        '.headers off' 'SELECT k, NULL, y FROM j WHERE k NOT IN (SELECT k FROM i) ORDER BY rowid' | tr -d '\r' >expected
    for options in '--threads 2 --memory 3M' '--threads 1 --memory 300K' '--threads 3 --memory 100K'; do
        # shellcheck disable=SC2086 # the options are words
        dfile_flow $options -i in.csv '( join j.csv ( on k ) ( full ) )' | cmp - expected
    done
}

@test "a join that needs one match tries no pair after it" {
    lines k,x a,6 >in.csv
    lines k,y a,9 a,2 a,0 a,3 >j.csv
    local match='( match ( > ( / $x $y ) 1 ) )'
    for memory in 1G 1K; do
        dfile_flow --memory $memory -i in.csv "( join j.csv ( on k ) ( first ) $match )" | prints k,x,y a,6,2
        dfile_flow --memory $memory -i in.csv "( join j.csv ( on k ) ( last ) $match )" | prints k,x,y a,6,3
        fails 'division by zero' dfile_flow --memory $memory -i in.csv "( join j.csv ( on k ) $match )"
    done
}

@test "overlaps excludes both ends, and goes by value" {
    lines id,from,until 1,2026-03-01,2026-03-10 '2,2026-03-09 23:00,2026-03-10 00:01' 3,2026-03-12,2026-03-12 4,2026-03-10, \
        5,,2026-01-01 >in.csv
    lines price,low,high old,2026-01-01,2026-03-10 none,2026-03-05,2026-03-05 new,2026-03-10, >j.csv
    dfile_flow -i in.csv '( join j.csv ( overlaps from until low high ) ( outer ) ) ( keep id price )' |
        prints id,price 1,old 2,old 2,new 3, 4,new 5,
    fails "no match in j.csv for from='2026-03-12', until='2026-03-12'" \
        dfile_flow -i in.csv -o out.csv '( join j.csv ( overlaps from until low high ) ( required ) )'
    refuses 'FROM UNTIL LOW HIGH' '( join j.csv ( overlaps from low high ) )'
}

@test "rejects and their counts are the same whether or not joins spill" {
    awk 'BEGIN { print "k,x,note"; for (i = 0; i < 3000; i++)
        print i % 101 ? "k" i % 500 "," (i % 37 ? i : "bad") ",\"a, " i "\"" : "short" }' >in.csv
    awk 'BEGIN { print "k,y"; for (i = 0; i < 1000; i++) print "k" i % 500 "," (i % 97 ? i : "worse") }' >j.csv
    for memory in 1G 1K; do
        DFILE_BLOCK_SIZE=4000 dfile_flow --memory $memory --stats --rejects rejects.$memory -i in.csv -o out.$memory.csv \
            '( join j.csv ( on k ) ) ( join j.csv ( on k ) ( fields ( z y ) ) ( match ( > $z 1 ) ) )' \
            '( compute ( sum ( + $x $y ) ) ) ( keep sum )' 2>stats.$memory
    done
    grep -q 'join.*spilled=[1-9]' stats.1K
    grep -q 'record 38 (line 39).*k37,bad,"a, 37"$' rejects.1K
    cmp rejects.1G rejects.1K
    cmp out.1G.csv out.1K.csv
    diff <(grep 'read=.*rejected' stats.1G) <(grep 'read=.*rejected' stats.1K)
}

@test "mistakes in a join are placed and explained" {
    lines k,v a,1 >in.csv
    lines k,v,low,high,price a,2,1,3,9 >j.csv
    refuses "1:25: *'feilds'*fields" '( join j.csv ( on k ) ( feilds price ) )'
    refuses "1:32: *'prise'*price" '( join j.csv ( on k ) ( fields prise ) )'
    refuses "1:19: in.csv*'price'" '( join j.csv ( on price ) )'
    refuses 'say how records match' '( join j.csv ( fields price ) )'
    refuses "has a field 'v' already*( fields ( other_v v ) )" '( join j.csv ( on k ) )'
    refuses "1:32: the input has a field 'v' already" '( join j.csv ( on k ) ( fields ( v price ) ) )'
    refuses '1:38: *price' '( join j.csv ( on k ) ( fields price price ) )'
    refuses 'INPUT-FIELD JOIN-FIELD' '( join j.csv ( on ( k ) ) )'
    refuses 'NEW OLD' '( join j.csv ( on k ) ( fields ( a b c ) ) )'
    for pair in 'outer ) ( semi' 'first ) ( unique' 'required ) ( unmatched u.csv' 'outer ) ( unmatched u.csv' \
        'anti ) ( required' 'as-of v low ) ( between v low high'; do
        refuses 'cannot both be given' "( join j.csv ( on k v ) ( $pair ) )"
    done
    refuses 'suffixes must agree' '( join j.csv ( on ( v.n v.a.a ) ) )'
    refuses 'leave out .d' '( join j.csv ( as-of v.d low ) )'
    refuses 'leave out .n' '( join j.csv ( longest-prefix v.n low ) )'
    refuses "unknown field 'high'" '( join j.csv ( on k ) ( fields low ) ( match ( > $high 1 ) ) )'
    flow '( join j.csv ( on k ) ( semi ) )' k,v a,1
}

@test "bad data names its record, and both of two matches" {
    lines k,at a,5 b,5 >in.csv
    lines k,since,price a,1,9 c,1,7 c,1,6 a,1,8 >j.csv
    for clause in '( unique )' '( as-of at since )'; do
        refuses "join: in.csv: record 1*two matches in j.csv for k='a'*record 1 of j.csv (*'9') and record 4 of j.csv (*'8')" \
            "( join j.csv ( on k ) $clause )"
    done
    refuses "in.csv: record 2*no match in j.csv for k='b'" '( join j.csv ( on k ) ( required ) ) ( limit 1 )'
    refuses "j.csv: record 1*field k*'a'" '( join j.csv ( on ( at.n k ) ) ( fields price ) )'
    refuses "in.csv: record 2*field k*'b'" '( join j.csv ( on ) ( fields price ) ) ( where ( != $k a ) ) ( compute ( x ( + $k 1 ) ) )'
    flow '( join j.csv ( on k ) ( where ( != $price 8 ) ) ( unique ) )' k,at,since,price a,5,1,9
}

@test "a rejected record is set aside once, however many pairs it has" {
    lines k,at a,5 a,soon a,7 >in.csv
    lines k,since,price a,1,9 a,never,0 a,6,8 >j.csv
    for memory in 1G 1; do
        run dfile_flow --memory $memory --rejects bad -i in.csv -o out.csv '( join j.csv ( on k ) ( as-of at.n since ) )'
        holds out.csv k,at,since,price a,5,1,9 a,7,6,8
        cut -f 3 bad | prints a,soon a,never,0
        run dfile_flow --memory $memory --rejects bad -i in.csv -o out.csv \
            '( join j.csv ( on k ) ( fields price ) ( outer ) ( match ( > ( + $at 2 ) $price ) ) )'
        holds out.csv k,at,price a,5,0 a,7,0 a,7,8
        cut -d ' ' -f 1-3 bad | cut -f 1 | prints 'in.csv: record 2'
    done
}

@test "number fields join as numbers, and copies keep their types" {
    lines id 12 7 >in.csv
    lines id,price 012,10 012,9 3.50,1 >j.csv
    flow '( compute ( id ( number $id ) ) ) ( join j.csv ( on id ) ( full ) )' id,price 12,10 12,9 7, 3.5,1
    flow '( stream j ( read j.csv ) ( compute ( id ( number $id ) ) ( price ( round $price 1 ) ) ) )
          ( stream all ( join j ( on id ) ) ( sort price ) )' id,price 12,9.0 12,10.0
}

@test "bounds go by value, unless a suffix asks for bytes" {
    lines weight 12 >in.csv
    lines from,band 2,small 10,large 100,huge >j.csv
    flow '( join j.csv ( as-of weight from ) )' weight,from,band 12,10,large
    flow '( join j.csv ( as-of weight.n from ) )' weight,from,band 12,10,large
    flow '( join j.csv ( as-of weight.a.a from ) )' weight,from,band 12,100,huge
}

@test "one record's matches may fill many frames, whatever is chosen from them" {
    lines k,v a,1 b,2 c,3 b,4 >in.csv
    { echo k,n,pad && seq -f "b,%.0f,$(printf %040d 0)" 15000; } >j.csv
    join -t , <(lines b,2 b,4) <(tail -n +2 j.csv) >expected
    for options in --threads=1 --threads=13 --memory=300K; do
        dfile_flow $options -i in.csv '( join j.csv ( on k ) )' | tail -n +2 | cmp - expected
        dfile_flow $options -i in.csv '( join j.csv ( on k ) ( match ( = ( mod $n ( * $v 1700 ) ) 1 ) ) ( last ) ( outer ) )' |
            cut -d , -f 1-3 | prints k,v,n a,1, b,2,13601 c,3, b,4,13601
        dfile_flow $options -i in.csv '( join j.csv ( on k ) ( match ( = $n ( * $v 7000 ) ) ) ( anti ) )' | prints k,v a,1 c,3 b,4
    done
}

@test "bounds that differ only past their first eight bytes are told apart" {
    # Runs of 1 to 40 bounds start alike. Values fall before, on, between and after them.
    for run in 1 2 3 4 5 8 9 17 40; do
        seq -f "$run-éééé-%.0f" 3 3 $((3 * run)) >>bounds
        seq -f "$run-éééé-%.0f" 0 $((4 * run)) >>values
    done
    { echo v && cat values; } >in.csv
    { echo low,high && sed 's/.*/&,&5/' bounds; } >j.csv
    while IFS='|' read -r search condition limit; do
        sqlite3 -csv :memory: '.import in.csv i' '.import j.csv j' \
            "SELECT v, low FROM i, j WHERE low IN (SELECT low FROM j WHERE $condition ORDER BY low DESC LIMIT $limit)
             ORDER BY i.rowid, j.rowid" | tr -d '"\r' >expected
        dfile_flow -i in.csv "( join j.csv $search ( fields low ) )" | tail -n +2 | cmp - expected
    done <<'END'
( as-of v low )|low <= v|1
( longest-prefix v low )|instr(v, low) = 1|1
( between v low high )|v BETWEEN low AND high|-1
END
}

@test "the counts account for every record" {
    lines k a b c >in.csv
    lines k,w a,1 a,2 z,3 >j.csv
    run dfile_flow --stats --memory 1 -i in.csv -o out.csv '( join j.csv ( on k ) ( unmatched u.csv ) )'
    [[ $output == *'join j.csv in=3 out=2 unmatched=2 aside=2 '*spilled=[1-9]* ]]
    run dfile_flow --explain -i in.csv '( join j.csv ( on k ) ( as-of k w ) ( outer ) )'
    [[ $output == *'join j.csv outer on k, as-of k, unique'* ]]
}
