#!/usr/bin/env bats
# Workbooks: more seeds, LibreOffice, and a sheet that is full.
load ../cli/common
load ../cli/workbooks

@test "we read openpyxl's seeded tables, and it reads ours" {
    need_openpyxl
    for seed in {10..30}; do
        workbooks reads "$seed" 2000
        workbooks writes "$seed" 2000
    done
}

@test "LibreOffice shows what we wrote, and we read what it saves" {
    command -v soffice >/dev/null || skip 'libreoffice-calc-nogui is not installed'
    for seed in 1 2; do HOME=$PWD workbooks converts $seed 1000; done
}

@test "a full sheet is written and read within 200 MiB" {
    seq 1048575 | awk 'BEGIN { print "id,name,due,day" }
        { printf "%d,n%d,%d.%02d,2026-03-%02d\n", $1, $1 * 7, $1 % 977, $1 % 100, $1 % 28 + 1 }' >in.csv
    command time -f %M -o writing dcat -o t.xlsx in.csv
    command time -f %M -o reading dcat -o out.csv t.xlsx
    cmp in.csv out.csv
    (($(<writing) < 200 * 1024 && $(<reading) < 200 * 1024))
}

@test "shared strings that outgrow memory are found in any order" {
    PYTHONPATH=$ROOT/tests/cli python3 -B - <<'END'
import random
from workbooks import make
draw = random.Random(1)
words = ["w" + draw.randbytes(draw.randint(0, 3000)).hex() for _ in range(16000)]
order = list(range(len(words))) + draw.choices(range(len(words)), k=2000)
make("t.xlsx", "strings=" + "".join(f"<si><t>{word}</t></si>" for word in words),
     "S=v\n" + "\n".join(f'<c t="s"><v>{i}</v></c>' for i in order))
with open("expected", "w") as file:
    file.writelines(words[i] + "\n" for i in order)
END
    dcat t.xlsx | cmp - expected
    no_temporary_files
}
