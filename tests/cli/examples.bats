#!/usr/bin/env bats
# The README, the tutorial and the billing example, run as they are written.
load common

# blocks LANGUAGE FILE: the text of each fenced block in that language.
blocks() {
    awk -v fence='```'"$1" '$0 == fence { inside = 1; next } /^```/ { inside = 0 } inside' "$2"
}

@test "the tutorial runs, shows what it says, and agrees with SQLite" {
    blocks sh "$ROOT/docs/tutorial.md" >"$BATS_TEST_TMPDIR/tutorial"
    bash -eo pipefail "$BATS_TEST_TMPDIR/tutorial" >got
    blocks text "$ROOT/docs/tutorial.md" | cmp - <(head -n 5 got)
    dcat counts | cmp - expected.txt
    grep -q '^Ll,Lt,' counts.csv
}

@test "the tutorial's job, killed half-way and restarted, gives the same answer" {
    blocks sh "$ROOT/docs/tutorial.md" | sed '/^rm -r/,$d' | bash -eo pipefail
    rm -r work counts.csv job.log
    # A dfile_join that says that it has started, and waits to be let go.
    mkdir slow
    mkfifo started proceed
    lines '#!/bin/sh' 'echo >started; read -r _ <proceed; exit 1' >slow/dfile_join
    chmod +x slow/dfile_join
    sed -i 's/max-processes auto/max-processes 1/' job.ctl
    PATH=$PWD/slow:$PATH dfile_exec -c job.ctl -l job.log 3>&- &
    read -r _ <started
    kill -KILL $!
    wait $! || true
    echo >proceed
    [[ ! -e counts.csv ]]

    dfile_exec -c job.ctl -l job.log
    dcat counts | cmp - expected.txt
    [[ $(exec_log job.log | grep -c 'sort_by_code,.*,START') == 4 ]]
}

@test "the README's pipeline prints what the README shows" {
    blocks console "$ROOT/README.md" >session
    sed -n 's/^[$>] //p' session | bash -eo pipefail >got
    grep -v '^[$>] ' session | diff -u - got
    [[ -s got ]]
}

@test "the billing example agrees with SQLite, runs again, and leaves no shared memory" {
    "$ROOT/cfg/billing/run" night 20000
    "$ROOT/cfg/billing/run" night 20000 >shown
    grep -q 'FAMILY  VOICE' shown
    grep -q 41.join_rates shown
    cd night
    key=$(printf '0x%08x' $(($(pwd | cksum | cut -d ' ' -f 1) % 0x7fffffff + 1)))
    [[ $(ipcs -m) != *"$key"* ]]

    sqlite3 :memory: >expected <<'SQL'
CREATE TABLE usage (id, sub, started, kind, zone, outcome);
CREATE TABLE subscriber (sub, account, plan);
.import in/usage.dat usage
.import in/subscriber.dat subscriber
.import --csv in/rate.csv rate
CREATE VIEW rated AS SELECT *, CAST(substr(charge, 3) AS INTEGER) AS units
    FROM usage JOIN subscriber USING (sub) JOIN rate USING (plan, kind, zone) WHERE outcome = 'OK';
SELECT plan, kind, count(*), printf('%.2f', (sum(units) + 50) / 100 / 100.0)
    FROM rated GROUP BY 1, 2 ORDER BY 1, 2;
SELECT sub, account, count(*), printf('%.2f', (sum(units) + 50) / 100 / 100.0)
    FROM rated GROUP BY 1, 2 ORDER BY 1, 2;
SQL
    export CFGPATH=$ROOT/cfg/billing
    { dcat report; dcat -t '%p=*' invoice | sort; } | cmp - expected
}

@test "the crontab line runs once each night" {
    mkdir -p billing/in clock
    (cd billing && awk -v records=500 -f "$ROOT/cfg/billing/generate.awk")
    # Cron would end the command at a bare %, and turns \% into %.
    line=$(tail -n 1 "$ROOT/cfg/billing/crontab" | cut -d ' ' -f 6-)
    [[ ${line//\\%/} != *%* ]]
    night() {
        lines '#!/bin/sh' "exec $(command -v date) -d $1 \"\$@\"" >clock/date
        chmod +x clock/date
        rm -f billing/out/report.csv
        HOME=$PWD PATH=$PWD/clock:$PATH CFGPATH=$ROOT/cfg/billing RATE_KEY=$(printf '0x7b%06x' $$) \
            sh -c "${line//\\%/%}"
    }
    quietly night 2026-03-01
    [[ -s billing/out/report.csv ]]
    night 2026-03-01
    [[ ! -e billing/out/report.csv ]]
    quietly night 2026-03-02
    [[ -s billing/out/report.csv ]]
}

@test "the feeds example takes an upload and two updates to a current table, again and again" {
    "$ROOT/cfg/feeds/run" feeds >first
    holds feeds/current/Group1/line.unl 'oslo|1|100|trunk\|east|' 'oslo|2|400|upgraded|' 'lima|1|100|back in use|'
    [[ $(find feeds/save/Group1 -type f | wc -l) == 2 ]]
    [[ $(exec_log feeds/update.log | grep -c '10.full,.*START') == 1 ]]
    "$ROOT/cfg/feeds/run" feeds | cmp - first
}

@test "the months example loads every partition but the read-only one" {
    "$ROOT/cfg/months/run" months >shown
    cd months
    holds partitions.txt history_2025-READONLY main_2026_04 main_2026_05 main_2026_q1
    [[ $(ls loaded) == "$(sed -n '2,$s/$/.csv/p' partitions.txt)" ]]
    grep '|2026-0[123]-' in/orders.ins | cmp - split/main_2026_q1.ins
    [[ $(dcat -f rows loaded/main_2026_q1.csv) == 3000 ]]
    sort -n split/* | cmp - in/orders.ins
}

# Of the tools' pages, those whose examples make all their own input.
@test "the examples in the man pages print what they show" {
    for page in dfile_agfunc dfile_partition dfile_join dfile_unique dfile_diff dfile_apply; do
        sed -n '/^\.Sh EXAMPLES/,/^\.Sh SEE/{/^\.Bd/,/^\.Ed/{/^\./d;s/\\e/\\/g;p;};}' "$ROOT/man/$page.1" >session
        sed -n 's/^\$ //p; /^    /p' session | bash -eo pipefail >got
        grep -v -e '^\$ ' -e '^    ' session | diff -u - got
    done
}

# shellcheck disable=SC2016 # the backquotes are Markdown's
@test "each test that the guarantees cite exists" {
    grep -oE '`[a-z]+/[a-z_]+\.bats`|\*[a-zA-Z][^*]*\*' "$ROOT/docs/guarantees.md" | tr -d '*' >cited
    (($(wc -l <cited) > 50))
    while read -r citation; do
        if [[ $citation == '`'* ]]; then
            grep '^@test' "$ROOT/tests/${citation//'`'/}" >names
        else
            grep -qF "$citation" names
        fi
    done <cited
}
