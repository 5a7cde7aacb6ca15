#!/usr/bin/env bats
# after, reads and writes.
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; bats sets stderr
load common
load jobs

# noting NAME [CLAUSE...]: a step that adds its name to `ran`, and fails if NAME.fails exists.
noting() {
    echo "( step $1 ( exec sh -c \"echo $1 >>ran; test ! -e $1.fails\" ) ${*:2} )"
}

# reruns [NAME...]: a restart runs just these, as -n has said it would.
reruns() {
    : >ran
    local foretold
    foretold=$(go -n 2>/dev/null | wc -l)
    run -0 --separate-stderr go
    [[ $stderr != *warning* ]]
    holds ran "$@"
    ((foretold == $#))
}

most_at_once() {
    awk '/^START/ && ++n > most { most = n } /^END/ { n-- } END { print most }' job.log
}

@test "steps that do not wait for each other run together, and share the machine" {
    script meet <<'SH'
echo "$2 $DFILE_MEMORY" >"$1.share"
until [ -e a.share ] && [ -e b.share ]; do sleep 0.01; done
SH
    script long <<<'./meet "$@"; until [ -e c.3.share ]; do sleep 0.01; done'
    job '( step last ( after a c ) ( exec cat a.share b.share c.0.share c.3.share ) ( stdout out ) )
         ( step a ( after ) ( exec ./long a ${DFILE_THREADS} ) ( timeout 30 ) )
         ( step b ( after ) ( exec ./meet b ${DFILE_THREADS} ) ( timeout 30 ) )
         ( step c ( exec ./meet c.%s ${DFILE_THREADS} ) ( partition 4 ) ( max-processes 4 ) )'
    quietly go --threads 16 --memory 8G
    holds out '8 4294967296' '8 4294967296' '2 1073741824' '2 1073741824'
}

@test "the job's max-processes bounds all units, and the earlier step goes first" {
    local units='( exec echo ${DFILE_THREADS} ) ( partition 4 ) ( max-processes 2 ) ( after )'
    job "( max-processes 3 ) ( step a $units ( stdout a ) ) ( step b $units )"
    quietly go --threads 6
    [[ $(most_at_once) == 3 && $(head -n 1 a) == 2 ]]
    job "( max-processes 1 ) $(noting a) $(noting b) $(noting c '( after )') $(noting d '( after a )')"
    rm job.log
    quietly go
    holds ran a b c d
}

@test "a failure halts every step; with keep-going, only those that wait for it" {
    touch a.fails
    job "( max-processes 1 ) $(noting a) $(noting b) $(noting c '( after )')"
    fails 'step a' go
    job "( max-processes 1 ) $(noting a '( keep-going )') $(noting b) $(noting c '( after )')"
    fails 'step a' go
    holds ran a a c
    rm a.fails
    reruns a b
}

@test "cycles and unknown steps are refused before anything runs" {
    while IFS='|' read -r clauses message; do
        job "$(noting first) $clauses"
        fails "job.ctl:1:*$message" go
    done <<'CASES'
( step s ( exec true ) ( after s ) )|cycle: s after s
( step a ( exec true ) ( after b ) ) ( step b ( exec true ) )|? after ? after ?; a step without
( step s ( exec true ) ( after frist ) )|unknown step 'frist'*first
( step s ( exec true ) ( reads ${NOT_SET} ) )|NOT_SET is not set
( step s ( exec echo ${DFILE_MEMORY} ) ( launcher slurm ) )|DFILE_MEMORY is not set
( max-processes 0 )|whole number from 1
CASES
    holds <(ls) job.ctl
    misused 'goes with -n' go --why
}

@test "-f runs a step and what depends on it, and warns of what it skips undone" {
    job "( max-processes 1 ) $(noting a) $(noting b) $(noting c '( after a )') $(noting d '( after b )')"
    touch a.fails
    fails 'step a' go
    fails '-f b skips step a*--strict' go -f b --strict
    exits 0 'warning: -f b skips step a, which is not done' go -f b
    holds ran a b c d
    fails "job 'j' is incomplete" exec_log --check job.log
    rm a.fails
    fails 'step a has more to do, but step b' go
    run -0 go --keep-done
    : >ran
    quietly go -f b
    holds ran b d
    quietly exec_log --check job.log
}

# A job that copies each month's file, and then totals the copies.
months() {
    mkdir -p in out
    lines jan 'f[e]b*' >months
    echo 1 >in/jan
    echo 2 >'in/f[e]b*'
    echo 0 >in/feb
    script copy <<<'echo "$1" >>ran; cp -p "in/$1" "out/$1"; [ ! -e meddle ] || . ./meddle'
    script total <<<'echo total >>ran; cat out/* >sum'
    job '( setenv ( RATE ${RATE} ) )
         ( step copy ( exec ./copy %s ) ( partition months ) ( reads in/%s ) ( writes out/%s ) )
         ( step total ( exec ./total ${DFILE_THREADS} ) ( reads out/* ) ( writes sum ) )'
    export RATE=1
    quietly go --threads 7
}

@test "a unit runs again when its command or its files change, and so do its readers" {
    months
    reruns
    echo 9 >in/feb
    reruns
    touch -r in/jan time && echo 3 >in/jan && touch -r time in/jan
    reruns jan total
    holds sum 2 3
    rm sum
    reruns total
    rm 'out/f[e]b*'
    reruns 'f[e]b*' total
    echo feb >>months
    reruns feb total
    RATE=2 reruns jan 'f[e]b*' feb total
    RATE=2 reruns
}

@test "a file that changes while its reader runs does not count as seen" {
    months
    echo 'echo 5 >in/jan; rm meddle' >meddle
    echo 4 >in/jan
    reruns jan total
    reruns jan total
    holds sum 2 5
    reruns
}

@test "a unit that runs again and leaves its output alone still makes its readers run" {
    touch in mid
    job "$(noting a '( reads in ) ( writes mid )') $(noting b '( reads ./mid )')"
    quietly go
    echo >in
    reruns a b
}

@test "directories, stdin, patterns of many files, and files updated in place" {
    mkdir -p tree/deep
    ln -s .. tree/deep/loop
    touch tree/deep/x list ledger
    job "$(noting a '( reads tree )') $(noting b '( stdin list ) ( reads absent.* )')"'
         ( step c ( exec sh -c "echo c >>ran; touch p.1 p.2; echo >>ledger" )
             ( reads ledger ) ( writes p.* ledger ) )'
    quietly go
    reruns
    echo >tree/deep/x
    reruns a
    echo >list
    reruns b
    touch absent.1 p.3
    reruns b
    rm p.1
    reruns c
    echo >>ledger
    reruns c
    reruns
}

@test "an output that all units add to is made again whole" {
    echo a >0.in
    echo b >1.in
    step '( exec cat %s.in ) ( partition 2 ) ( stdout all ) ( reads %s.in ) ( writes all )'
    quietly go
    echo c >1.in
    quietly go
    holds all a c
}

@test "a unit that does not write what it declares has failed, with or without a log" {
    step '( exec touch a ) ( writes a "b c*" )'
    fails "step s failed: it ended without writing 'b c\\*'" dfile_exec -c job.ctl
    fails 'without writing' go
    holds <(ends) s,,0,,failed
    exec_log -s job.log | grep -q "step s: failed: it ended without writing"
}

@test "a success does not count again once a restart has found its file missing" {
    step '( exec sh -c "echo half >out; [ ! -e crash ] || kill -9 $PPID" ) ( writes out )'
    quietly go
    rm out
    touch crash
    go_behind
    runner_exits 137
    sed -i '${/^START/d}' job.log
    quietly go -n --why
    [[ $output == 's: runs: an earlier restart found it out of date' ]]
}

@test "--why gives every unit's reason" {
    months
    rm sum
    echo mar >>months
    echo 7 >in/jan
    cp job.log before
    quietly go -n --why
    holds <(echo "$output") "copy jan: runs: it reads 'in/jan', which has changed" \
        "copy 'f[e]b*': skipped: it is done and up to date" 'copy mar: runs: it has not run yet' \
        "total: runs: it reads 'out/mar', which an earlier unit is to write"
    RATE=2 go -n --why | grep -qx 'copy jan: runs: its command has changed'
    run -0 --separate-stderr go -n --why -f total
    holds <(echo "$output") 'copy: skipped: it comes before the step of -f' \
        'total: runs: -f has reset its step'
    cmp before job.log
}

@test "a success that was logged without a fingerprint is judged by its time" {
    touch in
    job "$(noting a)"
    quietly go
    job "$(noting a '( reads in )')"
    reruns
    echo >in
    reruns a
}

@test "the manual's job sorts again only the file that was corrected" {
    sed -n '/^( job match/,/^\.Ed/{/^\.Ed/!p}' "$ROOT/man/dfile_job.5" >job.ctl
    lines 'b 2' 'a 1' >calls
    lines 'a gold' 'b tin' >plans
    quietly go
    lines 'a gold' 'b iron' >plans
    quietly go
    [[ $output == *plans*join && $output != *calls* ]]
    holds joined 'a 1 gold' 'b 2 iron'
}
