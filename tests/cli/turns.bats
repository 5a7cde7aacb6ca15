#!/usr/bin/env bats
# Runs at the same time: those that update a file take turns, and readers see whole commits.
# shellcheck disable=SC2016 # $ is the flows' own
load transactions

NEXT='( group ( m ( max $n ) ) ) ( compute ( n ( + $m 1 ) ) ) ( keep n )'

@test "runs that append the next number leave no gap and no number twice" {
    lines n 0 >n.csv
    at_once 20 dfile_flow -i n.csv "$NEXT ( write n.csv ( append ) )"
    DFILE_IN_PLACE=1 at_once 20 dfile_flow -i 'n*.csv' "$NEXT ( write n.csv ( append ) ) ( write last.csv )"
    seq 0 40 | cmp - <(tail -n +2 n.csv)
    holds last.csv n 40
    is_clean
}

@test "runs that replace their input lose no update" {
    add() { lines k,v "1$N,x" | dfile_flow -i a/ledger.csv -i - -o a/ledger.csv '( sort k )'; }
    apply() { lines k,v "2$N,x" | dfile_apply -k k -i a/ledger.csv -n - -o a/ledger.csv; }
    at_once 20 add
    at_once 8 apply
    [[ $(dcat a/ledger.csv | sort -u | wc -l) == 29 ]]
}

@test "an anti join with a ledger and an append to it post a charge once" {
    post() {
        { lines k,v 1,old && sleep 0.3 && echo 2,new; } |
            dfile_flow '( join a/ledger.csv ( on k ) ( anti ) ) ( write a/ledger.csv ( append ) )'
    }
    at_once 8 post
    holds a/ledger.csv k,v 1,old 2,new
}

@test "runs that each read what the other writes take turns too" {
    lines n 0 | tee x.csv >y.csv
    number() {
        local names=(x y)
        dfile_flow -i x.csv -i y.csv "$NEXT ( write ${names[N % 2]}.csv ( append ) )"
    }
    at_once 16 number
    dcat x.csv y.csv | sort -n | cmp - <(echo 0 && seq 0 16)
}

@test "so do flows whose outputs come after a pivot, and those that update partitions" {
    lines k,n a,0 >n.csv
    at_once 8 dfile_flow -i n.csv -o n.csv \
        '( compute ( c "n" ) ) ( pivot ( by k ) ( on c ) ( max $n ) ) ( compute ( n ( + $n 1 ) ) )'
    holds n.csv k,n a,8
    lines n 0 >a/0.part
    at_once 8 dfile_flow -i 'a/*.part:csv,header' "$NEXT ( write a/%p.part:csv,header ( append ) ( partition-by n ) )"
    dcat 'a/*.part:csv,header' | cmp - <(seq 0 8)
}

@test "an append and a replacement both stand, and the wait is reported" {
    needs_halting
    pause 'rename ledger.csv' dfile_sort --append -k k -i in.csv -o a/ledger.csv
    lines k,v 3,replaced | dfile_sort -k k -o a/ledger.csv 2>said 3>&- &
    local replacer=$!
    await grep -q 'a/ledger.csv: waiting for another run' said
    # Neither readers nor runs on other files are held up.
    dcat a/ledger.csv | prints '1|old'
    cp in.csv a/own.csv
    quietly dfile_sort -k k -i a/own.csv -o a/own.csv
    resume
    wait "$replacer"
    holds a/ledger.csv k,v 3,replaced
}

@test "a reader waits for a commit that has begun, and sees all of it" {
    needs_halting
    pause "rename $(last_target)" "${POST[@]}"
    dcat "$(last_target)" "$(first_target)" >seen 2>said 3>&- &
    local reader=$!
    await grep -q 'waiting for another run' said
    resume
    wait "$reader"
    sort seen | prints '1|old' '2|new' '2|new'
}

@test "a reader sees nothing of a commit that comes after its start" {
    { echo k,v && yes 0,first | head -n 100000; } >first.csv
    local others=() number
    for number in {1..9}; do others+=(first.csv); done
    mkfifo pipe
    dcat "${others[@]}" a/ledger.csv b/balance.csv >pipe 3>&- &
    {
        read -r
        DFILE_IN_PLACE=1 "${POST[@]}"
        tail -n 3 | prints '0|first' '1|old' '1|old'
    } <pipe
    wait $!
    is_posted_once
}

@test "a reader with more files than descriptors holds up a commit instead" {
    { echo k,v && yes 0,first | head -n 100000; } >a/0.csv
    for number in {1..60}; do cp in.csv "a/$number.csv"; done
    mkfifo pipe
    (ulimit -n 40 && exec dcat 'a/*.csv' b/balance.csv >pipe) 3>&- &
    local reader=$! poster
    {
        read -r
        "${POST[@]}" 2>said 3>&- <&- &
        poster=$!
        await grep -q 'waiting for another run' said
        tail -n 2 | prints '1|old' '1|old'
    } <pipe
    wait "$reader" "$poster"
    is_posted_once
}

@test "updating runs keep their turns while such a reader holds them up" {
    { echo k,v && yes 0,first | head -n 100000; } >a/0.csv
    for number in {1..60}; do cp in.csv "a/$number.csv"; done
    (ulimit -n 40 && exec dcat 'a/*.csv' b/balance.csv) | {
        read -r
        at_once 2 dfile_flow -i b/balance.csv -o b/balance.csv '( compute ( k ( + $k 1 ) ) )' 2>>said <&- &
        await grep -qz 'waiting for another run.*waiting for another run' said
        sleep 0.1
        cat >/dev/null
        wait $!
    }
    holds b/balance.csv k,v 3,old
}

@test "an input that is replaced between a run's locks and its snapshot is locked anew" {
    needs_halting
    { echo k,v && yes 0,first | head -n 100000; } >a/ledger.csv
    for number in {1..20}; do cp in.csv "a/in$number.csv"; done
    # Short of descriptors, the run waits for the replacement in just that place.
    pause 'rename balance.csv' dcat -o b/balance.csv in.csv
    (ulimit -n 40 && exec dfile_flow -i a/ledger.csv -i 'a/in*.csv' -i b/balance.csv -o - '( write a/ledger.csv ) ( keep k v )' 2>first) | {
        await grep -q 'waiting for another run' first
        kill -CONT "$STOPPED"
        read -r
        dfile_flow -i b/balance.csv -o - '( write b/balance.csv ) ( keep k v )' >passed 2>second <&- &
        await grep -q 'waiting for another run' second
        holds passed # it waits for its turn, and not just to commit
        cat >/dev/null
        wait $!
    }
    wait "$STOPPED"
    STOPPED=
    tail -n 1 a/ledger.csv | prints 2,new
}

@test "a run's turn holds up no reader, and no run on another file of its folder" {
    { echo k,v && yes 0,first | head -n 100000; } | tee a/ledger.csv >old.csv
    cp in.csv a/other.csv
    dfile_flow -i a/ledger.csv -o - '( write a/ledger.csv ( append ) ) ( keep k v )' | {
        read -r
        timeout 60 dfile_flow -i a/ledger.csv '( keep k v )' 2>said | cmp - old.csv
        timeout 60 dfile_flow -i a/other.csv '( write a/other.csv ( append ) ) ( write a/new.csv )' 2>>said
        cmp a/ledger.csv old.csv
        cat >/dev/null
    }
    holds said
    holds a/other.csv k,v 2,new 2,new
    [[ $(wc -l <a/ledger.csv) == 200001 ]]
}

@test "many pipes at once, whose ends update each other's files, do not deadlock" {
    local filler
    printf -v filler %01000d 0
    { echo k,v && yes "0,$filler" | head -n 1500; } | tee 0.csv >1.csv
    # Both ends add a record. The second is an updating run, or else stops reading early.
    cross() {
        set -o pipefail
        local from=$((N % 2)).csv to=$((N / 2 % 2)).csv
        local second="( flow ( stream s ( read - $to ) ( last 1 ) ( write $to ( append ) ) ) )"
        ((N <= 4)) || second="( limit 1 ) ( write $from ( append ) )"
        timeout 60 dfile_flow "( flow ( stream s ( read in.csv ) ( write $from ( append ) ) ) ( stream t ( read $from ) ) )" |
            timeout 60 dfile_flow "$second"
    }
    at_once 8 cross
    [[ $(cat 0.csv 1.csv | wc -l) == $((2 * 1501 + 16)) ]]
}

@test "a pipe whose two ends name one file does not deadlock" {
    { echo n && seq 100000; } >n.csv
    update() { timeout 60 dfile_flow -i n.csv -o - '( write n.csv ) ( keep n )'; }
    update | timeout 60 dfile_flow -i - -i n.csv -o n.csv '( sort n.n )'
    [[ $(wc -l <n.csv) == 200001 ]]
    # The second end stops reading, and then needs the lock that the first holds.
    update | timeout 60 dfile_flow '( limit 1 ) ( write n.csv ( append ) )'
    [[ $(wc -l <n.csv) == 200002 ]]
}

@test "a run whose standard input is its output fails if that is replaced meanwhile" {
    needs_halting
    pause 'rename ledger.csv' dfile_sort --append -k k -i in.csv -o a/ledger.csv
    # shellcheck disable=SC2094 # that is the point
    dfile_sort -k k -o a/ledger.csv <a/ledger.csv 2>said 3>&- &
    local sorter=$! status=0
    await grep -q 'waiting for another run' said
    resume
    wait "$sorter" || status=$?
    ((status == 1))
    grep 'has been changed since this program read it' said
    holds a/ledger.csv k,v 1,old 2,new
}

@test "runs that replace all of a partitioned output leave one run's partitions" {
    replace() { lines k "${N}a" "${N}b" | dfile_partition -v -f k --replace-all -o parts/%p.csv; }
    replace_and_read() {
        replace
        [[ $(dcat 'parts/*.csv' | tr -d '\n') =~ ^([0-9])a([0-9])b$ && ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]]
    }
    for _ in 1 2 3; do
        at_once 9 replace_and_read
        [[ $(cd parts && echo *) =~ ^([0-9])a.csv\ ([0-9])b.csv$ && ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]]
    done
    is_clean
}

@test "nsplit removes the pieces that another run made while it worked" {
    needs_halting
    DFILE_SYNC=1 pause 'fsync (deleted)' nsplit --replace-all -n 1 -i in.csv -o a/%d.txt
    nsplit -n 3 -i b/balance.csv -o a/%d.txt
    resume
    [[ $(echo a/*.txt) == a/0.txt ]]
    cmp a/0.txt in.csv
}

@test "a reader still has the files that another run removes after its start" {
    { echo k,v && yes 0,first | head -n 100000; } >first.csv
    local others=() number
    for number in {1..9}; do others+=(first.csv); done
    mkfifo pipe
    dcat --rejects bad "${others[@]}" 'a/*.csv' >pipe 3>&- &
    {
        read -r
        dfile_partition -v -f k --replace-all -i in.csv -o a/%p.csv
        tail -n 1 | prints '1|old'
    } <pipe
    wait $!
}
