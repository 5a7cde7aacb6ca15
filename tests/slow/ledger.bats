#!/usr/bin/env bats
# The billing example's ledger. make check-long tries many more seeds.
load ../cli/common

setup() {
    common_setup
    export CFGPATH=$ROOT/cfg/billing MONTH=2026-03 DFILE_SYNC=1
    mkdir -p start/in
    (cd start && awk -v records=600 -f "$CFGPATH/generate.awk")
}

@test "the billing job, killed at seeded moments and restarted, gives the ledger of an undisturbed run" {
    "$ROOT/tests/fault/kill_job.py" 1 "$(repeats 12 600)" >counts
    read -r kills skips <counts
    echo "$kills kills; $skips postings were skipped"
    ((kills > 0 && skips >= $(repeats 0 50)))
    (($(wc -l <night/ledger.csv) > 5))
}

@test "night after night, the ledger has gapless numbers and sums to the invoices" {
    cd start
    for run in first same more; do
        [[ $run != more ]] || sed -i 's/,9.99,/,11.99,/' in/plan.csv
        quietly dfile_exec -c "$CFGPATH/nightly.ctl" -l nightly.log -r $run
    done
    sqlite3 :memory: '.import --csv ledger.csv ledger' '.import --csv batch.csv batch' \
        '.import --csv out/invoice.csv invoice' \
        'SELECT count(*) FROM ledger WHERE entry + 0 != rowid' \
        'SELECT count(*) FROM invoice i
         WHERE round(total * 100) IS NOT (SELECT sum(round(amount * 100)) FROM ledger WHERE account = i.account)' \
        'SELECT batch, entries + 0 > 0, entries + 0 = (SELECT count(*) FROM ledger WHERE batch = b.batch) FROM batch b' |
        prints 0 0 '1|1|1' '2|0|1' '3|1|1'
}
