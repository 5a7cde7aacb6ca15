#!/usr/bin/env bats
# Partitions that an earlier run left behind.
load common

setup() {
    common_setup
    lines m jan feb mar >three.csv
    lines m jan >one.csv
}

@test "stale partitions are refused, but not when appending" {
    for pattern in 'p/%p.csv' 'q[1]/%p/x-%p.csv.gz'; do
        quietly dfile_partition -f m -v -i three.csv -o "$pattern"
        quietly dfile_partition -f m -v -i three.csv -o "$pattern"
        fails 'feb*and 1 more*--replace-all*--keep-others' dfile_partition -f m -v -i one.csv -o "$pattern"
    done
    echo old >p/jan.csv
    fails 'replace-all ) or ( keep-others' dfile_flow -i one.csv '( write p/%p.csv ( partition-by m ) )'
    holds p/jan.csv old
    lines m jan >p/jan.csv
    quietly dfile_flow -i one.csv '( write p/%p.csv ( partition-by m ) ( append ) )'
}

@test "each way to keep or remove stale partitions works" {
    # leaves FILES COMMAND...
    leaves() {
        dfile_partition -f m -v -i three.csv -o p/%p.csv
        quietly "${@:2}" -i one.csv
        [[ $(cd p && echo *) == "$1" ]]
    }
    local all='feb.csv jan.csv mar.csv' write='( write p/%p.csv ( partition-by m )'
    leaves "$all" dfile_partition --keep-others -f m -v -o p/%p.csv
    leaves "$all" dfile_flow "$write ( keep-others ) )"
    leaves "$all" dfile_flow --keep-others "$write )"
    leaves "$all" dfile_flow --replace-all "$write ( keep-others ) )"
    leaves "$all" dfile_flow --replace-all "$write ( append ) )"
    leaves jan.csv dfile_flow "$write ( replace-all ) )"
    leaves jan.csv dfile_flow --replace-all "$write )"
    misused 'only one of' dfile_partition --keep-others --replace-all -f m -v -o p/%p.csv
    fails 'cannot both' dfile_flow -i one.csv "$write ( keep-others ) ( replace-all ) )"
}

@test "other periods stay, and ranges stand beside numbered partitions" {
    lines d 2026-01-05 | quietly dfile_partition -f d -d month -o d/%p.csv
    lines d 2026-02-05 >feb.csv
    quietly dfile_partition -f d -d month -i feb.csv -o d/%p.csv
    holds d/2026-01.csv d 2026-01-05
    fails '2026-01.csv and 1 more' dfile_partition -f d -d day -i feb.csv -o d/%p.csv

    lines a k >bounds
    for how in 3 bounds 3; do quietly dfile_partition -f m -h $how -i three.csv -o p/%p.csv; done
    fails 'p/2.csv fits' dfile_partition -f m -h 2 -i three.csv -o p/%p.csv
    lines a >bounds
    fails 'p/k.csv fits' dfile_partition -f m -h bounds -i three.csv -o p/%p.csv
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
