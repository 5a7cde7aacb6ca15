#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # dollars are for the scripts; jobs.bash sets runner
load ../cli/common
load ../cli/jobs

@test "after kill -9 at seeded moments, a restart is exact" {
    script unit <<'SH'
exec 9>"$1.lock"
flock -n 9 || echo "$1" >>overlaps
echo "$1" >>ran
sleep 0.005
SH
    job '( step a ( exec ./unit a. ) )
         ( step b ( exec ./unit b.%s ) ( pipe cat ) ( partition 4 ) ( max-processes 3 ) )
         ( step c ( after ) ( exec ./unit c. ) ( reads unit ) ( writes c..lock ) )
         ( step d ( after b c ) ( exec ./unit d. ) )'
    local cut_short=0 moments
    moments=$(repeats 20 200)
    RANDOM=5
    for _ in $(seq "$moments"); do
        : >job.log
        go_behind
        sleep "$(printf 0.%04d $((RANDOM % 300)))"
        kill -KILL "$runner" 2>/dev/null || true
        wait "$runner" 2>/dev/null || cut_short=$((cut_short + 1))
        succeeded >done.before
        : >ran
        go >/dev/null
        holds <(succeeded | sort) a. b.0 b.1 b.2 b.3 c. d.
        holds <(grep -Fxf done.before ran)
        exec_log --check job.log
    done
    echo "$cut_short were cut short"
    ((cut_short >= moments / 2))
    [[ ! -e overlaps ]]
}

@test "exec_log counts thousands of units, and draws each in under 200 bytes" {
    units=$(repeats 1000 5000)
    step "( exec /bin/true ) ( partition $units ) ( max-processes 4 )"
    quietly go
    [[ $(exec_log -s job.log | awk 'NR > 1 { print $2, $3, $4, $5, $6 }') == "s $units 0 0 0" ]]
    exec_log -H job.log >page
    [[ $(grep -c ' title="' page) == "$units" ]]
    (($(wc -c <page) < 200 * units))
}
