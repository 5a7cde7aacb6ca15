#!/usr/bin/env bats
# --once, and the receipts that it keeps.
load transactions
load pages

skips() { exits 0 'has been published already; nothing is changed' "$@"; }

@test "an id publishes once, and another id is new work" {
    chmod 640 a/ledger.csv
    quietly "${POST[@]}" --once jan
    skips "${POST[@]}" --once jan
    DFILE_ONCE=jan skips "${POST[@]}"
    is_posted_once
    [[ $(stat -c %a a/.ledger.csv.dfile-receipt) == 640 ]]
    DFILE_IN_PLACE=1 quietly "${POST[@]}" --once feb
    DFILE_IN_PLACE=1 quietly "${POST[@]}"
    skips "${POST[@]}" --once jan
    skips "${POST[@]}" --once feb
    holds a/ledger.csv k,v 1,old 2,new 2,new 2,new
    is_clean
}

@test "every tool that writes takes --once" {
    echo 'v:E:new:newer:' >rules
    lines k:0:2:L v:2:4:R >widths
    local command
    while read -ra command; do
        quietly "${command[@]}" --once "${command[0]}"
        skips "${command[@]}" --once "${command[0]}"
    done <<'EOF'
dcat -o out.csv in.csv
dfile_agfunc -k k -c count -i in.csv -o out.csv
dfile_apply -k k -i in.csv -o out.csv
dfile2fixed -c widths -i in.csv -o out.txt
fixed2dfile -c widths -i out.txt -o out.csv
dfile_transform -c rules -i in.csv -o out.csv
dfile_diff -k k -i in.csv -j in.csv -a out.csv
dfile_join -k k -i in.csv -j in.csv -o out.csv
dfile_partition -v -f k -i in.csv -o parts/%p.csv
dfile_sort -k k -i in.csv -o out.csv
dfile_unique -k k -i in.csv -o out.csv
nsplit -n 2 -i in.csv -o piece%d
EOF
}

@test "runs at once with one id post once" {
    rm b/balance.csv
    at_once 8 "${POST[@]}" --once jan 2>said
    is_posted_once
    at_once 8 dfile_sort --once jan --append -k k -i in.csv -o new.csv 2>>said
    at_once 8 dfile_flow --once jan -i in.csv '( write parts/%p.csv ( append ) ( partition-by k ) )' 2>>said
    cat new.csv parts/* | prints k,v 2,new k,v 2,new
    [[ $(grep -c 'has been published already' said) == 21 ]]
}

@test "a receipt is part of its transaction" {
    needs_halting
    "${POST[@]}" --once dec
    lines k,v 1,old | tee old.csv | dcat -o a/ledger.csv -
    dcat -o b/balance.csv old.csv
    DFILE_IN_PLACE=1 killed 'write committed' "${POST[@]}" --once jan
    skips "${POST[@]}" --once dec
    is_old
    killed 'unlink .old' "${POST[@]}" --once jan
    skips "${POST[@]}" --once jan
    is_posted_once
}

@test "a repeated id is an error once another program has changed the file, and the choices work" {
    cp a/ledger.csv backup
    "${POST[@]}" --once jan
    cp backup a/ledger.csv
    local doubt="a/ledger.csv: the id 'jan' has been published, but another program has since changed"
    fails "$doubt*give it another id or remove a/.ledger.csv.dfile-receipt" "${POST[@]}" --once jan
    quietly "${POST[@]}" --once again
    is_posted_once
    fails "$doubt" "${POST[@]}" --once jan
    skips "${POST[@]}" --once again
    rm a/ledger.csv
    fails 'changed or removed' "${POST[@]}" --once again
    rm a/.ledger.csv.dfile-receipt
    fails 'a/.ledger.csv.dfile-receipt does not have it' "${POST[@]}" --once again
    rm b/.balance.csv.dfile-receipt
    quietly "${POST[@]}" --once again
}

@test "a receipt may be copied with its file; a damaged one stops only runs with an id" {
    "${POST[@]}" --once jan
    mkdir copy
    cp -a a b in.csv copy
    cd copy
    skips "${POST[@]}" --once jan
    sed -i s/jan/feb/ a/.ledger.csv.dfile-receipt
    fails 'cannot say which ids have been published: this file is damaged' "${POST[@]}" --once jan
    quietly "${POST[@]}"
    fails 'damaged' "${POST[@]}" --once mar
    sed -i '1s/ 1 / 2 /' a/.ledger.csv.dfile-receipt
    fails 'a later release wrote it' "${POST[@]}" --once mar
}

@test "partitions are posted once, and a lost or changed one is noticed" {
    lines k,v 1,a 2,b >in.csv
    partition=(dfile_flow -i in.csv '( write parts/%p/calls.csv ( append ) ( partition-by k ) )' --once jan)
    quietly "${partition[@]}"
    dfile_sort --append -k k -i in.csv -o parts/1/calls.csv
    skips "${partition[@]}"
    holds parts/2/calls.csv k,v 2,b
    mv parts/2 away
    fails 'some of its partitions have since been removed' "${partition[@]}"
    mv away parts/2
    echo 2,c >>parts/2/calls.csv
    fails 'parts/2/calls.csv: *another program has since changed' "${partition[@]}"
}

@test "a skipped run drains its input pipe, and fails the reader of its output pipe" {
    set -o pipefail
    export DFILE_ONCE=jan
    for _ in 1 2; do
        { echo n && seq 100000; } | dcat -o - - | dfile_flow '( limit 100000 ) ( write n.csv ( append ) )'
    done
    [[ $(wc -l <n.csv) == 100001 ]]
    dfile_flow -i in.csv -o - '( write out.csv ) ( keep k )' | prints k 2
    run -1 bash -c 'dfile_flow -i in.csv -o - "( write out.csv ) ( keep k )" | dcat -'
    [[ $output == *'the program writing this input failed'* ]]
}

@test "--once needs a file to write, and an id" {
    misused 'needs an output that is a file' dcat --once jan in.csv
    misused 'an ID has from 1 to 1024 bytes' "${POST[@]}" --once ''
}

@test "a receipt of format 1 is read" {
    cp -r "$ROOT/tests/frozen/receipt/." .
    touch -d @1767225600 ledger.csv parts/*.csv
    append=(dfile_sort --append -k k -i in.csv -o ledger.csv --once)
    skips "${append[@]}" 'February 100%'
    fails 'another program has since changed' "${append[@]}" January
    skips dfile_flow -i in.csv '( write parts/%p.csv ( append ) ( partition-by k ) )' --once March
}

@test "the manual's example works" {
    check_example "$ROOT/man/dfile_transactions.7"
}
