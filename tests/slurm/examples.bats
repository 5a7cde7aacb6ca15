#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets output
load cluster

# documented NAME: the block of docs/clusters.md that is marked as this file.
documented() {
    awk -v mark="<!-- $1 -->" '$0 == mark { fences = 2; next }
        fences && /^```/ { fences--; next } fences' "$ROOT/docs/clusters.md" >"$1"
}

jobs_ended() {
    wc -l <"$SLURM_LOCAL_DIR/jobcomp.log"
}

@test "the billing example gives the same results on the cluster" {
    "$ROOT/cfg/billing/run" here 20000
    cp -R "$ROOT/cfg/billing" billing
    sed -i 's/^( job billing/& ( launcher slurm )/' billing/nightly.ctl
    local before
    before=$(jobs_ended)
    billing/run there 20000
    (($(jobs_ended) - before >= 3))
    (($(wc -l <here/out/report.csv) > 1))
    diff -r here/out there/out
}

@test "the documented job, which repartitions twice, agrees with SQLite" {
    documented dfile.cfg
    documented totals.ctl
    lines sub charge >usage.cfg
    lines sub account >subscriber.cfg
    lines account charge >owed.cfg
    lines east west north >sources.txt
    mkdir in
    awk 'BEGIN {
        srand(5)
        print "sub,account" >"in/subscriber.csv"
        for (s = 0; s < 500; s++) printf "s%d,a%d\n", s, rand() * 60 >"in/subscriber.csv"
    } {
        file = "in/usage." $0 ".csv"
        print "sub,charge" >file
        for (i = 0; i < 3000; i++) printf "s%d,%.2f\n", rand() * 500, rand() * 90 >file
    }' sources.txt

    quietly dfile_exec -c totals.ctl -l totals.log
    [[ $(find work/usage -type f | wc -l) == 12 && $(find work/owed.split -type f | wc -l) == 16 ]]
    sqlite3 -csv >expected <<'SQL'
.import in/subscriber.csv subscriber
.import in/usage.east.csv usage
.import --skip 1 in/usage.west.csv usage
.import --skip 1 in/usage.north.csv usage
SELECT account, printf('%.2f', sum(round(charge * 100)) / 100)
FROM usage JOIN subscriber USING (sub) GROUP BY account ORDER BY account;
SQL
    [[ $(wc -l <expected) == 60 ]]
    tail -qn +2 out/total.*.csv | sort | diff <(tr -d '\r' <expected) -
}

@test "one flow across both nodes, killed and restarted, gives the invoices of one machine" {
    "$ROOT/cfg/cluster/run" here 20000

    # This dfile_flow holds each share until all four are running, and dies once in partition 2.
    mkdir wrapper
    script wrapper/dfile_flow <<'SH'
case $* in
*split.flow*)
    echo "$SLURMD_NODENAME" >"node.${4#*=}"
    timeout 30 sh -c 'until [ "$(ls node.* | wc -l)" = 4 ]; do sleep 0.05; done' || exit ;;
*%p=2) mkdir killed 2>/dev/null && kill -KILL $$ ;;
esac
PATH=${PATH#*:} exec dfile_flow "$@"
SH
    PATH=$PWD/wrapper:$PATH run -1 in_allocation "$ROOT/cfg/cluster/run" there 20000
    [[ $output == *"step bill, partition '2' was killed by signal 9"* ]]
    holds <(sort there/node.*) n1 n1 n2 n2

    quietly in_allocation "$ROOT/cfg/cluster/run" there
    exec_log --check there/nightly.log
    (($(wc -l <here/out/invoice.2.csv) > 1))
    diff -r here/out there/out
    [[ $(exec_log there/nightly.log | grep -c ',START,') == 11 ]]
    [[ $(exec_log -s there/nightly.log | awk '$2 == "split_usage" && $8 == "usage" { print $4 }') == 20000 ]]
    no_records
}
