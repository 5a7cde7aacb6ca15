#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

# total VALUE... -- OPTION...: the results for one field, v, as a line of CSV.
total() {
    echo k,v >values.csv
    while [[ $1 != -- ]]; do
        echo "k,$1" >>values.csv
        shift
    done
    dfile_agfunc "${@:2}" -i values.csv -o - >result.csv && tail -n 1 result.csv
}

@test "the greatest value of a whole file, into a field of the same name" {
    plain trigger day taken
    plain latest taken
    lines '1|20260301' '2|20260309' '3|' >trigger.dat
    quietly dfile_agfunc -i trigger -o latest -M taken,taken
    holds latest.dat 20260309
}

@test "the keys that have two records, by an output filter" {
    plain swaps line system
    plain pairs line system record_count
    lines '1|23' '1|23' '12|3' '5|a' '5|a' '5|a' '5|b' '5|b' >swaps.dat
    echo "( where ( = \$record_count '2 ) )" >two.ctl
    quietly dfile_agfunc -i swaps -o pairs -k line,system -c record_count -z two.ctl
    holds pairs.dat '1|23|2' '5|b|2'
}

@test "subtotals with formats" {
    plain usage switch cycle quantity charge
    plain totals switch cycle quantity charge
    lines 'a|1|1.5|0.125' 'a|1|1|1' 'a|2|7|-0.005' >usage.dat
    quietly dfile_agfunc -i usage -o totals -k switch,cycle -s quantity,quantity,%.0f -s charge,charge,%.2f
    holds totals.dat 'a|1|3|1.13' 'a|2|7|-0.01'
}

@test "sums are exact" {
    [[ $(total 0.10 0.20 -0.30 -- -s v,s) == 0 ]]
    [[ $(total 0012 0009 -- -s v,s) == 21 ]]
    [[ $(total 9223372036854775807 9223372036854775807 2 -- -s v,s) == 18446744073709551616 ]]
    [[ $(total 1e3 ' +2.50 ' '' 25E-2 -- -s v,s -c n) == 1002.75,4 ]]
    [[ $(total 1e37 1.000000 -- -s v,s) == 10000000000000000000000000000000000001 ]]
    [[ $(total 7300000000000000102 7300000000000000101 -- -n v,a -N v,b) == 7300000000000000101,7300000000000000102 ]]
}

@test "a sum that overflows is an error" {
    fails 'field v: the sum overflows' total 6e37 6e37 -- -s v,s
    fails 'values.csv: field v: the sum overflows' total 9e37 9e37 -- -s v,s
    [[ $(total 9e37 9e37 1e-38 -9e37 -9e37 -- -s v,s) == "0.$(printf %038d 1)" ]]
    fails 'the sum overflows' total 1e30 1e-30 -- -s v,s
    DFILE_BLOCK_SIZE=4 fails 'field v: the sum overflows' total 9e37 9e37 -- -H -k k -s v,s
}

@test "averages have 15 significant digits, and formats round the exact value once" {
    [[ $(total 1 1 0 '' -- -a v,a) == 0.666666666666667 ]]
    [[ $(total 1e20 3e20 -- -a v,a -a v,b,%g) == 200000000000000000000,2e+20 ]]
    [[ $(total 0.00000001 0 -- -a v,a) == 0.000000005 ]]
    [[ $(total 2.675 -- -s v,s,%.2f -a v,a,'$%08.1f%%') == '2.68,$000002.7%' ]]
    [[ $(total 0.0149999999999999999 -0.005 -- -a v,a,%.2f) == 0.00 ]]
    [[ $(total -0.004 -- -s v,s,%.2f) == 0.00 ]]
}

@test "extremes skip empty values and keep their text" {
    [[ $(total '' 10 9 010.0 ' 9' -- -m v.a,a -M v.a,b -n v,c -N v,d) == ' 9,9,9,10' ]]
    [[ $(total '' '' -- -c n -m v,a -N v,b -s v,c -a v,d) == 2,,,, ]]
}

@test "an empty input gives no group, or one with a count of 0" {
    [[ $(total -- -k k -c n) == k,n && $(total -- -H -k k -c n) == k,n ]]
    [[ $(total -- -c n -s v,s) == 0, && $(total -- -H -c n) == 0 ]]
}

@test "a word where a number belongs shows the value and changes nothing" {
    echo old >out.csv
    lines k,v a,1 'a,"1,200"' >in.csv
    for function in -s -a -n -N; do
        fails "in.csv: record 2*field v: '1,200' can be read in two ways; give the dfile the option accounting" \
            dfile_agfunc -k k "$function" v,r -i in.csv -o out.csv
    done
    fails "'n/a' is not a number" total n/a -- -H -k k -s v,s
    holds out.csv old
}

@test "input out of order names the record and both remedies" {
    lines k b a >in.csv
    fails 'in.csv: record 2*out of order*dfile_sort -k k, or use -H' dfile_agfunc -k k -c n -i in.csv -o out.csv
    [[ ! -e out.csv ]]
}

@test "faulty functions are refused before any data is read" {
    for format in %d %s %n '%f%f' none '%*f' %.101f %a; do
        misused 'the format' total 1 -- -s "v,s,$format"
    done
    misused '-s takes FIELD,RESULT' total 1 -- -s v
    misused '-m takes FIELD,RESULT,' total 1 -- -m v,r,%f
    misused 'a name of its own' total 1 -- -k k -c K
    misused 'a function' total 1 --
    fails "unknown field 'w'" total 1 -- -s w,s
    plain out k total
    fails "unknown field 'totl'*total" dfile_agfunc -k k -s v,totl -i values.csv -o out
}

@test "CRLF after a number is harmless, and decimal commas are read and written" {
    printf 'k,v\r\na,1.5\r\na,2\r\n' >in.csv
    [[ $(dfile_agfunc -s v,s -N v,m -n v,l -i in.csv -o '-:sep=;,decimal-comma') == $'s;m;l\n3,5;2;1,5' ]]
    lines 'k;v' 'a;1,25' 'a;2' >comma.csv
    [[ $(dfile_agfunc -s v,s,%.1f -n v,l -i 'comma.csv:sep=;,decimal-comma' -o -) == $'s,l\n3.3,1.25' ]]
}

@test "a numeric key is written as it was first spelled" {
    lines k 12 9 012 12.0 '""' >in.csv
    for size in 3 100; do
        DFILE_BLOCK_SIZE=$size dfile_agfunc -H -k k.d.n -c n -i in.csv -o out.csv
        holds out.csv k,n 12,3 9,1 ,1
    done
}

@test "every function agrees with SQLite: sorted, hashed and spilled" {
    awk 'BEGIN {
        srand(8); print "k,v,w"
        for (i = 0; i < 30000; i++)
            printf "%d,%d,%s\n", rand() ^ 3 * 9000, rand() * 2000 - 700, substr("abcdefghijklmnopqrstuvwxyz", 1 + rand() * 25, 1 + rand() * 20)
    }' >in.csv
    sqlite3 -csv -header :memory: '.import in.csv t' \
        'SELECT k, count(*) n, sum(v) s, min(v + 0) lo, max(v + 0) hi, min(w) a, max(w) z FROM t GROUP BY k ORDER BY k' |
        tr -d '\r' >expected
    local functions=(-k k -c n -s 'v,s' -n 'v,lo' -N 'v,hi' -m 'w,a' -M 'w,z')
    dfile_sort -k k -i in.csv -o - | DFILE_BLOCK_SIZE=500 dfile_agfunc "${functions[@]}" -i - -o - | cmp - expected
    dfile_agfunc -H "${functions[@]}" -i in.csv -o - | cmp - expected
    for memory in 300K 1M 3M; do
        DFILE_BLOCK_SIZE=5000 dfile_agfunc -H --threads 2 --memory "$memory" "${functions[@]}" -i in.csv -o - | cmp - expected
    done
    no_temporary_files
    TMPDIR=missing fails 'TMPDIR' dfile_agfunc -H --memory 300K "${functions[@]}" -i in.csv -o out.csv
}

@test "keys come out as they went in, whatever their bytes and suffixes" {
    printf 'a,b,c\n,07,\001\n\000,07,\001\002\n\000,07,\001\002\n\001\001x\000,1.0,\n\002,3,z\n' >in.csv
    printf 'a,b,c,n\n,07,\001,1\n\000,07,\001\002,2\n\001\001x\000,1.0,,1\n\002,3,z,1\n' >expected
    for key in a,b,c a,b.a.n,c a,b.d.a,c.a.h; do
        dfile_agfunc -k "$key" -c n -i in.csv -o - | cmp - expected
        dfile_agfunc -H -k "$key" -c n -i in.csv -o - | cmp - expected
        DFILE_BLOCK_SIZE=8 dfile_agfunc -H --memory 1K -k "$key" -c n -i in.csv -o - | cmp - expected
    done
}

@test "it is a filter by default" {
    lines v 9 10 | dfile_agfunc -M v.a,hi -N v,n | prints hi,n 9,10
}

@test "the first bad number is blamed, and a rejected record counts in no result" {
    lines k,v,w a,1,1 a,2,x a,y,3 b,z,4 c,5,5 >in.csv
    for size in 7 1000; do
        for mode in -H --threads=2; do
            export DFILE_BLOCK_SIZE=$size
            fails "record 2*field w: 'x'" dfile_agfunc "$mode" -k k -s v,s -N w,m -i in.csv -o out.csv
            dfile_agfunc "$mode" -k k -c n -s v,s -N w,m --rejects bad -i in.csv -o out.csv
            holds out.csv k,n,s,m a,1,1,1 c,1,5,5
            [[ $(wc -l <bad) == 3 ]]
        done
    done
}
