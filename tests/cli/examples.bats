#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the flow's, and backquotes Markdown's
# The README, the tutorial, the cookbook and the examples, run as they are written, and strictly.
load common
export DFILE_STRICT=1

# blocks LANGUAGE FILE: the text of each fenced block in that language.
blocks() {
    awk -v fence='```'"$1" '$0 == fence { inside = 1; next } /^```/ { inside = 0 } inside' "$2"
}

@test "the tutorial prints what it shows" {
    blocks sh "$ROOT/docs/tutorial.md" | bash -eo pipefail >got
    blocks text "$ROOT/docs/tutorial.md" | diff -u - got
    # Only what had to ran again: north after its failure, and west after its change.
    [[ $(exec_log job.log | awk -F , '$4 == "bill" && $7 == "START" { print $5 }' | sort | xargs) == 'east north north west west' ]]
}

@test "the README's pipeline prints what the README shows" {
    blocks console "$ROOT/README.md" >session
    sed -n 's/^[$>] //p' session | bash -eo pipefail >got
    grep -v '^[$>] ' session | diff -u - got
    [[ -s got ]]
}

@test "the code that the architecture shows is the code" {
    cat "$ROOT"/lib*/*.c "$ROOT"/lib*/*/*.c >code
    blocks c "$ROOT/docs/architecture.md" >shown
    [[ -s shown ]]
    run -1 grep -vxFf code shown
}

@test "the cookbook prints what it shows, and its SQL says the same" {
    blocks sh "$ROOT/docs/cookbook.md" | bash -eo pipefail >got
    blocks text "$ROOT/docs/cookbook.md" | diff -u - got
    awk '/^```text/ { shown = ""; inside = 1; next } /^```sql/ { printf "%s", shown } /^```/ { inside = 0 }
         inside && !/^-+( |$)/ { $1 = $1; shown = shown $0 "\n" }' "$ROOT/docs/cookbook.md" >expected
    (($(wc -l <expected) > 30))
    { printf '.import --csv %s.csv %s\n' calls calls subs subs zones zones && blocks sql "$ROOT/docs/cookbook.md"; } |
        sqlite3 -header -separator ' ' | diff -u expected -
}

@test "the billing example is right to the cent, and refuses a feed that was cut short" {
    dfile_flow -c "$ROOT/cfg/billing/rules.flow" --test | grep -c '^ok' | prints 2
    "$ROOT/cfg/billing/run" night 20000 >shown
    grep -q 'FAMILY  HOME' shown
    cd night
    for name in line invoice; do
        "$ROOT/tests/oracle/billing.py" $name | cmp - <(tail -n +2 out/$name.csv)
    done
    # The night had something of each kind.
    IFS=, read -r records rated suspended duplicates < <(tail -n 1 out/records.csv)
    ((records == 20000 && rated > 19000 && suspended > 0 && duplicates > 0))
    [[ -n $(dcat -n 1 -x '( where ( between $free 1 ( - $billed 1 ) ) )' out/rated.csv.gz) ]]

    cp -a out before
    sed -i 100d in/usage.dat
    CFGPATH=$ROOT/cfg/billing MONTH=2026-03 run -1 dfile_exec -c "$ROOT/cfg/billing/nightly.ctl" -l nightly.log
    [[ $output == *20000*19999* || $output == *19999*20000* ]]
    diff -r before out
}

@test "the vendors example finds the longest prefix in the IEEE's registries" {
    "$ROOT/cfg/vendors/run" | grep -q 'b8:27:eb:12:34:56  B827EB  *Raspberry Pi'
    python3 - <<'END'
import csv, random
blocks = {}
for name in "oui", "mam", "oui36":
    for row in csv.DictReader(open(f"/usr/share/ieee-data/{name}.csv", newline="", encoding="utf-8")):
        blocks.setdefault(row["Assignment"], row["Organization Name"])
random.seed(1)
with open("in.csv", "w") as asked, open("expected", "w", encoding="utf-8") as expected:
    print("address", file=asked)
    for prefix in random.sample(sorted(blocks), 3000):
        digits = (prefix[:random.choice([5, 6, 9, 9])] + f"{random.getrandbits(48):012X}")[:12]
        found = next((digits[:n] for n in (9, 7, 6) if digits[:n] in blocks), "")
        address = ":".join(digits[i:i + 2] for i in range(0, 12, 2)).lower()
        print(address, file=asked)
        print(address, found, blocks.get(found, ""), sep="|", file=expected)
END
    REGISTRY=/usr/share/ieee-data dfile_flow -c "$ROOT/cfg/vendors/vendors.flow" -i in.csv | dcat - | cmp - expected
    [[ $(awk -F '|' '{ print length($2) }' expected | sort -u | xargs) == '0 6 7 9' ]]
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
        HOME=$PWD PATH=$PWD/clock:$PATH CFGPATH=$ROOT/cfg/billing sh -c "${line//\\%/%}"
    }
    for day in 2026-03-01 2026-03-01 2026-03-02; do
        night $day
    done
    [[ -s billing/out/invoice.csv && $(exec_log billing/nightly.log | grep -c ',bill,.*,START') == 2 ]]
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
    grep -oE '`[a-z]+/[a-z_]+\.(bats|c)`|\*[a-zA-Z][^*]*\*' "$ROOT/docs/guarantees.md" | tr -d '*' >cited
    (($(wc -l <cited) > 50))
    while read -r citation; do
        if [[ $citation == '`'* ]]; then
            grep -E '^(@test|static void)' "$ROOT/tests/${citation//'`'/}" >names
        else
            grep -qF "$citation" names
        fi
    done <cited
}
