#!/usr/bin/env bats
# cfg/cluster on one machine. tests/slurm runs it on two nodes.
load common

# The invoices, worked out in whole cents.
expected() {
    sqlite3 -separator , :memory: <<'SQL'
.import --csv night/in/usage.csv usage
.import --csv night/in/account.csv account
.import --csv night/in/tariff.csv tariff
SELECT account, events, qty, printf('%.2f', cents / 100.0), printf('%.2f', (cents + 2) / 4 / 100.0)
FROM (SELECT account, count(*) AS events, sum(qty) AS qty,
        sum(((qty + step - 1) / step * CAST(substr(price, 3) AS INTEGER) + 5) / 10) AS cents
    FROM usage JOIN account USING (account) JOIN tariff USING (plan, kind, zone)
    WHERE status = 'OK' GROUP BY account)
ORDER BY account;
SQL
}

bill() {
    DFILE_STRICT=1 "$ROOT/cfg/cluster/run" night 5000
}

agrees() {
    tail -qn +2 night/out/invoice.*.csv | sort | diff <(expected) -
}

@test "the cluster example agrees with SQLite, follows a correction, and notices stray invoices" {
    SHARES=3 quietly bill
    [[ $(expected | wc -l) == 51 ]]
    agrees
    sed -i '2s/,0\.0/,0.9/' night/in/tariff.csv
    SHARES=3 quietly bill
    agrees
    [[ $(exec_log night/nightly.log | grep -c 'split_usage.*START') == 3 ]]

    SHARES=2 quietly bill
    agrees
    PARTITIONS=3 run -1 bill
    [[ $output == *'the invoices do not add up to the usage'* ]]
}

@test "the step that docs/clusters.md shows is the example's" {
    step_of() { sed -n 's/^ *//; /^( step split_usage/,/^( writes/p' "$1"; }
    [[ -n $(step_of "$ROOT/docs/clusters.md") ]]
    diff <(step_of "$ROOT/docs/clusters.md") <(step_of "$ROOT/cfg/cluster/nightly.ctl")
}
