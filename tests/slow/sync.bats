#!/usr/bin/env bats
# Each sync fails in turn. tests/long/faults.bats does that to every tool, and to every other call.
load ../fault/scene

@test "no failed sync passes in silence" {
    export FAULT_KIND=sync
    sweep.py dfile_sort -k k -i in.csv -o out/a.csv
    sweep.py dfile_sort --append --rejects out/b.csv -k k -i in.csv -o out/a.csv
    sweep.py dcat -o out/a.csv:archive=out/kept in.csv
    sweep.py nsplit -n 2 -i in.csv -o out/%d.csv
    echo '( job j ( step s ( partition 2 ) ( exec echo %s ) ( stdout out/unit%s ) ) )' >job.ctl
    sweep.py dfile_exec -c job.ctl -l out/job.log
    lines out/one out/two >out/items
    sweep.py dfile_each --retry out/items touch
}
