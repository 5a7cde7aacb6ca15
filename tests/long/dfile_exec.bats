#!/usr/bin/env bats
load ../cli/common
load ../cli/jobs

# A restart that searched the log for each unit would need minutes.
@test "100,000 units run, and restart within a small bound on CPU time" {
    seq 100000 >list
    step '( exec /bin/true ) ( partition list ) ( max-processes auto )'
    quietly go
    [[ $(succeeded | sort -u | wc -l) == 100000 ]]
    sed -i '1i new' list
    (ulimit -t 5 && go)
    holds <(succeeded | tail -n +100001) s.new
}
