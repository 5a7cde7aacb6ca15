# For the tests of dfile_exec.

# job CLAUSE...: writes job.ctl.
job() {
    echo "( job j $* )" >job.ctl
}

# step CLAUSE...: writes job.ctl with one step, named s.
step() {
    job "( step s $* )"
}

# script NAME: makes a shell script of stdin.
script() {
    { echo '#!/bin/sh' && cat; } >"$1"
    chmod +x "$1"
}

# go [OPTION...]: runs job.ctl with job.log.
go() {
    dfile_exec -c job.ctl -l job.log "$@"
}

# go_behind [OPTION...]: the same in the background. Sets $runner; its stderr goes to runner.err.
go_behind() {
    dfile_exec -c job.ctl -l job.log "$@" >/dev/null 2>>runner.err 3>&- &
    runner=$!
}

# runner_exits CODE: waits for $runner, which must exit so.
runner_exits() {
    local code=0
    wait "$runner" || code=$?
    echo "runner's exit: $code"
    ((code == $1))
}

kill_runner() {
    kill -KILL "$runner"
    runner_exits 137
}

# ends: the log's END events as "step,partition,exit code,signal,outcome".
ends() {
    awk -F'\t' -v OFS=, '$1 == "END" { print $7, $8, $10, $11, $12 }' job.log
}

# attempts: the actions of the log's events that start or end an attempt.
attempts() {
    grep -oE '^(START|END|LOST)' job.log
}

# soon COMMAND...: waits until it succeeds, and fails if that takes half a minute.
soon() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.02
    done
}

# gone PID: it is not running.
gone() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# The units that job.log shows as done, as STEP.PARTITION.
succeeded() {
    awk -F'\t' '$1 == "END" && $12 == "succeeded" && length($NF) == 8 { print $7 "." $8 }' job.log
}
