#!/usr/bin/env bats
# A restart notices edits to commands and control files.
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; bats sets stderr
load common
load jobs

setup() {
    common_setup
    lines n 1 2 >in.csv
    rate 10
}

rate() {
    echo "( flow ( stream s ( read in.csv ) ( compute ( n ( * \$n $1 ) ) ) ) )" >rate.flow
}

RATE='( step rate ( exec dfile_flow -c rate.flow -o rated.csv ) )'
TOTAL='( step total ( exec dcat -o - rated.csv ) ( pipe dfile_flow -o total.csv "( group ( n ( sum $n ) ) )" ) )'

# starts [UNIT...]: a restart starts just these, as -n has said it would.
starts() {
    local before foretold
    before=$(wc -l <job.log)
    foretold=$(go -n 2>/dev/null | wc -l)
    run -0 --separate-stderr go
    [[ $stderr != *warning* ]]
    holds <(awk -F'\t' -v before="$before" 'NR > before && $1 == "START" { print $7 $8 }' job.log) "$@"
    ((foretold == $#))
}

# stops PATTERN: a restart is refused, with -n too, and logs nothing.
stops() {
    cp job.log before.log
    fails "$1" go -n
    fails "$1" go
    cmp before.log job.log
}

@test "an edited flow runs again, with the steps that depend on it and no others" {
    job "$RATE $TOTAL ( step apart ( after ) ( exec true ) )"
    quietly go
    touch rate.flow
    sed -i 's/$/\r/' rate.flow
    starts
    rate 20
    holds <(go -n --why) "rate: runs: its control file 'rate.flow' has changed" \
        'total: runs: it depends on step rate, which has changed' 'apart: skipped: it is done'
    starts rate total
    holds total.csv n 60
    starts
    sed -i 's/sum/max/' job.ctl
    starts total
    holds total.csv n 40
    exec_log --check job.log
}

@test "an edit is not forgotten when the restart fails, and undoing it is an edit too" {
    job "$RATE $TOTAL"
    quietly go
    rate '$missing'
    run -1 go
    rate 10
    starts rate total
}

@test "filters, control files and maps count; the catalog and a file that is gone do not" {
    lines '( where ( > $n 1 ) )' | tee 0.filter >1.filter
    lines '( ( order-by ( n ) ) ( sort ( dfile in.csv ) ) ( output ( dfile s.csv ) ) )' >sort.ctl
    lines 1:a 2:b >map
    job '( step f ( after ) ( exec dcat -x %s.filter -o f%s.csv in.csv ) ( partition 2 ) )
         ( step s ( after ) ( exec dfile_sort -c sort.ctl ) )
         ( step p ( after ) ( exec dfile_partition -f n -M map -i in.csv -o p%p.csv ) )'
    quietly go
    lines '( where ( < $n 2 ) )' >1.filter
    starts f1
    holds f1.csv n 1
    echo '; a comment' >>sort.ctl
    starts s
    echo 3:c >>map
    starts p
    plain other field
    rm map
    starts
}

@test "a unit that may not be safe to repeat stops the restart, and each choice works" {
    job "$RATE ( step mail ( exec sh -c \"dcat rated.csv >>sent\" ) )"
    quietly go
    rate 20
    stops "step rate: its control file 'rate.flow' has changed, but step mail is not a DFILE tool*--keep-done*-f rate"
    rate 10
    starts

    rate 20
    exits 0 'already done' go --keep-done
    starts
    holds rated.csv n 10 20
    rate 30
    stops 'step mail is not'
    quietly go -f rate
    holds sent 10 20 30 60

    rate 40
    sed -i 's/>>sent" )/& ( writes sent )/' job.ctl
    starts rate mail
}

@test "a script's tools report their control files, wherever it goes, and the job may be moved" {
    mkdir -p job/sub && mv in.csv rate.flow job/sub && cd job
    step '( exec sh -c "cd sub; dfile_flow -c rate.flow -o rated.csv" ) ( writes sub/rated.csv )'
    quietly go
    cp -a . ../copy && cd ../copy
    starts
    (cd sub && rate 20)
    starts s
    holds sub/rated.csv n 20 40
    cd ../job
    starts
}

@test "a control file that a unit writes for itself is nobody's edit" {
    script make <<'SH'
echo "( flow ( stream s ( read in.csv ) ( limit $1 ) ) )" >own.flow
dfile_flow -c own.flow -o "$1.csv"
dfile_flow -c /dev/stdin -o "$1.csv" <own.flow
SH
    step '( exec ./make %s ) ( partition 3 )'
    quietly go
    starts
}

@test "a flow that is edited while its unit runs does not count as seen" {
    step '( exec sh -c "dfile_flow -c rate.flow -o rated.csv; sed -i s/10/20/ rate.flow" ) ( writes rated.csv )'
    quietly go
    starts s
    holds rated.csv n 20 40
    starts
}

@test "a unit's place in its list, its share and its launcher are no part of its command" {
    lines a b >list
    step '( exec echo %s %n ${DFILE_THREADS} ) ( partition list )'
    quietly go --threads 5
    lines c a b >list
    sed -i 's/( partition/( retry 2 ) ( launcher local ) &/' job.ctl
    starts sc
}

@test "runners are not tools that are safe to repeat" {
    lines a >list
    step '( exec dfile_each list true )'
    quietly go
    sed -i s/true/false/ job.ctl
    stops 'step s: its command has changed, but it is not a DFILE tool'
}

@test "an edit to one unit makes a shared stdout afresh" {
    lines '( where ( = $n 1 ) )' | tee 0.filter >1.filter
    step '( exec dcat -x %s.filter in.csv ) ( partition 2 ) ( stdout all )'
    quietly go
    lines '( where ( = $n 2 ) )' >0.filter
    starts s0 s1
    holds all 2 1
}

@test "--keep-done keeps an edit, and does not hide a change to a declared file" {
    step '( exec dcat -n 1 -o out.csv in.csv ) ( reads in.csv ) ( writes out.csv )'
    quietly go
    sed -i 's/-n 1/-n 2/' job.ctl
    exits 0 'already done' go --keep-done
    starts
    sed -i 's/-n 2/-n 3/' job.ctl
    echo 3 >>in.csv
    quietly go --keep-done
    holds out.csv n 1 2 3
}

@test "a log of format 1 counts as unchanged, and what is added to it is watched" {
    cp "$ROOT/tests/frozen/job-details.log" job.log
    chmod u+w job.log
    job "( step slow ( exec false ) ) ( step copy ( exec false ) ( partition 2 ) ) $RATE"
    starts rate
    rate 20
    starts rate
    cmp -n "$(wc -c <"$ROOT/tests/frozen/job-details.log")" job.log "$ROOT/tests/frozen/job-details.log"
}

@test "a log of format 2 is read" {
    cat "$ROOT/tests/frozen/job-2.log" >job.log
    cat "$ROOT/tests/frozen/job-2.ctl" >job.ctl
    echo '( limit 1 )' >rate.flow
    echo '( where ( > $n 1 ) )' >post.filter
    stops "'post.filter' has changed, but it has already added to or updated 'ledger.csv'"
    echo '( where ( > $n 0 ) )' >post.filter
    starts
    echo '( limit 3 )' >rate.flow
    starts rate show0 show1
    exec_log --check job.log
}
