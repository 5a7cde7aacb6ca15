#!/usr/bin/env bats
# The stdout file that the partitions of a step share.
# shellcheck disable=SC2016 # dollars are for the scripts
load ../fault/scene
load jobs

@test "a shared stdout gets only the attempts that succeed, with or without a log" {
    script unit <<'SH'
echo "$1 begins"
[ -e "$1.tried" ] || { touch "$1.tried"; exit 1; }
[ ! -e "$1.fails" ] && echo "$1 ends"
SH
    step '( exec ./unit %s ) ( partition 3 ) ( stdout new/all ) ( retry 1 ) ( keep-going )'
    touch 1.fails
    run -1 dfile_exec -c job.ctl
    holds new/all '0 begins' '0 ends' '2 begins' '2 ends'
    no_temporary_files
    rm ./*.tried
    run -1 go
    rm 1.fails
    quietly go
    holds new/all '0 begins' '0 ends' '2 begins' '2 ends' '1 begins' '1 ends'
    [[ -z $(find . -name '.job.log*') ]]

    step '( exec sh -c "echo half; false" ) ( partition 1 ) ( stdout one )'
    run -1 dfile_exec -c job.ctl
    holds one
}

@test "units that run at once do not interleave in a shared stdout" {
    script unit <<'SH'
echo "$1"
touch "$1.began"
until [ -e 0.began ] && [ -e 1.began ]; do sleep 0.01; done
echo "$1"
SH
    step '( exec ./unit %s ) ( partition 2 ) ( max-processes 2 ) ( stdout all ) ( timeout 30 )'
    quietly go
    holds <(uniq -c all | sort | xargs) '2 0 2 1'
}

@test "a shared stdout has each unit once, wherever its runner is killed or a write fails" {
    step '( exec echo %s ) ( partition 2 ) ( stdout all )'
    local fault moment
    for fault in 'sync %d kill 0' 'sync %d once' 'write %d once'; do
        for ((moment = 1; ; moment++)); do
            rm -f job.log all
            # shellcheck disable=SC2059 # the format is the fault
            LD_PRELOAD=$SHIM FAULT=$(printf "$fault" "$moment") FAULT_FD=9 \
                dfile_exec -c job.ctl -l job.log 9>struck || true
            [[ -s struck ]] || break
            go
            holds all 0 1
            [[ -z $(find . -name '.job.log*') ]]
        done
        ((moment > 6))
    done
}

@test "a shared stdout that was changed after a crash is not cut" {
    step '( exec echo %s ) ( partition 2 ) ( stdout all )'
    local moment=0
    until [[ -s all ]]; do
        rm -f job.log
        run -137 faulty "sync $((++moment)) kill 0" dfile_exec -c job.ctl -l job.log
    done
    echo mine >>all
    fails 'all: it may hold the output of a unit that is not done*first 0 bytes' go
    holds all 0 mine
    truncate -s 0 all
    quietly go
    holds all 0 1
}
