#!/usr/bin/env bats
# The engine, and its plainer steps. Random flows are checked against SQLite in flow_random.bats.
# shellcheck disable=SC2016,SC2154 # $fields and ${VARIABLES} are the flow's; bats sets stderr
load common
load pages

# 30,000 records whose keys repeat, and some of whose values are long.
many() {
    awk 'BEGIN { srand(7); print "id,k,v"; long = sprintf("%300s", "x"); gsub(/ /, "y", long)
                 for (i = 1; i <= 30000; i++) print i "," int(rand() * 9000) "," (i % 997 ? i % 13 : long) }' >in.csv
}

# always STEPS: the flow's output is stdin, at any threads, memory and block size.
always() {
    cat >expected
    dfile_flow --threads 1 -i in.csv "$1" | cmp - expected
    DFILE_BLOCK_SIZE=3000 dfile_flow --threads 13 -i in.csv "$1" | cmp - expected
    DFILE_BLOCK_SIZE=5000 dfile_flow --threads 64 --memory 200K -i in.csv "$1" | cmp - expected
    no_temporary_files
}

@test "the examples in the flow's pages print what they show" {
    check_example "$ROOT/man/dfile_flow.1"
    check_example "$ROOT/man/dfile_flow.5"
    check_example "$ROOT/man/dcat.1"
}

@test "fields that are read back from a sort's key keep their bytes" {
    awk 'BEGIN { srand(3); print "a,n,b,v"; split(",x,\001,x\001\001y,abcdefghijklmnopq\001", s, ",")
                 split(",0,-1.5,12,-300,0.07,123456789012", n, ","); long = sprintf("%300s", "x")
                 for (i = 1; i <= 3000; i++)
                     print s[1 + int(rand() * 5)] "," n[1 + i % 7] "," s[1 + int(rand() * 5)] i % 9 "," i (i % 97 ? "" : long) }' >in.csv
    for key in 'a.a.a b.a.a' 'n a b.d.a' 'b.d.h n.d.n a' 'a.a.h v.a.a b.a.a'; do
        dfile_flow -i in.csv "( sort $key )" >whole.csv
        cut -d , -f 1,3,4 whole.csv | always "( sort $key ) ( keep a b v )"
        cut -d , -f 1,3 whole.csv | always "( sort $key ) ( keep a b )"
        head -n 901 whole.csv | always "( top 900 ( order $key ) )"
    done
}

@test "steps that hold records agree with coreutils and awk, spilled or not" {
    many
    awk -F , '!seen[$2]++' in.csv | always '( unique k ( duplicates twice.csv ) )'
    awk -F , 'NR == 1 || seen[$2]++' in.csv | cmp - twice.csv
    cut -d , -f 2,3 in.csv | awk '!seen[$0]++' | always '( drop id ) ( unique )'
    { head -n 1 in.csv && tail -n 12345 in.csv; } | always '( last 12345 )'
    head -n 12346 in.csv | always '( limit 12345 )'
    { echo v,id && tail -n +2 in.csv | sort -s -t , -k 2,2nr | awk -F , '{ print $3 "," $1 }'; } |
        always '( sort k.d.n ) ( keep v id )'
    for n in 2 9; do
        { head -n 1 in.csv && tail -n +2 in.csv | sort -s -t , -k 3,3 -k 2,2nr | awk -F , -v n=$n 'seen[$3]++ < n'; } |
            always "( top $n ( by v ) ( order k.d.n ) )"
    done
    { head -n 1 in.csv && tail -n +2 in.csv | sort -s -t , -k 2,2 -k 3,3 | awk -F , 'seen[$2]++ < 2'; } |
        always '( top 2 ( by k ) ( order v.a.a ) )'
    awk -F , 'NR == 1 { print "id,n,x"; next } { print $1 ",v," $3; print $1 ",k," $2 }' in.csv |
        always '( unpivot n x v k )'
    dfile_flow --memory 200K --stats -i in.csv -o /dev/null '( unique k )' 2>&1 | grep 'unique .*spilled=[1-9]'
}

@test "a sample is in order, repeats with its seed, and favours no record" {
    many
    dfile_flow -i in.csv '( sample 3000 5 )' | tee five | always '( sample 3000 5 )'
    [[ $(wc -l <five) == 3001 && $(grep -cFxf five in.csv) == 3001 ]]
    tail -n +2 five | sort -nc
    run -1 cmp -s five <(dfile_flow -i in.csv '( sample 3000 6 )')
    # Each tenth of the input should have about 300, give or take 16.
    awk -F , 'NR > 1 { n[int(($1 - 1) / 3000)]++ } END { for (i = 0; i < 10; i++) if (n[i] < 235 || n[i] > 365) exit 1 }' five
    always '( sample 30001 )' <in.csv
}

@test "a stream that is used twice is read once, even from a pipe, and records keep their places" {
    many
    cat >twice.flow <<'END'
( flow ( stream all ( where ( > $id 29997 ) ) )
       ( stream both ( from all all ) ( compute ( n ( record-number ) ) ) ( keep id n ) ) )
END
    dfile_flow -c twice.flow <in.csv >got
    holds got id,n {,}{29998\,29998,29999\,29999,30000\,30000}
    dfile_flow -i in.csv '( sort id.d.n ) ( compute ( at ( concat ( source-file ) : ( record-number ) ) ) ) ( keep at ) ( limit 1 )' >got
    holds got at in.csv:30000
}

@test "a limit stops an endless input, but not a write or a check before it" {
    quietly sh -c '{ echo a; yes 1; } 2>/dev/null | dfile_flow "( limit 2 )"'
    [[ $output == $'a\n1\n1' ]]
    many
    DFILE_BLOCK_SIZE=999 dfile_flow -i in.csv '( write copy.csv ) ( limit 1 )' >/dev/null
    cmp in.csv copy.csv
    DFILE_BLOCK_SIZE=999 fails 'check: in.csv: record 30000*late: id=?30000' \
        dfile_flow -i in.csv -o out.csv '( check ( < $id 30000 ) late ) ( limit 1 )'
}

@test "outputs are published together, or not at all" {
    lines k,v a,1 b,2 >in.csv
    echo old | tee first.csv >second.csv
    fails 'check: *no' dfile_flow -i in.csv '( write first.csv ) ( write p/%p.csv ( partition-by k ) )
        ( divert ( = $k a ) second.csv ) ( sort k ) ( check ( = $v 1 ) no ) ( write third.csv )'
    holds first.csv old
    holds second.csv old
    [[ ! -e third.csv && ! -e p ]]
    no_temporary_files
    fails 'first.csv' dfile_flow -i in.csv '( write first.csv ) ( write ./first.csv )'
    dfile_flow -i in.csv '( write new.csv ( append ) )'
    dfile_flow -i in.csv '( write new.csv ( append ) )'
    holds new.csv k,v a,1 b,2 a,1 b,2
    quietly dfile_flow --explain -i in.csv -o out.csv --rejects r '( write p/%p.csv ( partition-by k 2 ) ) ( limit 1 )'
    [[ ! -e out.csv && ! -e r && ! -e p ]]
}

@test "a mistake is found before any record is read, with its place and the nearest name" {
    lines key,value 'not,a,record' >in.csv
    flow() { dfile_flow -i in.csv -o out.csv "$@"; }
    fails "flow:2:4: unknown step 'sotr'; did you mean sort?" flow $'( limit 1 )\n ( sotr key )'
    fails "flow:1:20: *unknown field 'vlaue'; did you mean value?" flow '( limit 1 ) ( keep vlaue )'
    fails "flow:1:33: *unknown field 'value'" flow '( drop value ) ( where ( empty  $value ) )'
    fails 'flow:1:1: expected ( limit N )' flow '( limit )'
    fails 'flow:1:9:' flow '( limit many )'
    fails 'flow:1:1: *named twice' flow '( rename ( key value ) )'
    fails 'flow:1:13: ( read ) can only start' flow '( limit 1 ) ( read in.csv )'
    fails "unknown stream 'frist'; did you mean first?" flow '( stream first ( limit 1 ) ) ( stream b ( from frist ) )'
    fails 'not defined until later' flow '( stream a ( read b ) ) ( stream b ( limit 1 ) )'
    fails 'never closed' flow '( limit 1'
    fails 'replace-all ) goes with' flow '( write x.csv ( replace-all ) )'
    misused 'name a dfile with -i' dfile_flow in.csv
    misused 'only once' dfile_flow '( read - - )' <in.csv
    [[ ! -e out.csv ]]
}

@test "a variable is data, whatever it holds" {
    lines k,v a,1 >in.csv
    for value in '$k' ') ( limit 0' "'x" '${V}' 'a b'; do
        [[ $(V=$value dfile_flow -i in.csv '( compute ( v ${V} ) ) ( keep v )') == "v"$'\n'"$value" ]]
    done
    V=2.5 quietly dfile_flow -i in.csv '( where ( < $v ${V} ) ) ( compute ( v ( * $v ${V} ) ) )'
    [[ $output == $'k,v\na,2.5' ]]
    V=limit fails 'a variable is data' dfile_flow -i in.csv '( ${V} 1 )'
    V=abs fails 'a variable is data' dfile_flow -i in.csv '( compute ( v ( ${V} 1 ) ) )'
    fails 'flow:1:9: *NO_SUCH is not set' dfile_flow -i in.csv '( limit ${NO_SUCH} )'
}

@test "the first bad record is blamed, whichever step finds it; or each is rejected" {
    lines a,b 1,1 2,x y,3 4,4 >in.csv
    steps='( compute ( a ( + $a 1 ) ) ) ( compute ( b ( + $b 1 ) ) )'
    for size in 4 9 999; do
        DFILE_BLOCK_SIZE=$size fails "flow:1:30: compute: in.csv: record 2*field b: 'x'" dfile_flow -i in.csv -o out.csv "$steps"
    done
    for before in '' '( sort a )'; do
        run -0 dfile_flow --stats --rejects-table bad.csv -i in.csv -o out.csv "$before $steps"
        holds out.csv a,b 2,2 5,5
        [[ $(dcat -f file,record,field bad.csv) == $'in.csv|2|b\nin.csv|3|a' ]]
        [[ $output == *'compute in=4 out=3 unmatched=0 rejected=1'*'compute in=3 out=2 unmatched=0 rejected=1'* ]]
        fails 'rejected' dfile_flow --rejects r -i in.csv -o none.csv "$before"'( compute ( a ( + ( concat $a x ) 1 ) ) )'
    done
    dfile_sort --rejects r -k b.n -i in.csv >out.csv
    holds out.csv a,b 1,1 y,3 4,4
}

@test "numbers meet in a partition however they are spelt, and stale partitions go" {
    lines k 012 12 12.0 9 >in.csv
    dfile_partition -f k.n -h 5 -i in.csv -o h/%p.csv
    lines k 12 | dfile_partition -f k -h 5 -o text/%p.csv
    holds "h/$(basename "$(grep -l 12 text/*)")" k 012 12 12.0
    lines 0 10 >bounds
    dfile_partition -f k.n -h bounds -i in.csv -o r/%p.csv
    holds r/0.csv k 9
    dfile_flow -i in.csv '( write v/%p.csv ( partition-by k.n ) )'
    [[ $(echo v/*) == 'v/12.csv v/9.csv' ]]

    lines k 9 >in.csv
    fails '--replace-all' dfile_partition -f k -v -i in.csv -o v/%p.csv
    quietly dfile_partition --replace-all -f k -v -i in.csv -o v/%p.csv
    [[ $(echo v/*) == v/9.csv ]]
    lines k 8 | quietly dfile_flow '( write v/%p.csv ( partition-by k ) ( replace-all ) )'
    [[ $(echo v/*) == v/8.csv ]]
}

@test "short forms: dfile_sort --limit, dcat -e, and a table of wide characters" {
    many
    dfile_sort -k k.d.n --limit 20000 <in.csv | cmp - <(dfile_sort -k k.d.n <in.csv | head -n 20001)
    [[ $(dfile_sort -k k --limit 0 <in.csv) == id,k,v ]]
    [[ $(dcat -n 1 -e 'a ( + $id 1 )' -e 'b ( * $a $a )' -f b,id in.csv) == '4|1' ]]
    misused '-e takes' dcat -e '( + 1 2 )' in.csv
    lines city,n 東京,1 Oslo,2 $'e\xcc\x81',3 | dcat -p - >got
    holds got 'city  n' '----  -' '東京  1' 'Oslo  2' $'e\xcc\x81     3'
}

@test "a bad record past a limit fails no run, whatever the memory, the blocks and the threads" {
    "$ROOT/tests/cli/stopping.py" 1 "$(repeats 25 1000)"
    lines k,v 1,1 2,2 3,3,3 4,x >in.csv
    quietly dcat -n 2 in.csv
    fails 'record 3' dcat -n 3 in.csv
    fails 'record 3' dfile_flow '( stream s ( read in.csv ) ) ( stream a ( from s ) ( limit 3 ) ( write a.csv ) )
        ( stream b ( from s ) ( limit 1 ) ( write b.csv ) )'
    fails 'record 2' dfile_flow -i in.csv '( limit 2 ) ( compute ( w ( / 1 ( - $v 2 ) ) ) ) ( limit 9 )'
    for size in 4 4000; do
        DFILE_BLOCK_SIZE=$size dfile_flow -i in.csv --rejects rejects '( compute ( w ( + $v 1 ) ) ) ( limit 1 )'
        [[ $(grep -oE 'record [0-9]+' rejects | cut -c8- | xargs) == '3 4' ]]
    done
}

@test "records that steps make far longer go through them in portions, with the same result" {
    awk 'BEGIN { print "k,v"; for (i = 0; i < 1500; i++) print i "," (i % 400 == 399 ? "x" : i % 7) }' >in.csv
    flow='( where ( != ( mod $k 5 ) 0 ) ) ( compute ( n ( * $k 2 ) ) ) ( unique k )
        ( compute ( p ( pad-left $k 30000 ) ) ( w ( + $v $n ) ) ) ( compute ( p ( length $p ) ) )'
    /usr/bin/time -f %M -o peak dfile_flow --memory 16M -i in.csv -o out.csv --rejects rejects "$flow"
    awk -F, 'NR > 1 && $1 % 5 && $2 != "x" { print $0 "," 2 * $1 ",30000," $2 + 2 * $1 }' in.csv | cmp - <(dcat -F, out.csv)
    [[ $(grep -oE 'record [0-9]+' rejects | cut -c8- | xargs) == '400 800 1200' ]]
    [[ -n ${DFILE_SANITIZED:-} ]] || (($(cat peak) < 16 * 1024 * 12 / 10))
    echo 1,2,3 >>in.csv
    fails 'record 400' dfile_flow --memory 16M -i in.csv -o out.csv "$flow"
}

@test "a plan that cannot fit in its memory says how much it needs" {
    lines k 1 >in.csv
    flow=$(seq -f '( write %.0f.csv.gz )' 100)
    fails 'need * MiB of memory; give --memory' dfile_flow --memory 8M -i in.csv "$flow"
    [[ $stderr =~ --memory\ ([0-9]+M) ]]
    quietly dfile_flow --memory "${BASH_REMATCH[1]}" -i in.csv "$flow"
    gzip -dc 100.csv.gz | cmp - in.csv
}

@test "two thousand inputs are sorted, or merged, with few descriptors and little memory" {
    awk 'BEGIN { for (i = 0; i < 2000; i++) { f = i ".csv"; printf "k\n%04d\n%04d\n", i, 3999 - i >f; close(f) } }'
    for flag in -i -m; do
        mapfile -t inputs < <(seq -f "$flag%.0f.csv" 0 1999)
        (ulimit -n 256 && /usr/bin/time -f %M -o peak dfile_sort --memory 32M -k k "${inputs[@]}" -o out.csv)
        { echo k && seq -f %04.0f 0 3999; } | cmp - out.csv
        [[ -n ${DFILE_SANITIZED:-} ]] || (($(cat peak) < 32 * 1024 * 12 / 10))
    done
}

@test "a variable in a dfile's name is filled in only once" {
    lines k 1 >in.csv
    export OUTER='${INNER}' INNER=in
    for flow in '( read ${OUTER}.csv )' '( limit 0 ) ( write ${OUTER}.csv )' '( divert ( = $k 2 ) ${OUTER}.csv )'; do
        fails 'a variable is data' dfile_flow "$flow" <in.csv
    done
    holds in.csv k 1
}
