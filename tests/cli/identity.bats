#!/usr/bin/env bats
# Keys of a flow's join that nearly match, or are empty.
# shellcheck disable=SC2016 # $fields are the flow's
load common

# sides INPUT JOIN...: in.csv has one key, and j.csv the others.
sides() {
    printf '%s\n' k,a "\"$1\",in" >in.csv
    { echo k,b && printf '"%s",j\n' "${@:2}"; } >j.csv
}

# gives STEPS LINE...: these values of a and b come out, in memory and spilling.
gives() {
    for memory in 1G 1; do
        dfile_flow --memory $memory -i in.csv -o out.csv "$1 ( keep a b )"
        holds out.csv a,b "${@:2}"
    done
}

# refuses PATTERN STEPS
refuses() {
    for memory in 1G 1; do
        fails "$1" dfile_flow --memory $memory -i in.csv -o refused.csv "$2"
    done
    [[ ! -e refused.csv ]]
}

@test "keys in many spellings give the answer by bytes, or a refusal whose advice works" {
    "$ROOT/tests/oracle/identity.py" 0 "$(seeds 40)"
    no_temporary_files
}

@test "a near match shows both spellings, and the suffix that it names settles it" {
    while IFS='|' read -r own other suffix; do
        sides "$own" "$other"
        refuses "record 1*k='$own' has no match, but j.csv has k='$other'; end the key with $suffix *.a.a" \
            '( join j.csv ( on k ) ( required ) )'
        gives "( join j.csv ( on k$suffix ) )" in,j
        gives '( join j.csv ( on k.a.a ) ( outer ) )' in,
    done <<'END'
012|12|.n
12|0000000000000000000000000012|.n
1.50|1.5|.n
-5|-5.0|.n
1,234.50|1234.5|.n
1.2E+3|1200|.n
12 |12|.n
2026-01-15T09:00:00|2026-01-15 09:00:00|.t
2026-01-15T09:00:00+01:00|2026-01-15T08:00:00Z|.t
20260115|20260115000000|.t
15/01/2026|2026-01-15|.t
END
}

@test "a typed date is near its digits, and a date takes its field's order of day and month" {
    sides 2026-01-15 20260115
    refuses "k='2026-01-15'*k='20260115'*.t" '( compute ( k ( date $k ) ) ) ( join j.csv ( on k ) )'
    gives '( compute ( k ( date $k ) ) ) ( join j.csv ( on k.t ) )' in,j
    sides 2026-03-04 03/04/2026 03/25/2026
    refuses "k='03/04/2026'" '( join j.csv ( on k ) )'
    sides 2026-03-04 03/04/2026 25/03/2026
    gives '( join j.csv ( on k ) )'
}

@test "among text, the advice names no suffix that would fail" {
    sides 'ab ' ab
    refuses "k='ab '*k='ab'; take the spaces off" '( join j.csv ( on k ) )'
    gives '( compute ( k ( trim $k ) ) ) ( join j.csv ( on k ) )' in,j
    sides 501 00501 SW1A
    refuses "k='501'*k='00501'; spell them alike" '( join j.csv ( on k ) )'
}

@test "ordinary keys that differ meet no error" {
    while IFS='|' read -ra keys; do
        sides "${keys[@]}"
        gives '( join j.csv ( on k ) ( outer ) )' in,
    done <<'END'
1.10|1.1|1.2.3
1.02.3|1.2.3
0001E1|10|1E1|000010
555-0100|5550100|555-100
-555|(555)|ext 12
SW1A 1AA|SW1A1AA|sw1a 1aa
10.0.0.01|10.0.0.1
A012|A12
12-03-26|2026-03-12
END
    sides 012 012 12
    gives '( join j.csv ( on k ) )' in,j
}

@test "a search that finds its key, but no bound, is no near match" {
    lines k,a 012,5 >in.csv
    lines k,b 012,7 12,1 >j.csv
    gives '( join j.csv ( on k ) ( as-of a b ) ( outer ) )' 5,
    lines k,b 12,1 >j.csv
    refuses "k='012'" '( join j.csv ( on k ) ( as-of a b ) )'
}

@test "a full join's leftover is near a key that matched" {
    sides 12 12 012
    refuses "k='012' of j.csv has no match, but the input has k='12'" '( join j.csv ( on k ) ( full ) )'
    gives '( join j.csv ( on k.n ) ( full ) )' in,j in,j
    gives '( join j.csv ( on k.a.a ) ( full ) )' in,j ,j
}

@test "wholly empty keys on both sides are an error, unless the join says what they mean" {
    lines k,m,a 1,,x ,,y >in.csv
    lines k,m,b ,,p 1,,q ,,r >j.csv
    for key in 'k m' 'k.n m.t' 'k.a.a m'; do
        refuses 'in.csv: record 2*( empty-keys skip )*( empty-keys match )' "( join j.csv ( on $key ) )"
        gives "( join j.csv ( on $key ) ( empty-keys match ) )" x,q y,p y,r
        gives "( join j.csv ( on $key ) ( empty-keys skip ) ( full ) )" x,q y, ,p ,r
    done
    gives '( join j.csv ( on k m ) ( where ( = $b q ) ) ( outer ) )' x,q y,
    gives '( join j.csv ( on ) ( first ) ( fields b ) )' x,p y,p
    refuses "'drop'*skip" '( join j.csv ( on k m ) ( empty-keys drop ) )'
    sides '  ' '  '
    refuses 'the key is empty' '( join j.csv ( on k ) )'
    gives '( join j.csv ( on k ) ( empty-keys skip ) ( outer ) )' in,
}

@test "dfile_join still matches bytes, and empty keys" {
    lines k,a ,x 012,y >in.csv
    lines k,b ,p 12,q >j.csv
    dfile_join -H -m O -k k -f b -i in.csv -j j.csv | prints k,a,b ,x,p 012,y,
}
