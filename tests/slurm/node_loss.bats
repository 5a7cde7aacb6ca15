#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # dollars are for the scripts; bats sets stderr
load cluster

# A unit that hangs the first time, having said where it runs, and fails beside itself.
setup() {
    common_setup
    script unit <<'SH'
exec 9>lock
flock -n 9 || exit 9
echo "$SLURMD_NODENAME" >>nodes
[ -e first ] && exit
echo "$SLURMD_NODENAME $PPID $(cut -d' ' -f4 /proc/$PPID/stat)" >first
exec sleep 600
SH
}

teardown() {
    "$BATS_TEST_DIRNAME/slurm-local.sh" revive "$SLURM_LOCAL_DIR" 3>&-
}

# Sets $node, and $slurmd, $stepd and $task: the pids that serve the unit there.
start_unit() {
    go_behind
    soon test -s first
    read -r node task stepd <first
    slurmd=$(<"$SLURM_LOCAL_DIR/$node.pid")
    [[ $(<"/proc/$stepd/comm") == slurmstepd ]]
}

@test "a node that dies in mid-unit is a failure, which a restart mends" {
    on_slurm '( exec ./unit )'
    start_unit
    kill -KILL "$slurmd" "$stepd" "-$task"
    # Slurm would take half a minute to notice, as it does in the next test.
    scontrol update nodename="$node" state=down reason=killed
    runner_exits 1
    scontrol update nodename="$node" state=resume
    grep 'left no status' runner.err
    go
    holds <(ends) s,,,,failed s,,0,,succeeded
    no_records
}

@test "a unit that outlives its node's daemon is ended before the retry on another" {
    on_slurm '( exec ./unit ) ( retry 1 )'
    start_unit
    kill -KILL "$slurmd"
    runner_exits 0
    holds <(ends) s,,,,failed s,,0,,succeeded
    holds <(sort nodes) n1 n2
    no_records
}
