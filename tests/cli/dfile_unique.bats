#!/usr/bin/env bats
load common

@test "the last record of a key is kept" {
    plain history account line changed
    plain current account line changed
    sed -i 's/\.dat$/.%p/' dfile.cfg
    lines '1|23|2024' '1|23|2026' '12|3|2025' >history.000
    quietly dfile_unique -k account,line -i history -o current -t %p=000
    holds current.000 '1|23|2026' '12|3|2025'
}

@test "it agrees with awk wherever the blocks end" {
    plain in k v
    plain kept k v
    plain others k v
    awk 'BEGIN { srand(4); for (i = 0; i < 3000; i++) printf "%04d|%d\n", k += rand() < 0.4, i }' >in.dat
    for size in 1 30 262144; do
        export DFILE_BLOCK_SIZE=$size
        quietly dfile_unique -u F -k k -i in -o kept -d others
        awk -F '|' '!seen[$1]++' in.dat | cmp - kept.dat
        awk -F '|' 'seen[$1]++' in.dat | cmp - others.dat
        quietly dfile_unique -k k.a.n -i in -o kept -d others
        tac in.dat | awk -F '|' '!seen[$1]++' | tac | cmp - kept.dat
        tac in.dat | awk -F '|' 'seen[$1]++' | tac | cmp - others.dat
    done
}

@test "unsorted input changes neither output" {
    lines k a b a >in.csv
    echo old >out.csv
    fails 'in.csv: record 3*out of order' dfile_unique -k k -i in.csv -o out.csv -d others.csv
    holds out.csv old
    [[ ! -e others.csv ]]
}
