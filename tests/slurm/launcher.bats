#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; bats sets stderr
load cluster

@test "units spread over the nodes, and a step may stay here or ask for more" {
    script meet <<'SH'
echo "$SLURMD_NODENAME $DFILE_THREADS" >"$1.node"
until [ -e 0.node ] && [ -e 1.node ] && [ -e 2.node ] && [ -e 3.node ]; do sleep 0.05; done
SH
    job '( launcher slurm )
         ( step all ( exec ./meet %s ) ( partition 4 ) ( max-processes 4 ) ( timeout 60 ) )
         ( step here ( exec sh -c "echo here$SLURM_JOB_ID" ) ( launcher local ) ( stdout here ) )
         ( step wide ( exec printenv SLURMD_NODENAME DFILE_THREADS ) ( launcher slurm -c2 -w n2 )
             ( stdout wide ) )'
    quietly go
    holds <(sort ./*.node) 'n1 1' 'n1 1' 'n2 1' 'n2 1'
    holds here here
    holds wide n2 2
    exits 0 'already done' go
    no_records
}

@test "inside an allocation made with --mem, units run side by side" {
    script meet <<'SH'
echo "$SLURMD_NODENAME $2" >"$1.node"
until [ -e 0.node ] && [ -e 1.node ] && [ -e 2.node ] && [ -e 3.node ]; do sleep 0.05; done
SH
    job '( launcher slurm )
         ( step all ( exec ./meet %s ${DFILE_THREADS} ) ( partition 4 ) ( max-processes 4 )
             ( timeout 30 ) )
         ( step wide ( exec echo ${DFILE_THREADS} ) ( launcher slurm -c 2 --mem=50 ) ( stdout wide ) )'
    quietly in_allocation dfile_exec -c job.ctl
    holds <(sort ./*.node) 'n1 1' 'n1 1' 'n2 1' 'n2 1'
    holds wide 2
}

@test "words, variables, files and pipes arrive as they were, and stdin is left alone" {
    lines : 'two words' '$(touch hit)' --help 'a,"b"' >list
    on_slurm '( exec printf "[%%s]" %s : "" ${V} ) ( pipe tr [] <> ) ( pipe awk 1 )
              ( setenv ( V %s ) ) ( partition list ) ( max-processes 4 ) ( stdout out/%n )'
    holds <(echo mine | { dfile_exec -c job.ctl >/dev/null && cat; }) mine
    holds <(cat out/*) "$(sed 's/.*/<&><:><><&>/' list)"
    [[ ! -e hit ]]
    no_records
}

@test "exit codes and signals reach the log, and a restart runs only what failed" {
    script end <<'SH'
echo "$1" >>ran
[ -e mended ] && exit
echo "ending with $1" >&2
case $1 in
signal) kill -SEGV $$ ;;
*) exit "$1" ;;
esac
SH
    lines 0 3 4 139 signal >list
    on_slurm '( exec ./end %s ) ( partition list ) ( successful-exit 0 3 ) ( keep-going )
              ( stderr %s.err )'
    run -1 --separate-stderr go
    [[ $stderr == *"step s, partition '4' failed with exit code 4; see 4.err"* ]]
    holds <(ends) s,0,0,,succeeded s,3,3,,succeeded s,4,4,,failed s,139,139,,failed \
        s,signal,,11,failed
    exec_log -s job.log | grep -qx '    ending with 4'
    rm ran
    touch mended
    quietly go
    holds ran 4 139 signal
}

@test "on a node too, a stage sees the end of its input only after a success" {
    script publish <<<'trap "" TERM; cat >"part.$1"; mv "part.$1" "whole.$1"'
    on_slurm '( exec sh -c "echo 1; exit %s" ) ( pipe ./publish %s ) ( partition 3 )
              ( successful-exit 0 1 ) ( max-processes 3 )'
    DFILE_GRACE=0.1 fails "partition '2' failed with exit code 2 in sh" go
    holds <(ls whole.*) whole.0 whole.1
}

@test "what cannot start is a failure" {
    on_slurm '( exec no-such-command )'
    fails 'cannot run no-such-command' go
    step '( exec true ) ( launcher slurm --partition=none ) ( successful-exit 0 1 )'
    run -1 --separate-stderr go
    [[ $stderr == *'invalid partition'*'srun ended with code 1 and the unit left no status'* ]]
    holds <(ends) s,,127,,failed s,,,,failed
    no_records
}

@test "a cancelled unit is not done, even if it exits 0" {
    on_slurm '( exec sh -c "trap \"exit 0\" TERM; scancel $SLURM_JOB_ID; sleep 600 & wait" )'
    run -1 go
    [[ $(ends) == *,failed ]]
}

@test "a timeout cancels the unit, and retry runs it again" {
    on_slurm '( exec sh -c "[ -e pid ] || { echo $$ >pid; exec sleep 600; }" )
              ( timeout 3 ) ( retry 1 )'
    go
    holds <(ends | cut -d, -f5) timed-out succeeded
    gone "$(<pid)"
}

@test "TERM cancels the units that run and those that queue" {
    on_slurm '( exec sh -c "echo $$ >>pids; exec sleep 600" ) ( partition 5 ) ( max-processes 5 )'
    go_behind
    soon sh -c '[ "$(cat pids | wc -l)" = 4 ]'
    kill -TERM "$runner"
    runner_exits 143
    holds <(ends | cut -d, -f5 | uniq -c) '      5 failed'
    while read -r pid; do gone "$pid"; done <pids
    soon queue_is_empty
    no_records
}

@test "after kill -9 of the runner, a restart waits for the unit on its node" {
    on_slurm '( exec sh -c "echo start >>ran; until [ -e release ]; do sleep 0.05; done
                            echo end >>ran" )'
    go_behind
    soon test -s ran
    kill_runner
    go_behind
    soon grep -q 'waiting for step s' runner.err
    touch release
    runner_exits 0
    holds ran start end start end
    no_records
}

@test "on a node too, a unit posts once, only its success reaches a shared stdout, and edits are noticed" {
    lines n 1 >in.csv
    echo '( limit 1 )' >show.flow
    script post <<<'dfile_sort --append -k n -i in.csv -o ledger.csv && echo "$1" && ! mkdir "tried.$1"'
    job '( launcher slurm )
         ( step post ( exec ./post %s ) ( partition 2 ) ( max-processes 2 ) ( retry 1 ) ( stdout all ) )
         ( step show ( exec dfile_flow -c show.flow -i ledger.csv -o shown.csv ) )'
    go
    holds ledger.csv n 1 1
    holds <(sort all) 0 1
    echo '( limit 2 )' >show.flow
    quietly go
    holds shown.csv n 1 1
    holds <(find . -mindepth 1 -name '.*')
}
