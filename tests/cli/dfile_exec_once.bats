#!/usr/bin/env bats
# Under dfile_exec, a unit publishes once.
# shellcheck disable=SC2016,SC2154 # dollars are for the scripts; bats sets stderr
load common
load jobs

setup() {
    common_setup
    lines n 1 >1.csv
    lines n 2 >2.csv
    lines n 100 >balance.csv
    # It fails the first time that it is given a name, or the first $2 times.
    script trip <<<'echo >>"trips.$1"; [ "$(wc -l <"trips.$1")" -gt "${2:-1}" ]'
}

POST='dfile_sort --append -k n -o ledger.csv'
ADD_ONE='dfile_flow -i balance.csv -o balance.csv "( compute ( n ( + \$n 1 ) ) )"'

# unit [CLAUSE...]: makes a job of the script on stdin, which stops at its first failure.
unit() {
    { echo 'set -e' && cat; } | script unit
    step "( exec ./unit %s ) $*"
}

nothing_hidden() {
    holds <(find . "$TMPDIR" -mindepth 1 -name '.*' ! -name '*.crc')
}

@test "a retry skips the calls that were published, with or without a log" {
    unit '( retry 2 )' <<SH
$POST -i 1.csv
$ADD_ONE
./trip a
$POST -i 2.csv
./trip b
SH
    run -0 go
    [[ $(grep -c 'an earlier attempt has published this already' <<<"$output") == 5 ]]
    holds ledger.csv n 1 2
    holds balance.csv n 101
    nothing_hidden
    rm trips.*
    dfile_exec -c job.ctl
    holds ledger.csv n 1 2 1 2
    holds balance.csv n 102
    nothing_hidden
}

@test "so does a restart, in a copy of the job's directory too, and with another share" {
    mkdir job && mv ./*.csv trip job && cd job
    unit <<<"$POST -i 1.csv --threads \$DFILE_THREADS --memory=\$DFILE_MEMORY; ./trip a"
    run -1 go --threads 1
    cp -a . ../copy
    for directory in ../copy ../job; do
        cd "$directory"
        [[ -e .ledger.csv.dfile-receipt ]]
        go --threads 3 --memory 1G
        holds ledger.csv n 1
        nothing_hidden
    done
}

@test "a unit that finishes after kill -9 of its runner does not post again" {
    unit <<<"./trip a || { kill -9 \$PPID; sleep 0.1; }; $POST -i 1.csv"
    go_behind
    runner_exits 137
    go
    holds ledger.csv n 1
    nothing_hidden
}

@test "a fresh run is new work; -f is so only for a unit that was done" {
    unit <<<"$POST -i 1.csv; [ ! -e broken ]"
    touch broken
    run -1 go
    run -1 go -f s
    holds ledger.csv n 1
    run -1 go -r tuesday
    holds ledger.csv n 1 1
    rm broken
    go
    go -r tuesday
    holds ledger.csv n 1 1
    quietly go -f s
    rm job.log
    quietly go
    holds ledger.csv n 1 1 1 1
    nothing_hidden
}

@test "a unit that is done and runs again is new work, while the job is unfinished too" {
    job "( step post ( exec $POST -i 1.csv ) ( always ) ) ( step last ( exec ./trip a ) )"
    run -1 go
    quietly go
    holds ledger.csv n 1 1
}

@test "identical calls are counted, side by side too, and one that fails is not" {
    unit '( retry 2 )' <<SH
[ -e header ] || { echo wrong >ledger.csv; $POST -i 1.csv || rm ledger.csv; touch header; }
$POST -i 1.csv
$POST -i 1.csv
./trip a
$POST -i 1.csv & $POST -i 1.csv & wait
./trip b
SH
    go
    holds ledger.csv n 1 1 1 1
}

@test "an input is known by its contents, though each attempt makes it anew" {
    unit '( retry 1 )' <<<"dcat -o made.csv 1.csv; $POST -i made.csv; $POST <2.csv; ./trip a"
    go
    holds ledger.csv n 1 2
}

@test "a call on other data, or by another flow or variable, is not skipped, and is remarked on" {
    { echo n && seq 100000; } >long.csv
    sed s/^50000/60000/ long.csv >other.csv
    for change in 'cp other.csv in.csv' 'echo "; edited" >>post.flow' 'echo 2 >count'; do
        for input in '-i in.csv' '<in.csv' '-i <(cat in.csv)'; do
            rm -f trips.* ledger.csv
            cp long.csv in.csv
            echo 1 >count
            echo '( limit ${COUNT} ) ( write ledger.csv ( append ) )' >post.flow
            script post <<<"bash -c 'COUNT=\$(<count) dfile_flow -c post.flow $input'"
            unit '( retry 1 )' <<<"./post; $change; ./trip a"
            run -0 dfile_exec -c job.ctl
            [[ $output == *"'ledger.csv': an earlier attempt of this unit changed it too"* ]]
            (($(grep -cx 1 ledger.csv) == 2))
        done
    done
}

@test "a skipped call drains its pipe, however the data is cut up" {
    { echo n && seq 200000; } >long.csv
    script produce <<<'if ./trip cut; then cat long.csv; else head -c 9 long.csv; sleep 0.1; tail -c +10 long.csv; fi'
    for steps in '( limit 2 )' '( limit 2 ) ( compute ( k a ) ) ( pivot ( by n ) ( on k ) ( count ) ) ( keep n )'; do
        rm -f trips.* ledger.csv job.log
        script post <<<"dfile_flow '$steps ( write ledger.csv ( append ) )' && ./trip a"
        step '( exec ./produce ) ( pipe ./post ) ( retry 1 )'
        run -0 go
        [[ $output == *'published this already'* ]]
        holds ledger.csv n 1 2
    done
}

@test "a script that makes a file afresh and then adds to it gets all of it each time" {
    for reset in 'rm -f ledger.csv' ': >ledger.csv' 'dcat -n 0 -o ledger.csv 1.csv'; do
        rm -f trips.* ledger.csv
        unit '( retry 2 )' <<SH
$reset; $POST -i 1.csv; $POST -i 2.csv
echo n >balance.csv; echo 5 >>balance.csv; $ADD_ONE; $ADD_ONE
./trip a 2
SH
        run -0 dfile_exec -c job.ctl
        [[ $output != *'changed it too'* ]]
        holds ledger.csv n 1 2
        holds balance.csv n 7
        nothing_hidden
    done
}

@test "a ledger that was restored is posted to again; one that was altered is an error" {
    cp -p 2.csv ledger.csv
    unit <<<"$POST -i 1.csv; ./trip a 2"
    run -1 go
    cp -p 2.csv ledger.csv
    run -1 go
    holds ledger.csv n 2 1
    for alter in 'dcat -o ledger.csv balance.csv' 'cp balance.csv ledger.csv'; do
        $alter
        run -1 go
        [[ $output == *'an earlier attempt of this unit made this call'*'remove .ledger.csv.dfile-receipt'* ]]
    done
    rm .ledger.csv.dfile-receipt
    go
    holds ledger.csv n 100 1
}

@test "partitions and rejects have their receipts cleared away, and the user's own ids stay" {
    lines n 1 2 >both.csv
    unit '( retry 1 )' <<SH
for _ in 1 2; do
    dfile_flow --rejects bad -i both.csv '( write parts/%p.csv ( partition-by n ) ( append ) )'
done
$POST --once mine -i 1.csv
$POST -i 2.csv
./trip a
SH
    go
    holds parts/1.csv n 1 1
    holds parts/2.csv n 2 2
    holds ledger.csv n 1 2
    holds <(find . -mindepth 1 -name '.*') ./.ledger.csv.dfile-receipt
    $POST --once mine -i 1.csv
    holds ledger.csv n 1 2
}

@test "a script may clear away the other outputs of a call that has posted" {
    unit '( retry 1 )' <<<"$POST --rejects bad -i 1.csv; rm -f bad; ./trip a"
    go
    holds ledger.csv n 1
    nothing_hidden
}

@test "parallel units append to one file, each once, and a restart leaves them alone" {
    unit '( partition 12 ) ( max-processes 6 ) ( retry 1 ) ( reads ledger.csv ) ( writes ledger.csv )' <<SH
printf 'n\n%s\n' "\$((\$1 / 2))" | $POST
./trip "\$1"
SH
    go
    holds <(sort ledger.csv | xargs) '0 0 1 1 2 2 3 3 4 4 5 5 n'
    exits 0 'already done' go
    nothing_hidden
}

@test "the receipts that go with a job do not make a directory's reader run again" {
    job '( step post ( exec dfile_sort --append -k n -i 1.csv -o books/ledger.csv ) )
         ( step read ( exec true ) ( reads books ) )'
    quietly go
    exits 0 'already done' go
}

@test "what a skipped append wrote to a stream is made again; what an update wrote cannot be" {
    echo '( write ledger.csv ( append ) ) ( keep n )' >post.flow
    unit '( retry 1 ) ( stdout shown )' <<<'dfile_flow -i 1.csv -c post.flow | dcat -; ./trip a'
    go
    holds ledger.csv n 1
    holds shown 1

    echo '( compute ( n ( + $n 1 ) ) ) ( write balance.csv ) ( keep n )' >post.flow
    unit '( retry 1 ) ( stdout shown )' <<<'dfile_flow -i balance.csv -c post.flow; ./trip b'
    run -1 dfile_exec -c job.ctl
    [[ $output == *'cannot be made again'* ]]
    holds balance.csv n 101
    unit '( retry 1 )' <<<'dfile_flow -i balance.csv -c post.flow; ./trip c'
    dfile_exec -c job.ctl >console
    holds balance.csv n 102
}

@test "the items of dfile_each in a unit post once each, though their calls are alike" {
    lines a b c >list
    script item <<<"$POST -i 1.csv && { [ \$1 = a ] || ./trip \$1; }"
    unit '( retry 1 )' <<<'dfile_each -e list ./item || dfile_each --retry list ./item'
    go
    holds ledger.csv n 1 1 1
    nothing_hidden
}

@test "a job without a log that runs within a unit is part of that unit's work" {
    echo '( job inner ( step s ( exec ./inner ) ( retry 1 ) ) )' >inner.ctl
    script inner <<<"$POST -i 1.csv && ./trip inner"
    unit '( retry 1 )' <<<'dfile_exec -c inner.ctl; dfile_exec -c inner.ctl; ./trip outer'
    go
    holds ledger.csv n 1 1
    nothing_hidden
}

@test "an edit stops a restart that would post again" {
    echo '( limit 1 )' >rate.flow
    for call in "$POST -i rated.csv" 'dfile_sort -k n -i balance.csv -o balance.csv'; do
        rm -f job.log ledger.csv
        job "( step rate ( exec dfile_flow -c rate.flow -i 1.csv -o rated.csv ) )
             ( step post ( exec $call ) )"
        quietly go
        echo '; edited' >>rate.flow
        fails 'rate.flow* step post has already added to or updated *.csv*--keep-done' go
        exits 0 'already done' go --keep-done
    done
}

@test "after a failed attempt has posted, only an edit that led to the posting stops the restart" {
    echo '( limit 1 )' >report.flow
    echo '( write ledger.csv ( append ) )' | tee kept >post.flow
    unit <<<'dfile_flow -c post.flow -i 1.csv; dfile_flow -c report.flow -i 1.csv; ./trip a'
    run -1 go
    echo '; edited' | tee -a post.flow >>report.flow
    fails "'post.flow' has changed, but it has already added to or updated 'ledger.csv'" go --keep-done
    cp kept post.flow
    go
    holds ledger.csv n 1
}

@test "a call whose commit failed has not posted, so its flow may be mended" {
    echo '( write ledger.csv ( append ) )' >post.flow
    step '( exec dfile_flow -c post.flow -i 1.csv )'
    printf 'n\n1\n"cut' >ledger.csv
    run -1 go
    [[ $output == *'cannot append'* ]]
    lines n 5 >ledger.csv
    echo '; mended' >>post.flow
    quietly go
    holds ledger.csv n 5 1
}

@test "a unit that has posted does not run again for a change to the files that it declares" {
    step "( exec $POST -i 1.csv ) ( reads 1.csv ) ( writes ledger.csv )"
    quietly go
    lines n 3 >1.csv
    fails "step s is out of date (it reads '1.csv', which has changed)*--keep-done*-f s" go
    exits 0 'already done' go --keep-done
    exits 0 'already done' go
    holds ledger.csv n 1
    quietly go -f s
    holds ledger.csv n 1 3
}

@test "what a runner failed to clear away goes when the job is next run" {
    unit <<SH
$POST -i 1.csv
cp -p .ledger.csv.dfile-receipt receipt
SH
    go
    mv receipt .ledger.csv.dfile-receipt
    mkdir .job.log.report-1.calls
    touch .job.log.report-1.calls/1.2.3
    go
    nothing_hidden
    holds ledger.csv n 1
}
