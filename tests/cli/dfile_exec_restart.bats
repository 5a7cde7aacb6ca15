#!/usr/bin/env bats
# The log, restarts and orphans.
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; jobs.bash sets runner
load common
load jobs

# noting NAME [CLAUSE...]: a step that adds its name to `ran`, and fails if NAME.fails exists.
noting() {
    echo "( step $1 ( exec sh -c \"echo $1 >>ran; test ! -e $1.fails\" ) ${*:2} )"
}

# A unit that runs until `release` exists.
holding() {
    script hold <<'SH'
echo start >>ran
until [ -e release ] || [ ! -e hold ]; do sleep 0.01; done
echo end >>ran
SH
}

teardown() {
    touch release
}

# The restart waits for the orphan, and then runs the unit again.
restart_waits() {
    go_behind
    soon grep -q 'waiting for' runner.err
    holds ran start
    touch release
    runner_exits 0
    holds ran start end start end
}

@test "a restart skips what succeeded, and a finished job says so" {
    job "$(noting a) $(noting b) $(noting c)"
    touch b.fails
    fails 'step b' go
    rm b.fails
    quietly go
    exits 0 'job j is already done according to job.log' go
    [[ -z $output ]]
    holds ran a b b c
}

@test "a unit is known by its value, not its place" {
    step '( exec echo %s ) ( partition months ) ( stdout ran )'
    lines jan feb >months
    quietly go
    lines dec jan feb >months
    quietly go
    holds ran jan feb dec
}

@test "a step that is done runs again after one that had more to do, if that is safe" {
    local month='( step a ( exec printf "m\n%%s\n" %s ) ( partition months ) ( stdout %s.csv ) )'
    job "$month ( step total ( exec dcat -o total.txt:csv ???.csv ) )"
    lines jan >months
    quietly go
    lines jan feb >months
    go -n | grep -q total.txt
    quietly go
    holds total.txt m feb jan

    job "$(noting a '( partition months )') $(noting total)"
    rm job.log
    quietly go
    lines jan feb mar >months
    fails 'step a has more to do, but step total*not a DFILE tool*--keep-done*-f total' go
    holds ran a a total
    quietly go --keep-done
    quietly go -f total
    holds ran a a total a total
}

@test "runs and jobs that share a log are kept apart" {
    job "$(noting a)"
    quietly go -r monday
    quietly go -r tuesday
    quietly go
    exits 0 'already done' go -r monday
    sed -i 's/job j/job k/' job.ctl
    quietly go -r monday
    holds ran a a a a
}

@test "-f runs again from a step, and a restart remembers it" {
    job "$(noting a) $(noting b) $(noting c)"
    quietly go
    touch b.fails
    fails 'step b' go -f b
    rm b.fails
    quietly go
    quietly dfile_exec -c job.ctl -f c
    holds ran a b c b b c c
}

@test "a step marked always is never skipped" {
    job "$(noting a '( always )') $(noting b)"
    quietly go
    exits 0 'already done' go
    quietly go -f b
    holds ran a b a a b
}

@test "a finished step does not miss a partition file that was cleared away" {
    lines x >list
    job "$(noting a '( partition list )') ( step clear ( exec rm list ) )"
    quietly go
    exits 0 'already done' go
}

@test "a log cut at any byte is only added to, and only whole successes count" {
    step '( exec echo %s ) ( partition 2 ) ( stdout ran.%s )'
    go
    sed '$d' job.log >whole # up to the last unit's end
    local size first_end
    size=$(wc -c <whole)
    first_end=$(sed '/^END/q' whole | wc -c)
    for cut in 0 5 17 18 $((first_end - 2)) $((first_end - 1)) $((size - 30)) $((size - 2)); do
        rm -f ran.*
        head -c "$cut" whole >job.log
        quietly go
        cmp -n "$cut" whole job.log
        [[ -e ran.1 && $(echo ran.* | wc -w) == $((cut < first_end - 1 ? 2 : 1)) ]]
        exits 0 'already done' go
    done
}

@test "a damaged line is not believed, and is reported" {
    step '( exec echo %s ) ( partition 2 ) ( stdout ran )'
    go
    sed -i '6s/\t0\t/\t1\t/' job.log
    exits 0 'warning: job.log:6: the line is damaged' go
    holds ran 0 1 0
}

@test "a file that is not a log of this release is left alone" {
    step '( exec true )'
    fails 'job.ctl: the file is not a job log' dfile_exec -c job.ctl -l job.ctl
    holds job.ctl '( job j ( step s ( exec true ) ) )'
    echo '#dfile_exec log 3' >job.log
    fails 'version of the job log is unknown' go
    quietly dfile_exec -c job.ctl -l /dev/null
}

@test "a log of format 1 is read" {
    cp "$ROOT/tests/frozen/job-restart.log" job.log
    lines plain $'tab\t100%' failed unended >list
    step '( exec echo %s ) ( partition list ) ( stdout ran )'
    quietly go -r 'night 1'
    holds ran failed unended
}

@test "a second runner is refused, by any name for the log" {
    holding
    step '( exec ./hold )'
    go_behind
    soon test -s ran
    ln -s job.log other.log
    fails 'other.log: another dfile_exec is already running' dfile_exec -c job.ctl -l other.log
    holds <(ends)
    touch release
    runner_exits 0
    holds ran start end
}

@test "a restart waits for an orphan, even one that has left its group" {
    holding
    step '( exec setsid -w ./hold )'
    go_behind
    soon test -s ran
    kill_runner
    restart_waits
    holds <(attempts) START LOST START END
}

@test "a restart waits for an orphan that was started and not yet logged" {
    holding
    step '( exec ./hold )'
    go_behind
    soon test -s ran
    kill_runner
    truncate -s "$(head -n 1 job.log | wc -c)" job.log
    restart_waits
}

@test "a restart waits for an orphan that has closed its descriptors" {
    holding
    step '( exec bash -c "for fd in {3..40}; do exec {fd}<&-; done; exec ./hold" )'
    go_behind
    soon test -s ran
    soon grep -q START job.log
    kill_runner
    restart_waits
}

@test "an orphan is ended at its timeout" {
    step '( exec sh -c "[ -e pid ] || { echo $$ >pid; exec sleep 600; }" ) ( timeout 600 )'
    go_behind
    soon test -s pid
    soon grep -q START job.log
    kill_runner
    sed -i 's/timeout 600/timeout 1/' job.ctl
    go
    gone "$(<pid)"
}

@test "a daemon that a finished unit left does not hold a restart up" {
    holding
    job '( step a ( exec sh -c "./hold &" ) ( stdout a.out ) ( stderr a.out ) )
         ( step b ( exec sh -c "[ -e once ] || { touch once; kill -9 $PPID; }" ) )'
    go_behind
    runner_exits 137
    timeout 30 dfile_exec -c job.ctl -l job.log
    soon test -s ran
    holds ran start
}
