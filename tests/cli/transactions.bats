#!/usr/bin/env bats
# A run's outputs change together or not at all, and what a dead run leaves never harms a file.
# turns.bats has runs at the same time, and once.bats has receipts.
# shellcheck disable=SC2016,SC2030,SC2031 # sed has its own $, and each test its own environment
load transactions

@test "after kill -9 between two renames, the next reader of either file puts both back" {
    needs_halting
    for file in a/ledger.csv b/balance.csv; do
        half_post
        dcat "$file" | prints '1|old'
        is_old
        is_clean
    done
}

@test "after kill -9 between two renames, the same command posts once" {
    needs_halting
    half_post
    quietly "${POST[@]}"
    is_posted_once
    is_clean
}

@test "kill -9 just before the commit point leaves all old, and just after it all new" {
    needs_halting
    killed 'write committed' "${POST[@]}"
    is_posted_once
    dfile_info --recover b | prints 'b: settled 1 run that had not finished'
    is_old
    killed 'unlink .old' "${POST[@]}"
    dcat b/balance.csv | prints '2|new'
    is_posted_once
    is_clean
    quietly dfile_info --recover a
    [[ -z $output ]]
}

@test "a pattern finds the partitions that a dead run removed, and not those that it made" {
    needs_halting
    killed 'write committed' dfile_partition -v -f k --replace-all -i in.csv -o a/%p.csv
    [[ $(ls a) == 2.csv ]]
    dcat 'a/l*.csv' | prints '1|old'
    [[ $(ls -A a) == ledger.csv ]]
}

@test "the exit status is 0 if and only if the outputs are published" {
    needs_halting
    for signal in TERM HUP PIPE; do
        lines k,v 1,old | tee a/ledger.csv >b/balance.csv
        quietly halted "rename $(last_target) $(kill -l $signal)" "${POST[@]}"
        is_posted_once
    done
    quietly halted "rename ledger.csv 15" dfile_sort -k k -i in.csv -o a/ledger.csv
    holds a/ledger.csv k,v 2,new
    "${POST[@]}" --stats 2>/dev/full
    holds a/ledger.csv k,v 2,new 2,new

    DFILE_SYNC=1 run -143 halted "fsync (deleted) 15" dfile_sort -k k -i in.csv --append -o a/ledger.csv
    DFILE_SYNC=1 run -143 halted "fsync (deleted) 15" "${POST[@]}"
    holds a/ledger.csv k,v 2,new 2,new
    is_clean
}

@test "a failed rename or sync is an error, and is undone" {
    needs_halting
    export DFILE_SYNC=1
    fails 'cannot put the new file in place' halted "rename $(last_target) 0" "${POST[@]}"
    fails 'its journal: cannot write' halted 'write committed 0' "${POST[@]}"
    fails 'cannot sync' halted 'fsync (deleted) 0' "${POST[@]}"
    fails 'cannot sync' halted 'fsync /b 0' "${POST[@]}"
    fails 'ledger.csv: cannot sync' halted 'fsync (deleted) 0' dfile_sort -k k -i in.csv -o a/ledger.csv
    is_old
    is_clean
}

@test "one output takes two syncs, the first once it has a name; an archive's folder is synced" {
    needs_halting
    export DFILE_SYNC=1 HALT_LOG=$BATS_TEST_TMPDIR/syncs
    quietly halted '' dfile_sort --append -k k -i in.csv -o a/ledger.csv
    [[ $(wc -l <"$HALT_LOG") == 2 && $(tail -n 1 "$HALT_LOG") == "$PWD/a" ]]
    pause 'fsync (deleted)' dfile_sort -k k -i in.csv -o a/ledger.csv
    [[ $(stat -c %h a/.ledger.csv.dfile-new) == 1 ]]
    resume
    halted '' dfile_sort -k k -i in.csv -o a/ledger.csv:archive=b/old
    grep -x "$PWD/b/old" "$HALT_LOG"
    grep -x "$PWD/b" "$HALT_LOG"
}

@test "what a killed run had sealed or synced is removed by the next" {
    needs_halting
    export DFILE_SYNC=1
    killed 'fsync (deleted)' nsplit -n 1 -i in.csv -o a/%d.csv
    killed 'rename balance.csv' dfile_sort -k k -i in.csv -o b/balance.csv
    [[ -n $(find a -name '.dfile-*.tmp') && -f b/.balance.csv.dfile-new ]]
    DFILE_SYNC=0 quietly "${POST[@]}"
    is_posted_once
    is_clean
}

@test "a live run's temporary files are left alone" {
    needs_halting
    DFILE_SYNC=1 pause 'fsync (deleted)' nsplit -n 1 -i in.csv -o a/%d.csv
    dfile_sort -k k -i in.csv -o a/ledger.csv
    dfile_info --recover a
    resume
    cmp a/0.csv in.csv
    is_clean
}

@test "a file that was edited after the crash is never touched, and the error's choices work" {
    needs_halting
    half_post
    echo 9,edited >>"$(first_target)"
    cp "$(first_target)" edited
    fails "half-changed: *$(first_target) has been changed since*dfile_info --keep --recover" dcat "$(last_target)"
    fails 'half-changed' "${POST[@]}"
    cmp edited "$(first_target)"
    dfile_info --keep --recover a
    cmp edited "$(first_target)"
    is_clean

    lines k,v 1,old | tee a/ledger.csv >b/balance.csv
    half_post
    echo 9,edited >>"$(first_target)"
    lines k,v 1,old | tee a/ledger.csv >b/balance.csv
    quietly "${POST[@]}"
    is_posted_once
    is_clean
}

@test "outputs that were deleted after the crash stay deleted" {
    needs_halting
    half_post
    rm a/ledger.csv b/balance.csv
    fails 'a/ledger.csv: cannot open: No such file' dcat a/ledger.csv
    [[ -z $(find a b -mindepth 1) ]]
}

@test "a folder is put back alone if the other has been removed" {
    needs_halting
    lines k,v 1,old | tee a/other.csv >b/other.csv
    local folder
    folder=$(dirname "$(last_target)")
    killed "rename $folder/other.csv" dfile_flow -i in.csv \
        '( write a/ledger.csv ) ( write a/other.csv ) ( write b/balance.csv ) ( write b/other.csv )'
    rm -r "$(dirname "$(first_target)")"
    dcat "$folder/*.csv" | prints '1|old' '1|old'
    is_clean
}

@test "a folder that was renamed goes the way of the other, whichever is opened first" {
    needs_halting
    for renamed in a b; do
        killed 'write committed' "${POST[@]}"
        mv $renamed c
        dcat 'c/*.csv' '[ab]/*.csv' | prints '1|old' '1|old'
        mv c $renamed
        killed 'write committed' "${POST[@]}"
        mv $renamed c
        dcat '[ab]/*.csv' 'c/*.csv' | prints '1|old' '1|old'
        mv c $renamed
    done
    killed 'unlink .old' "${POST[@]}"
    mv a c
    mv b d
    dcat c/ledger.csv d/balance.csv | prints '1|old' '2|new' '2|new'
    is_clean
}

@test "a dead run's list of partitions is put back before it is read as a list" {
    needs_halting
    echo old >a/list
    killed 'write committed' dfile_partition -v -f k -l a/list -i in.csv -o parts/%p.csv
    dfile_each a/list echo 2>/dev/null | grep -x old
}

@test "a tree that was moved is recovered; a copy is refused, and never reaches the original" {
    needs_halting
    half_post
    local folder
    folder=$(dirname "$(first_target)")
    cp -a "$folder" copy
    fails 'the journal is a copy' dcat 'copy/*.csv'
    dfile_info --keep --recover copy
    cmp copy/*.csv "$(first_target)"
    is_clean copy
    grep -q new "$(first_target)"

    mkdir moved
    mv a b moved
    cd moved
    dcat b/balance.csv | prints '1|old'
    is_old
    is_clean
}

@test "a damaged or newer journal changes nothing, and gets an error" {
    needs_halting
    half_post
    local journal
    journal=$(dirname "$(first_target)")/.$(basename "$(first_target)").dfile-journal
    cp "$journal" whole
    for edit in 's/replace/remove /' '$d' d '$a\junk'; do
        sed "$edit" whole >"$journal"
        fails 'half-changed: this file is damaged' dcat "$(first_target)"
        fails 'half-changed: this file is damaged' dcat "$(last_target)"
    done
    sed '1s/ 1 / 2 /' whole >"$journal"
    fails 'a later release wrote it, in format 2' "${POST[@]}"
    grep -q new "$(first_target)"
    cat whole >"$journal"
    dcat a/ledger.csv b/balance.csv | prints '1|old' '1|old'
}

@test "a reader that may not write refuses a half-changed set, and reads a whole one" {
    needs_halting
    ((EUID == 0)) || skip "it needs root, to be another user"
    cp "$(command -v dcat)" .
    chmod 755 .
    other=(setpriv --reuid=54321 --regid=54321 --clear-groups ./dcat)
    "${other[@]}" a/ledger.csv | prints '1|old'
    half_post
    fails 'we may not write there*dfile_info --recover' "${other[@]}" a/ledger.csv
    dfile_info --recover a
    killed 'unlink .old' "${POST[@]}"
    "${other[@]}" a/ledger.csv b/balance.csv | prints '1|old' '2|new' '2|new'
}

@test "in a sticky folder, a stranger's journal is not believed" {
    ((EUID == 0)) || skip "it needs root, to make another user's file"
    chmod 1777 a
    echo junk >a/.ledger.csv.dfile-journal
    fails 'damaged' dcat a/ledger.csv
    chown 54321 a/.ledger.csv.dfile-journal
    dcat a/ledger.csv | prints '1|old'
    fails "is in the way, and is another user's" "${POST[@]}"
}

@test "without hard links, a killed run is put back too" {
    needs_halting
    cc -O1 -D_GNU_SOURCE -shared -fPIC -o feeble.so "$ROOT/tests/fault/feeble.c"
    lines k,v 1,old >a/other.csv
    HALTER="$HALTER $PWD/feeble.so" killed 'rename other.csv' \
        dfile_flow -i in.csv '( write a/ledger.csv ) ( write a/other.csv )'
    [[ ! -e a/other.csv ]]
    dcat a/other.csv a/ledger.csv | prints '1|old' '1|old'
    is_clean
}

@test "long and odd names have journals and receipts too" {
    needs_halting
    local long odd=$'a/z 100%\n.csv'
    printf -v long 'a/%0240d.csv' 0
    cp in.csv "$odd"
    flow="( write $long ( append ) ) ( where ( = \$k 0 ) )"
    killed 'write committed' dfile_flow -i in.csv -o "$odd" "$flow"
    dcat 'a/0*.csv' 2>&1 | grep 'no file matches'
    cmp in.csv "$odd"
    for _ in 1 2; do dfile_flow --once $'an id\n%' -i in.csv -o "$odd" "$flow"; done
    cmp in.csv "$long"
    is_clean
}

@test "a file past 64 MiB is extended in place, and only its ends are read" {
    { echo k,v && head -c 64M /dev/zero && yes $'\n1,"two\nlines"' | head -n 90000 && printf 1,last; } |
        dd of=big.csv bs=64K conv=sparse status=none
    { echo k,v && yes 1,first | head -n 200000; } | dd of=big.csv conv=notrunc status=none
    local inode size
    read -r inode size < <(stat -c '%i %s' big.csv)
    quietly dfile_sort --append -k k -i in.csv -o big.csv
    [[ $(stat -c '%i %s' big.csv) == "$inode $((size + 7))" ]]
    tail -n 2 big.csv | prints 1,last 2,new
    is_clean
}

@test "an append in place refuses a cut-off record, and spares hard links and archives" {
    export DFILE_IN_PLACE=1
    { echo k,v && yes 1,value | head -n 40000 && lines '1,"cut' 2,short; } >cut.csv
    fails 'cannot append: cut.csv: record 40001*quote' dfile_sort --append -k k -i in.csv -o cut.csv

    ln a/ledger.csv link.csv
    dfile_sort --append -k k -i in.csv -o a/ledger.csv
    dfile_sort --append -k k -i in.csv -o b/balance.csv:archive=old
    cat link.csv old/* | prints k,v 1,old k,v 1,old

    gzip link.csv
    local inode
    inode=$(stat -c %i link.csv.gz)
    dfile_sort --append -k k -i in.csv -o link.csv.gz
    [[ $(stat -c %i link.csv.gz) == "$inode" ]]
    gzip -dc link.csv.gz | prints k,v 1,old 2,new
}

@test "half an append in place is cut off, unless another program has added to it" {
    needs_halting
    export DFILE_IN_PLACE=1
    append=(dfile_sort --append -k k -i in.csv -o a/ledger.csv)
    killed 'copy ledger.csv' "${POST[@]}"
    dcat b/balance.csv | prints '1|old'
    is_old
    killed 'copy ledger.csv' "${append[@]}"
    [[ $(tail -n 1 a/ledger.csv) == 2,n ]]
    dcat a/ledger.csv | prints '1|old'
    is_clean

    killed 'copy ledger.csv' "${append[@]}"
    echo 3,other >>a/ledger.csv
    fails 'a/ledger.csv has been changed since' dcat a/ledger.csv
    holds a/ledger.csv k,v 1,old 2,n3,other
}

@test "a journal of format 1 is read, and its run undone" {
    rm -r a b
    cp -r "$ROOT/tests/frozen/journal/." .
    fails 'a/.ledger.csv.dfile-journal: *the journal is a copy' dcat a/ledger.csv
    python3 "$ROOT/tests/cli/adopt_journals.py" a/.ledger.csv.dfile-journal b/.balance.csv.dfile-journal
    dcat b/balance.csv | prints '1|old'
    is_old
    holds 'b/stale file.csv' k,v 0,stale
    [[ $(echo b/*) == 'b/balance.csv b/stale file.csv' ]]
    is_clean
}
