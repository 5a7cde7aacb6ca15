#!/usr/bin/env bats
# Partitions that an earlier run left behind.
load common

setup() {
    common_setup
    lines m jan feb mar >three.csv
    lines m jan >one.csv
}

@test "stale partitions draw a warning, but not when appending" {
    for pattern in 'p/%p.csv' 'q[1]/%p/x-%p.csv.gz'; do
        quietly dfile_partition -f m -v -i three.csv -o "$pattern"
        quietly dfile_partition -f m -v -i three.csv -o "$pattern"
        exits 0 'feb*and 1 more*--replace-all' dfile_partition -f m -v -i one.csv -o "$pattern"
    done
    echo old >p/jan.csv
    fails '--replace-all' dfile_flow --strict -i one.csv '( write p/%p.csv ( partition-by m ) )'
    holds p/jan.csv old
    lines m jan >p/jan.csv
    quietly dfile_flow -i one.csv '( write p/%p.csv ( partition-by m ) ( append ) )'
}

@test "--replace-all removes only what is stale, and only if the run succeeds" {
    dfile_partition -f m -v -i three.csv -o 'p/%p.csv'
    cp one.csv p/input.csv
    echo jan:jan >p/map.csv
    mkdir p/folder.csv
    touch p/dec-READONLY.csv p/notes.txt p/.hidden.csv p/list.csv
    ln -s ../three.csv p/link.csv
    replace=(dfile_partition --replace-all -f m -M p/map.csv -l p/list.csv -o 'p/%p.csv:archive=old')

    fails 'feb' "${replace[@]}" -i three.csv
    [[ -e p/feb.csv ]]
    quietly "${replace[@]}" -i p/input.csv
    diff <(ls -A p) <(lines .hidden.csv dec-READONLY.csv folder.csv input.csv jan.csv list.csv map.csv notes.txt)
    holds old/feb.csv.* m feb
    holds three.csv m jan feb mar
    no_temporary_files

    # With no records, every partition is stale.
    head -1 one.csv | quietly dfile_partition --replace-all -f m -v -o 'p/%p.txt'
    [[ ! -e p/notes.txt ]]
}
