#!/usr/bin/env bats
# shellcheck disable=SC2016 # $field in a filter is not the shell's
load common

setup() {
    common_setup
    for name in in more old out; do
        plain $name id word amount
    done
    echo 'parts:|:10::in.cfg:parts/%p.dat' >>dfile.cfg
    echo 'kept:|:10::in.cfg:%g.dat' >>dfile.cfg
}

# records SEED COUNT: distinct ids, with words and amounts that repeat and may be empty.
records() {
    awk -v seed="$1" -v count="$2" 'BEGIN {
        srand(seed)
        for (i = 0; i < count; i++) {
            word = substr("a shared beginning, ", 1, rand() < 0.5 ? 0 : 20)
            for (n = int(rand() * 5); n > 0; n--) word = word substr("Aa b0~\303", 1 + rand() * 7, 1)
            printf "%d-%d|%s|%.*f\n", seed, i, word, int(rand() * 3), (rand() - 0.3) * 90
        }
    }'
}

gnu_sort() { sort -s -t'|' "$@"; }

@test "agrees with sort -s at any thread count and memory size" {
    records 1 120000 >in.dat
    while read -r ours theirs; do
        # shellcheck disable=SC2086 # several options
        gnu_sort $theirs in.dat >expected
        for setting in 1:1G 4:1G 2:6M 3:64K; do
            quietly dfile_sort --threads "${setting%:*}" --memory "${setting#*:}" -k "$ours" -i in -o out
            cmp expected out.dat
        done
    done <<'END'
word -k2,2
amount.d.n -k3,3nr
WORD.D,amount.a.n,id.d -k2,2r -k3,3n -k1,1r
END
    no_temporary_files
}

@test "the named algorithms give the same bytes" {
    records 2 9000 >in.dat
    gnu_sort -k2,2 in.dat >expected
    for algorithm in I S M Q H q; do
        quietly dfile_sort -a $algorithm --threads 2 -k word -i in -o out
        cmp expected out.dat
    done
    for algorithm in insertion-sort shell-sort merge-sort Quick_Sort heap-sort hash-sort; do
        echo "((order-by (word)) (sort (algorithm $algorithm) (dfile in)) (output (dfile out)))" >s.ctl
        quietly dfile_sort -c s.ctl
        cmp expected out.dat
    done
    misused 'X' dfile_sort -a X -k word -i in -o out
}

@test "keys are compared field by field, and as bytes" {
    printf '12|3|\n1|23|\n1\0|1|\n1\1|0|\n\303|0|\n' >in.dat
    quietly dfile_sort -k id,word -i in -o out
    printf '1|23|\n1\0|1|\n1\1|0|\n12|3|\n\303|0|\n' | cmp - out.dat
}

@test "numbers are exact, and empty is lowest" {
    lines 'a||7300000000000000102' 'b||7300000000000000101' 'c||1e1' 'd||' 'e||-2' 'f||010.0' 'g|| 9' >in.dat
    quietly dfile_sort -k amount.a.n -i in -o out
    [[ $(cut -c1 out.dat | tr -d '\n') == degcfba ]]
}

@test "a word in a numeric key is an error, and the output stays" {
    lines 'a||1' 'b||12x50' >in.dat
    echo before >out.dat
    fails 'in.dat*2*amount*12x50' dfile_sort -k amount.a.n -i in -o out
    holds out.dat before
}

@test "high-value-null puts empty dates last" {
    lines '2||x' '1||y' '1|2031|z' '1|2009|w' >in.dat
    quietly dfile_sort -a m -k id,word.a.h -i in -o out
    holds out.dat '1|2009|w' '1|2031|z' '1||y' '2||x'
    quietly dfile_sort -k id,word.d.h -i in -o out
    holds out.dat '1||y' '1|2031|z' '1|2009|w' '2||x'
}

@test "ties follow the order in which -i and -m are named" {
    records 3 30000 >in.dat
    records 4 20000 >more.dat
    records 5 30000 | gnu_sort -k2,2r -k3,3 >old.dat
    for memory in 1G 1M; do
        for inputs in '-i in -m old' '-m old -i in' '-i more -m old -i in -i more -m old'; do
            # shellcheck disable=SC2086 # several options
            quietly dfile_sort --memory $memory -k word.d,amount $inputs -o out
            sed -E 's/-[im] (\w+)/\1.dat/g' <<<"$inputs" | xargs sort -s -t'|' -k2,2r -k3,3 | cmp - out.dat
        done
    done
}

@test "a merge input out of order is an error, and the output stays" {
    lines 'a||' 'c||' 'b||' >old.dat
    echo before >out.dat
    fails 'old.dat*3*order' dfile_sort -k id -m old -o out
    holds out.dat before
    quietly dfile_sort -k id -x '( where ( != $id b ) )' -m old -o out
    holds out.dat 'a||' 'c||'
}

@test "sorting a little and merging a lot need no temporary file" {
    records 6 60000 | gnu_sort -k2,2 >old.dat
    records 7 100 >in.dat
    TMPDIR=/nonexistent quietly dfile_sort --memory 32M -k word -m old -i in -m old -o out
    gnu_sort -k2,2 old.dat in.dat old.dat | cmp - out.dat
    TMPDIR=/nonexistent fails '/nonexistent*TMPDIR' dfile_sort --memory 1M -k word -i old -o out
}

@test "10,000 members are merged under ulimit -n 64" {
    mkdir parts
    records 8 30000 | gnu_sort -k2,2 |
        awk '{ held[NR % 10000] = held[NR % 10000] $0 "\n" }
            END { for (p in held) { f = "parts/" p ".dat"; printf "%s", held[p] >f; close(f) } }'
    run bash -c 'ulimit -n 64 && dfile_sort --stats -k word -t "%p=*" -m parts -o out'
    [[ $output == $'parts read=30000 filtered=0 rejected=0\nout written=30000 filtered=0' ]]
    cat parts/*.dat | gnu_sort -k2,2 | cmp - out.dat
}

@test "members may differ in compression and column order; errors name the member" {
    mkdir parts
    lines id,word 1,a 3,a >parts/a.csv
    lines word,id b,1 b,2 | gzip >parts/b.csv.gz
    lines id,word >parts/c.csv
    quietly dfile_sort -k id -m 'parts/*.csv*' -o all.csv
    holds all.csv id,word 1,a 1,b 2,b 3,a
    lines 5,c 4,c >>parts/c.csv
    fails 'parts/c.csv*order' dfile_sort -k id -m 'parts/*.csv*' -o all.csv
}

@test "inputs may differ in layout, and the output may lack the key" {
    plain narrow WORD
    lines word,other,id 'x,"1,2",2' >feed.csv
    lines '3|y|' '1|z|' >in.dat
    quietly dfile_sort -k id -i in -i feed.csv -o narrow
    holds narrow.dat z x y
}

@test "reads and writes pipes, and sorts a file onto itself" {
    lines city,n '"b' 'c",1' a,2 | dfile_sort -k city -i - -o - >got
    holds got city,n a,2 '"b' 'c",1'
    lines city a c | dfile_sort -k city -m - -o - >got
    holds got city a c
    lines 'b||' 'a||' >in.dat
    quietly dfile_sort -k id -i in -o in
    holds in.dat 'a||' 'b||'
}

@test "empty inputs give an empty output, with its header" {
    touch in.dat old.dat
    quietly dfile_sort -k id -i in -o out
    holds out.dat
    quietly dfile_sort -k id -i in -m old -o none.csv
    holds none.csv id,word,amount
}

@test "filters, rejects and counts" {
    lines 'd|x|1' 'short' 'c|y|2' 'b|x|3' 'a|x|0' >in.dat
    lines 'a|x|5' 'bad' 'e|y|6' 'f|x|0' >old.dat
    run dfile_sort --stats --rejects bad -x '( where ( = $word x ) )' \
        -z '( where ( > $amount 0 ) )' -k id -i in -m old -o out
    [[ $output == "$(lines 'in read=5 filtered=1 rejected=1' 'old read=4 filtered=1 rejected=1' \
        'out written=3 filtered=2')" ]]
    holds out.dat 'a|x|5' 'b|x|3' 'd|x|1'
    [[ $(cut -f3 bad) == $'short\nbad' ]]
}

@test "appends" {
    lines 'b||' 'a||' >in.dat
    lines 'z||' >out.dat
    quietly dfile_sort --append -k id -i in -o out
    echo '((output (dfile out (open-mode append))) (sort (dfile in)) (order-by (id (descending))))' >s.ctl
    quietly dfile_sort -c s.ctl
    holds out.dat 'z||' 'a||' 'b||' 'b||' 'a||'
}

@test "records far larger than the memory bound" {
    for id in 3 1 2 1; do
        printf '%s|%3000000d|\n' $id $((++serial))
        records $id 500
    done >in.dat
    quietly dfile_sort --memory 1M -k word,id -i in -o out
    gnu_sort -k2,2 -k1,1 in.dat | cmp - out.dat
}

@test "no room for temporary files is an error, and the output stays" {
    records 10 90000 >in.dat
    echo before >out.dat
    fails 'temporary file*TMPDIR' bash -c 'ulimit -S -f 200 && dfile_sort --memory 1M -k word -i in -o out'
    holds out.dat before
    no_temporary_files
}

@test "tiny blocks change nothing" {
    records 11 2000 >in.dat
    records 12 2000 | gnu_sort -k3,3n >old.dat
    DFILE_BLOCK_SIZE=50 quietly dfile_sort --threads 3 --memory 100K -k amount.a.n -m old -i in -o out
    gnu_sort -k3,3n old.dat in.dat | cmp - out.dat
}

@test "keeps within --memory" {
    skip_if_sanitized
    records 9 50000 >more.dat
    for _ in {1..40}; do cat more.dat; done >in.dat
    /usr/bin/time -f %M -o peak dfile_sort --memory 30M --threads 8 -k word -i in -o out
    (($(<peak) <= 36 * 1024))
    gnu_sort -c -k2,2 out.dat
    [[ $(wc -c <out.dat) == "$(wc -c <in.dat)" ]]
}

@test "control file: merges filtered inputs" {
    lines '1|C|' '2|X|' '3|B|' >in.dat
    lines '0||' '1|B|' '4|C|' >more.dat
    cat >s.ctl <<'END'
( ( order-by ( ID ) ( amount ) )
( merge
    ( dfile in ( where ( in $WORD ( C B ) ) ) )
    ( dfile more ( where ( not ( = $word ' ) ) ) ) )
( output ( dfile out ) ) )
END
    quietly dfile_sort -c s.ctl
    holds out.dat '1|C|' '1|B|' '3|B|' '4|C|'
}

@test "control file: sorts several inputs, with tags that win over -t" {
    lines '9|10.1.1.7|20081201' '5|host|20081201' '1|10.1.1.8|20090101' >in.dat
    lines '9|kept|' '2|kept|' >current.dat
    cat >s.ctl <<'END'
( ( order-by ( id ) )
( sort
    ( dfile in
        ( where ( and ( like $word "^\([0-9]\{1,3\}[.]\)\{3,3\}[0-9]\{1,3\}$" )
                      ( <= $amount '20081231 ) ) ) )
    ( dfile kept ( tag ( %g current ) ) ) )
( output ( dfile kept ) ) )
END
    quietly dfile_sort -c s.ctl -t %g=next
    holds next.dat '2|kept|' '9|10.1.1.7|20081201' '9|kept|'
}

@test "control file: sorts and merges, by direction and method" {
    lines 'a|old|10' 'a|old|9' 'b|old|1' >current.dat
    lines 'b|new|2' 'a|new|9.0' 'a|new|0' >in.dat
    cat >s.ctl <<'END'
( ( order-by ( id ( high-value-null ) ) ( amount ( descending ) ( numeric ) ) )
  ( merge ( dfile kept ( tag ( %g current ) ) ) )
  ( sort ( dfile in ( where ( > $amount 0 ) ) ) )
  ( output ( dfile kept ( tag ( %g next ) ) ) ) )
END
    quietly dfile_sort -c s.ctl
    holds next.dat 'a|old|10' 'a|old|9' 'a|new|9.0' 'b|new|2' 'b|old|1'
    misused '-k cannot go with -c' dfile_sort -c s.ctl -k word -o out
    [[ ! -e out.dat ]]
}

@test "control file: faults are named with their place" {
    touch in.dat
    while IFS='|' read -r message order rest; do
        echo "((order-by $order) $rest (output (dfile out)))" >s.ctl
        fails "s.ctl:1:*$message" dfile_sort -c s.ctl
    done <<'END'
wrod*word|(wrod)|(sort (dfile in))
numerical|(id (numerical))|(sort (dfile in))
direction|(id (ascending) (descending))|(sort (dfile in))
method|(id (ascii) (numeric))|(sort (dfile in))
FIELD|id|(sort (dfile in))
bubble-sort|(id)|(sort (algorithm bubble-sort) (dfile in))
algorithm|(id)|(merge (algorithm quick-sort) (dfile in))
dfile|(id)|(sort (algorithm quick-sort))
sort*merge|(id)|
srot|(id)|(srot (dfile in))
END
    [[ ! -e out.dat ]]
}

@test "the command line and every input are checked before any is read" {
    echo short >in.dat
    lines name x >feed.csv
    misused '-k' dfile_sort -i in -o out
    fails 'suffix' dfile_sort -k id.x -i in -o out
    fails "feed.csv*'id'" dfile_sort -k id -i in -m feed.csv -o out
    fails 'more.dat' dfile_sort -k id -i in -i more -o out
}
