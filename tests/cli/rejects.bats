#!/usr/bin/env bats
# --rejects and --rejects-table never cost a record or a file.
load common

setup() {
    common_setup
    lines k,v 1,a 2 '' '3,"x' 'y",z' 4,b >in.csv
    cp in.csv kept.csv
}

@test "the rejects cannot go to an input, under any name" {
    ln in.csv hard.csv
    ln -s in.csv soft.csv
    for name in in.csv ./hard.csv soft.csv; do
        fails 'cannot go to an input' dcat --rejects "$name" -o out.csv in.csv
        fails 'cannot go to an input' dcat --rejects-table "$name" -o out.csv - <in.csv
        fails 'cannot go to an input' dfile_sort --rejects "$name" -k k -i kept.csv -i 'i*.csv' -o out.csv
    done
    cmp in.csv kept.csv
    echo v:R:a:b >rules
    fails 'cannot go to an input' dfile_transform --rejects rules -c rules -i in.csv -o out.csv
    [[ ! -e out.csv ]]
}

@test "no two outputs are one file" {
    fails 'same file' dcat --rejects out.csv -o ./out.csv in.csv
    fails 'same file' dcat --rejects out.csv --rejects-table out.csv -o other.csv in.csv
    fails 'same file' dcat --rejects - -o - in.csv
    fails 'same file' sh -c 'dcat --rejects shell -o - in.csv >shell'
    echo old >old.csv
    ln old.csv hard.csv
    fails 'same file' dcat --rejects hard.csv -o old.csv in.csv
    holds old.csv old
    [[ ! -e out.csv && ! -e other.csv ]]

    quietly dcat --rejects /dev/null -o /dev/null in.csv
    dcat --rejects /dev/stderr -o - in.csv >both 2>&1
    dcat --rejects - in.csv | grep -q 'too few'
}

@test "a run fails if every record is rejected, on either side of a join" {
    lines k,v 1 2 >bad.csv
    lines k,w 1,x >table.csv
    fails 'every record was rejected*bad.csv: record 1 (line 2): too few' \
        dcat --rejects r -o out.csv bad.csv
    fails 'every record' dfile_join --rejects r -H -k k -f w -i bad.csv -j table.csv -o out.csv
    fails 'every record' dfile_join --rejects r -H -k k -f v -i table.csv -j bad.csv -o out.csv
    fails 'every record' dfile_diff --rejects r -k k -i in.csv -j bad.csv -b out.csv
    fails 'every record' dfile_apply --rejects r -k k -i bad.csv -n in.csv -o out.csv
    [[ ! -e out.csv && ! -e r ]]

    quietly dcat --rejects r -o out.csv in.csv bad.csv
    head -1 in.csv >empty.csv
    quietly dcat --rejects r -o out.csv empty.csv
}

@test "a record found bad too late to be set aside fails the run" {
    lines k,v 1,1 >old.csv
    lines k,v 1,1 2,x 3,4 >new.csv
    local -r options=(--rejects r -z "( where ( > ( + \$v 1 ) 0 ) )" -k k)
    fails "new.csv: record 2*'x' is not a number" dfile_diff "${options[@]}" -i old.csv -j new.csv -a out.csv
    fails "new.csv: record 2*'x' is not a number" dfile_sort "${options[@]}" -m old.csv -m new.csv -o out.csv
    [[ ! -e out.csv ]]
}

@test "the table can be read back, and has the rejects in the order of their records" {
    lines 1:one 4:four >map
    echo 5,c >>in.csv
    sed -i 2i0,first in.csv
    for size in 3 4096; do
        DFILE_BLOCK_SIZE=$size quietly dfile_partition --rejects r --rejects-table r.csv.gz \
            -f k -M map -i in.csv -o 'p/%p.csv'
        dcat -f file,record,line,field,text r.csv.gz >got
        holds got 'in.csv|1|2|k|0,first' 'in.csv|3|4||2' 'in.csv|4|6||3,"x' 'y",z' 'in.csv|6|9|k|5,c'
        dcat -f reason r.csv.gz | grep -c '^too ' | diff - <(echo 2)
        [[ $(head -1 r) == $'in.csv: record 1 (line 2)\tfield k: '*$'\t0,first' ]]
    done
    fails 'limit of 1*record 3' dfile_partition --rejects-table r.csv --max-rejects 1 \
        -f k -M map -i in.csv -o 'p/%p.csv'
    quietly dcat --rejects-table none.csv -o out.csv p/one.csv
    holds none.csv file,record,line,field,reason,text
}
