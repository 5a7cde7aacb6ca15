#!/usr/bin/env bats
# Units that fail, hang or are stopped.
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; bats sets stderr
load common
load jobs

@test "a failure halts the job, and names step, partition, exit code and stderr" {
    job '( step a ( exec sh -c "exit $((%s * 3))" ) ( partition 3 ) ( stderr a.%s.err ) )
         ( step b ( exec true ) )'
    fails "step a, partition '1' failed with exit code 3; see a.1.err" go
    holds <(ends) a,0,0,,succeeded a,1,3,,failed
}

@test "after a failure running units finish and no other starts" {
    step '( exec sh -c "[ %s = 1 ] || exit 1; until grep -q failed job.log; do sleep 0.01; done" )
          ( partition 4 ) ( max-processes 2 )'
    fails "partition '0'" go
    holds <(ends) s,0,1,,failed s,1,0,,succeeded
}

@test "keep-going finishes the step, and then fails" {
    job '( step a ( exec test %s != 1 ) ( partition 3 ) ( keep-going ) ) ( step b ( exec true ) )'
    fails "partition '1'" go
    holds <(ends) a,0,0,,succeeded a,1,1,,failed a,2,0,,succeeded
}

@test "successful-exit replaces 0, and a signal is never a success" {
    step '( exec sh -c "exit %s" ) ( partition 3 ) ( successful_exit 1 2 ) ( keep-going )'
    fails 'exit code 0' go
    holds <(ends) s,0,0,,failed s,1,1,,succeeded s,2,2,,succeeded
    rm job.log
    step '( exec sh -c "kill -9 $$" ) ( successful-exit 0 9 137 )'
    fails 'step s was killed by signal 9' go
    holds <(ends | tail -n 1) s,,,9,failed
}

@test "a command that cannot start is a failure, whatever exits are allowed" {
    skip_if_emulated
    step '( exec no-such-command ) ( successful-exit 0 126 127 )'
    fails 'step s failed: cannot run no-such-command: No such file' go
    echo old >out
    step '( exec cat ) ( stdin missing ) ( stdout out ) ( successful-exit 126 )'
    fails 'cannot open missing' go
    holds out old
    step '( exec sleep 600 ) ( pipe no-such-command )'
    fails 'cannot run no-such-command' go
    holds <(ends) s,,127,,failed s,,126,,failed s,,127,,failed
}

@test "a pipeline fails if any stage does, and names the one to blame" {
    step '( exec sh -c "exit 4" ) ( pipe cat ) ( pipe cat )'
    fails 'exit code 4 in sh' go
    step '( exec yes ) ( pipe false )'
    fails 'exit code 1 in false' go
    step '( exec sh -c "exit 2" ) ( pipe grep x ) ( successful-exit 0 1 )'
    fails 'exit code 2 in sh' go
    step '( exec true ) ( pipe grep x ) ( successful-exit 1 )'
    quietly go
}

@test "a stage sees the end of its input only after those before it have succeeded" {
    script publish <<<'trap "" TERM; cat >part; mv part history'
    script signalled <<<'trap "exit 0" TERM; echo 1; sleep 600 & wait'
    echo old >history
    while IFS='|' read -r clauses message; do
        step "$clauses"
        DFILE_GRACE=0.1 fails "$message" go
        holds history old
    done <<'CASES'
( exec sh -c "echo 1; exit 3" ) ( pipe ./publish )|exit code 3 in sh
( exec sh -c "echo 1; kill -9 $$" ) ( pipe cat ) ( pipe ./publish )|signal 9 (Killed) in sh
( exec sh -c "echo 1; exec >&-; sleep 0.1; exit 3" ) ( pipe head -1 ) ( pipe ./publish )|code 3
( exec sh -c "sleep 0.1; exit 3" ) ( pipe setsid ./publish )|exit code 3 in sh
( exec ./signalled ) ( pipe ./publish ) ( timeout 0.2 )|timed out
CASES
    step '( exec sh -c "echo new; exit 3" ) ( pipe ./publish ) ( successful-exit 3 )'
    quietly go
    holds history new
}

@test "a pipeline whose runner is killed is stopped before it sees the end of its input" {
    script publish <<<'trap "" TERM; echo $$ >pid; cat >part; mv part history'
    step '( exec sh -c "until [ -s pid ]; do sleep 0.01; done; kill -9 $PPID; exit 1" )
          ( pipe ./publish )'
    DFILE_GRACE=0.1 go_behind
    runner_exits 137
    soon gone "$(<pid)"
    [[ ! -e history ]]
}

@test "retry tries again, after its delay, with the output emptied" {
    step '( exec sh -c "echo try; echo >>tries; [ $(wc -l <tries) = 3 ]" ) ( stdout out )
          ( retry 2 0.1 )'
    run -0 --separate-stderr go
    [[ $stderr == *'exit code 1 (retry 1 of 2 follows)'*'(retry 2 of 2 follows)' ]]
    holds out try
    holds <(ends) s,,1,,failed s,,1,,failed s,,0,,succeeded
    awk '/^START/ && $2 < ended + 100000 { exit 1 } /^END/ { ended = $2 }' job.log
    run -1 go -r again
    [[ $(wc -l <tries) == 6 ]]
}

@test "a unit that waits to be retried gives up when the job is stopped" {
    step '( exec false ) ( retry 1 600 )'
    go_behind
    soon grep -q 'retry 1' runner.err
    kill -TERM "$runner"
    runner_exits 143
    holds <(ends) s,,1,,failed
}

@test "timeout ends the whole group, by force if it must" {
    script deaf <<<'(trap "" TERM; exec sleep 600) & echo $! >child; wait'
    step '( exec ./deaf ) ( timeout 0.5 ) ( stderr err )'
    DFILE_GRACE=0.1 fails 'step s timed out after 0.5 seconds; see err' go
    soon gone "$(<child)"
    holds <(ends) s,,,15,timed-out
}

@test "a unit that exits 0 when it is told to stop is not done" {
    step '( exec sh -c "trap \"exit 0\" TERM; touch began; sleep 600 & wait" )'
    go_behind
    soon test -e began
    kill -TERM "$runner"
    runner_exits 143
    holds <(ends) s,,0,,failed
}

@test "what a failed attempt leaves behind is ended before the retry" {
    script leave <<'SH'
exec 9>lock
flock -n 9 || exit 9
[ -e child ] && exit
sleep 600 &
echo $! >child
exit 1
SH
    step '( exec ./leave ) ( retry 1 )'
    go
    holds <(ends) s,,1,,failed s,,0,,succeeded
}

@test "TERM, INT and HUP reach every unit's whole group" {
    script parent <<<'sh -c "echo \$\$ >$1.new; mv $1.new $1.pid; exec sleep 600"; exit 3'
    step '( exec ./parent %s ) ( partition 3 ) ( max-processes 2 )'
    for number in 15 2 1; do
        rm -f ./*.pid job.log runner.err
        go_behind
        soon test -e 0.pid -a -e 1.pid
        kill "-$number" "$runner"
        runner_exits $((128 + number))
        soon gone "$(<0.pid)"
        soon gone "$(<1.pid)"
        holds <(ends | sort) "s,0,,$number,failed" "s,1,,$number,failed"
        [[ $(<runner.err) == "dfile_exec: step s, partition '"?"' was stopped by signal $number "* ]]
    done
}

@test "a second signal kills at once" {
    step '( exec sh -c "trap \"touch asked\" TERM; touch began; while :; do sleep 0.05; done" )'
    DFILE_GRACE=600 go_behind
    soon test -e began
    kill -TERM "$runner"
    soon test -e asked
    kill -TERM "$runner"
    runner_exits 143
    holds <(ends) s,,,9,failed
}

@test "on-failure runs once, knows the failure, and does not change the exit code" {
    script alert <<<'echo "$1|$DFILE_FAILED_PARTITION|$DFILE_FAILURE" >>alerts'
    job '( on-failure ./alert ${DFILE_FAILED_STEP} )
         ( step s ( exec test -e ready ) ( partition 2 ) ( keep-going ) )'
    run -1 go
    touch ready
    quietly go
    holds alerts "s|0|step s, partition '0' failed with exit code 1"
}

@test "a log that cannot grow stops the job, and the restart goes on" {
    step '( exec true ) ( partition 40 ) ( max-processes 2 )'
    fails 'job.log: cannot write' bash -c 'ulimit -S -f 1 && exec dfile_exec -c job.ctl -l job.log'
    quietly go
    [[ $(ends | grep succeeded | sort -u | wc -l) == 40 ]]
}
