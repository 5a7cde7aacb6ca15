#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
# dfile_diff, and dfile_apply, which undoes it.
load common

# invent SEED: some of 2,000 keys, in order.
invent() {
    awk -v seed="$1" 'BEGIN {
        srand(seed); print "id,a,b"
        for (i = 0; i < 2000; i++) if (rand() < 0.7) printf "%04d,%d,%d\n", i, rand() * 1.3, rand() * 1.2
    }'
}

@test "added, deleted and changed records, with catalog layouts" {
    plain old id Plan price dropped
    plain new PRICE id plan extra
    plain added id plan
    plain deleted id dropped
    plain changed change_seq_nbr id
    plain fields id change_seq_nbr field_name original_value subsequent_value
    lines '1|tin|1|x' '2|tin|1|x' '3|tin|1|x' '4|tin|1|x' >old.dat
    lines '1|2|tin|y' '1.0|3|gold|y' '|4|tin|y' '9|5|new|y' >new.dat
    quietly dfile_diff -k id -i old -j new -a added -b deleted -c changed -l fields
    holds added.dat '5|new'
    holds deleted.dat '1|x'
    holds changed.dat '1|3' '2|4'
    holds fields.dat '3|1|Plan|tin|gold' '3|1|price|1|1.0' '4|2|price|1|'
    quietly dfile_diff -k id -i old -j new
}

@test "duplicate keys pair off in order" {
    lines k,v a,1 a,2 a,3 b,1 >old.csv
    lines k,v a,1 a,9 b,1 b,1 >new.csv
    dfile_diff -k k -i old.csv -j new.csv -a a.csv -b b.csv -c c.csv -l l.csv -n n.csv
    holds a.csv k,v b,1
    holds b.csv k,v a,3
    holds c.csv k,change_seq_nbr a,1
    holds l.csv k,change_seq_nbr,field_name,original_value,subsequent_value a,1,v,2,9
    holds n.csv k,v a,9 b,1
}

@test "duplicate keys pair off wherever batches and files end" {
    for seed in 1 2; do
        awk -v seed=$seed 'BEGIN {
            srand(seed)
            for (k = 100; k < 400; k++)
                for (n = int(rand() ^ 4 * 30); n > 0; n--) print k "," int(rand() * 2) >(seed "-" int(k / 100) ".csv")
        }'
    done
    lines k v >kv.cfg
    cat 1-?.csv >old
    cat 2-?.csv >new
    # lone A B: the records of B that have no partner in A.
    lone() { awk -F, 'NR == FNR { n[$1]++; next } n[$1]-- <= 0' "$@"; }
    for size in 7 100 1000; do
        DFILE_BLOCK_SIZE=$size quietly dfile_diff --threads 3 -k k -i '1-?.csv:no-header,layout=kv.cfg' \
            -j '2-?.csv:no-header,layout=kv.cfg' -a a.csv -b b.csv -n n.csv -c c.csv
        diff <(dcat -F, a.csv) <(lone old new)
        diff <(dcat -F, b.csv) <(lone new old)
        diff <(dcat -F, n.csv) <(awk -F, 'NR == FNR { v[$1, ++n[$1]] = $2; next } v[$1, ++m[$1]] "" != $2' old new)
        diff <(dcat -f change_seq_nbr c.csv) <(seq $(($(wc -l <n.csv) - $(wc -l <a.csv))))
    done
}

@test "a diff agrees with SQLite, and applying it gives the new file" {
    invent 1 >old.csv
    invent 2 >new.csv
    ask() {
        sqlite3 :memory: '.import --csv old.csv o' '.import --csv new.csv n' "$1 ORDER BY 1"
    }
    for size in 40 262144; do
        export DFILE_BLOCK_SIZE=$size
        quietly dfile_diff -k id -i old.csv -j new.csv -a a.csv -b b.csv -c c.csv -l l.csv -n n.csv
        ask 'SELECT * FROM n WHERE id NOT IN (SELECT id FROM o)' | cmp - <(dcat a.csv)
        ask 'SELECT * FROM o WHERE id NOT IN (SELECT id FROM n)' | cmp - <(dcat b.csv)
        ask 'SELECT * FROM n EXCEPT SELECT * FROM o' | cmp - <(dcat n.csv)
        ask 'SELECT id, row_number() OVER (ORDER BY id) FROM o JOIN n USING (id) WHERE o.a <> n.a OR o.b <> n.b' |
            cmp - <(dcat c.csv)
        [[ $(ask 'SELECT sum((o.a <> n.a) + (o.b <> n.b)) FROM o JOIN n USING (id)') == $(dcat l.csv | wc -l) ]]
        dfile_apply -s -k id -i old.csv -n n.csv -d b.csv -o - | cmp - new.csv
        dfile_apply -k id -i old.csv -n n.csv -d b.csv -o - | dfile_sort -k id -i - -o - | cmp - new.csv
    done
}

@test "-l has the key's fields, unless its layout leaves them out" {
    lines v,b,a 1,x,y >old.csv
    lines v,b,a 2,x,y >new.csv
    plain fields change_seq_nbr field_name original_value subsequent_value
    dfile_diff -k a,b -i old.csv -j new.csv -l - |
        prints a,b,change_seq_nbr,field_name,original_value,subsequent_value y,x,1,v,1,2
    quietly dfile_diff -k a,b -i old.csv -j new.csv -l fields
    holds fields.dat '1|v|1|2'
}

@test "-H gives what the inputs would give if they were sorted, in memory or not" {
    for side in 1 2; do
        awk -v seed=$side 'BEGIN { srand(seed); print "v,k,w"
            for (i = 0; i < 20000; i++) printf "%d,%d,%0*d\n", rand() * 1.3, rand() * 9000, i % 999 ? 1 : 300, rand() * 1.1 }' >$side.csv
        { head -n 1 $side.csv; tail -n +2 $side.csv | sort -s -t, -k2,2nr; } >sorted$side.csv
    done
    compare() { dfile_diff -k k.d.n -a a.csv -b b.csv -c c.csv -l l.csv -n n.csv "$@" && cat ./[abcln].csv; }
    compare -i sorted1.csv -j sorted2.csv >expected
    (($(cat ./[ab].csv | wc -l) > 9000 && $(wc -l <c.csv) > 3000))
    compare -H -i 1.csv -j 2.csv | cmp - expected
    DFILE_BLOCK_SIZE=999 compare -H --memory 50K --threads 3 -i 1.csv -j - <2.csv | cmp - expected
    compare -H -i sorted1.csv:sorted=k.d.n -j 2.csv | cmp - expected
    TMPDIR=missing fails missing dfile_diff -H --memory 50K -k k -i 1.csv -j 2.csv
    fails 'out of order*use -H' dfile_diff -k k -i 1.csv -j 2.csv
    lines v,k,w >none.csv
    dfile_diff -H -k k.d.n -i none.csv -j 2.csv -a - | cmp - sorted2.csv
    no_temporary_files
}

@test "-H names a bad record by its place in its file" {
    lines k,v b,1 a,2 >old.csv
    lines k,v c,3 b,1 'a,x|y' >new.csv
    fails 'new.csv: record 3*field v' dfile_diff -H -k k --numeric v -i old.csv -j new.csv
    plain out k v
    fails 'new.csv: record 3*field v' dfile_diff -H -k k -i old.csv -j new.csv -n out
    lines k,v 2,a x,b >keys.csv
    lines k,v 3,a 2,a >good.csv
    fails 'keys.csv: 1 rejected*look deleted' dfile_diff -H --rejects r -k k.n -i good.csv -j keys.csv -b b.csv
}

@test "--exit-code is 3 for any difference, and the outputs are published" {
    lines k,v 1,a 2,b >old.csv
    quietly dfile_diff --exit-code -k k -i old.csv -j old.csv
    for records in 1,a '1,a 2,b 3,c' '1,a 2,B'; do
        # shellcheck disable=SC2086 # a word for each record
        lines k,v $records >new.csv
        exits 3 '' dfile_diff --exit-code -k k -i old.csv -j new.csv
        exits 3 '' dfile_diff --exit-code -H -k k -i old.csv -j new.csv -n n.csv -z '( where ( = $k 2 ) )'
    done
    holds n.csv k,v 2,B
    run -3 dfile_diff --exit-code -k k -i old.csv -j new.csv -n -
    [[ $output == $'k,v\n2,B' ]]
    lines k,v,w 1,a,x 2,b,y >wide.csv
    fails "old.csv lacks the field 'w'" dfile_diff --exit-code -k k -i old.csv -j wide.csv
    DFILE_ONCE=today misused 'cannot go with --once' dfile_diff --exit-code -k k -i old.csv -j new.csv -n n.csv
}

@test "unsorted input changes no output" {
    lines k a b >sorted.csv
    lines k a c b >unsorted.csv
    fails 'unsorted.csv: record 3*out of order' dfile_diff -k k -i sorted.csv -j unsorted.csv -a out.csv
    fails 'unsorted.csv: record 3*out of order' dfile_diff -k k -i unsorted.csv -j sorted.csv -b out.csv
    fails 'record 3*out of order*leave out -s' dfile_apply -s -k k -i unsorted.csv -o out.csv
    misused '-z filters only' dfile_diff -k k -i sorted.csv -j sorted.csv -c out.csv -z f
    [[ ! -e out.csv ]]
}

@test "applying keeps the master's order; deletes go first, and the last upsert wins" {
    lines k,v z,1 back,2 m,3 gone,4 m,5 a,6 gone,7 >master.csv
    lines v,k 10,new 11,m 12,back 13,later 14,new 15,m >upserts.csv
    lines k gone back never >deletes.csv
    quietly dfile_apply -k k -i master.csv -n upserts.csv -d deletes.csv -o master.csv
    holds master.csv k,v z,1 m,15 a,6 new,14 back,12 later,13
}

@test "an upsert that the output filter drops still replaces its record" {
    lines k,v 1,1 02,2 3,9 10,4 >master.csv
    lines k,v 2,9 11,5 0,5 4,5 >upserts.csv
    dfile_apply -s -k k.a.n -i master.csv -n upserts.csv -z '( where ( < $v 9 ) )' -o out.csv
    holds out.csv k,v 0,5 1,1 4,5 10,4 11,5
}

@test "changes that do not fit in memory spill, with the same result" {
    awk 'BEGIN { srand(1); print "k,a,b" >"master.csv"; print "k,a,b" >"whole.csv"; print "a,k" >"part.csv"; print "k" >"gone.csv"
        for (i = 0; i < 3000; i++) {
            printf "%04d,m%d,%d\n", i * 2 / 3 + 500, i, rand() * 9 >"master.csv"
            printf "%04d,u%d,%d\n", rand() * 3000, i, rand() * 9 >"whole.csv"
            printf "p%d,%04d\n", i, rand() * 3000 >"part.csv"
            if (i % 3 == 0) printf "%04d\n", rand() * 3000 >"gone.csv"
        } }'
    head -n 9 whole.csv >few.csv
    for upserts in whole part few; do
        for sorted in '' -s; do
            options=(${sorted:+"$sorted"} -k k -i master.csv -n "$upserts.csv" -d gone.csv -z '( where ( != $b 3 ) )')
            dfile_apply "${options[@]}" -o held.csv
            DFILE_BLOCK_SIZE=999 quietly dfile_apply --memory 20K "${options[@]}" -o spilled.csv
            cmp held.csv spilled.csv
        done
    done
    TMPDIR=missing fails missing dfile_apply --memory 20K "${options[@]}" -o spilled.csv
    cp whole.csv whole2.csv
    for memory in 20K 1G; do
        fails "gone.csv: record $(awk -F, 'NR == FNR { u[$1]; next } FNR > 1 && $1 in u { print FNR - 1; exit }' whole.csv gone.csv)[ :]*upserted too" \
            dfile_apply --memory $memory -k k -i master.csv -n 'whole*.csv' -d gone.csv -o out.csv
    done
    no_temporary_files
}

@test "--numeric compares numbers, in each side's own spelling" {
    lines 'k;v;w' '1;1,50;1.0' '2;;0' '3;2;0' '4; 7;0' >old.csv
    lines k,v,w 1,1.5,1 2,0,0 3,2.01,0 04,7e0,0 >new.csv
    quietly dfile_diff -k k --numeric v,k -i old.csv:decimal-comma -j new.csv -l l.csv -a a.csv
    dcat -f field_name,subsequent_value l.csv | diff - <(lines 'w|1' 'v|0' 'v|2.01')
    holds a.csv k,v,w
    fails 'old.csv: record 1*field v' dfile_diff --strict -k k.n --numeric v -i old.csv -j new.csv
    fails "unknown field 'x'" dfile_diff -k k --numeric x -i old.csv -j new.csv
}

@test "a rejected record that would look deleted is an error" {
    lines k,v 1,a 2,b >old.csv
    lines k,v 1,a 2,b,c >new.csv
    fails 'look deleted*without -b' dfile_diff --rejects r -k k -i old.csv -j new.csv -b b.csv
    [[ ! -e b.csv ]]
    quietly dfile_diff --rejects r -k k -i old.csv -j new.csv -a a.csv
    grep -q 2,b,c r
}

@test "an upsert that lacks a field leaves the master's value" {
    lines k,v,w 1,a,one 3,c,three 4,d,four 5,e,five >master.csv
    lines w,k x,3 zero,0 ,5 new,4 THREE,3 >new.csv
    lines k 4 >gone.csv
    apply=(dfile_apply -k k -i master.csv -n new.csv -d gone.csv)
    "${apply[@]}" | prints k,v,w 1,a,one 3,c,THREE 5,e, 0,,zero 4,,new
    "${apply[@]}" -s | prints k,v,w 0,,zero 1,a,one 3,c,THREE 4,,new 5,e,
    "${apply[@]}" -z '( where ( not ( empty $v ) ) )' | prints k,v,w 1,a,one 3,c,THREE 5,e,
    plain out k v w
    lines k,vv 1,z >slip.csv
    fails "fills the field 'v', while the field 'vv' is left out" dfile_apply -k k -i master.csv -n slip.csv -o out
}

@test "dfile_apply keeps a field that only the upserts have" {
    lines k,v 1,a >master.csv
    lines k,v,extra 2,b,x >new.csv
    dfile_apply -k k -i master.csv -n new.csv | prints k,v,extra 1,a, 2,b,x
    plain chosen k v
    quietly dfile_apply -k k -i master.csv -n new.csv -o chosen
}

@test "a key that is a number on one side is so on all" {
    echo '( layout ( field k ( integer ) ) ( field v ( decimal 2 ) ) )' >typed.cfg
    lines k,v 9,1.50 10,2.00 >old.csv
    lines k,v 09,1.5 10,3 >new.csv
    typed=old.csv:layout=typed.cfg
    quietly dfile_diff -k k -i $typed -j new.csv -n upserts.csv -b gone.csv
    holds upserts.csv k,v 10,3
    holds gone.csv k,v
    quietly dfile_apply -k k -i $typed -n upserts.csv -o out.csv
    dcat -f k out.csv | diff - <(lines 9 10)
}

@test "dfile_diff refuses a field that one side lacks, or compares it as empty" {
    lines k,v 1,a >narrow.csv
    lines k,V,w 1,a,b >wide.csv
    fails "narrow.csv lacks the field 'w'*fill-empty" dfile_diff -k k -i narrow.csv -j wide.csv -c c.csv
    fails "narrow.csv lacks the field 'w'" dfile_diff -k k -j narrow.csv -i wide.csv -n n.csv
    quietly dfile_diff -k k -i narrow.csv:fill-empty -j wide.csv -l l.csv
    quietly dfile_diff -k k -j narrow.csv:fill-empty -i wide.csv -l m.csv
    dcat -f field_name,original_value,subsequent_value l.csv m.csv | prints 'w||b' 'w|b|'
    quietly dfile_diff -k k -i narrow.csv -j wide.csv -a a.csv -b b.csv
}
