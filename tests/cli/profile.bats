#!/usr/bin/env bats
# dfile_info --profile and --guess-layout.
load common

@test "a profile gives each field's type, counts, extremes and commonest values" {
    lines amount,day,code,none 9,31/01/2026,007, -1.25,01/12/2025,b, ,02/03/2026,b, 10,31/01/2026,b, 9,,007, >in.csv
    dfile_info --profile in.csv >got
    holds got 'in.csv: 5 records' '' amount '  type       decimal 2' '  empty      1' '  distinct   3' \
        '  least      -1.25' '  greatest   10' '  commonest  9 (2)' \
        '' day '  type       date "%d/%m/%Y"' '  empty      1' '  distinct   3' \
        '  least      01/12/2025' '  greatest   02/03/2026' '  commonest  31/01/2026 (2)' \
        '' code '  type       text' '  empty      0' '  distinct   2' \
        "  least      '007'" "  greatest   'b'" "  commonest  'b' (3)" "             '007' (2)" \
        '' none '  type       text' '  empty      5' '  distinct   0'
    misused 'one dfile' dfile_info --profile
    misused 'only one of' dfile_info --profile --guess-layout in.csv
}

@test "past its memory a profile estimates, says so, and still finds a late common value" {
    { echo id,few; seq 300000 | awk '{ print ($1 > 200000 && $1 % 10 == 0 ? "late" : $1) "," $1 % 3 }'; } >in.csv
    dfile_info --profile --memory 1M in.csv >got
    local about count
    about=$(awk '$2 == "about" { print $3 }' got)
    ((about > 290001 * 95 / 100 && about < 290001 * 105 / 100))
    count=$(sed -n "s/  commonest  'late' (at least \(.*\))/\1/p" got)
    ((count > 9000 && count <= 10000))
    grep -qx '  distinct   3' got
    grep -qx '  commonest  1 (100000)' got
    dfile_info --profile in.csv | grep -qx '  distinct   290001'
}

@test "a guessed layout is the narrowest that the data passes" {
    lines 'id;a "b" (c);zip;iso;stamp;us;either;bad;huge' \
        "1;1,5;01234;2026-03-09;20260309140500;12/31/2025;01/02/2026;2026-02-30;$(printf '9%.0s' {1..38})" \
        '-20;;12345;2026-03-09T14:05:00;20251231000000;1/2/2026;03/04/2026;2026-02-01;0,5' >in.csv
    dfile_info --guess-layout in.csv:decimal-comma >in.cfg
    holds in.cfg '( layout' '  ( field id ( integer ) ( required ) )' \
        '  ( field "a \"b\" (c)" ( decimal 1 ) )' '  ( field zip ( required ) )' \
        '  ( field iso ( time ) ( required ) )' '  ( field stamp ( time "%Y%m%d%H%M%S" ) ( required ) )' \
        '  ( field us ( date "%m/%d/%Y" ) ( required ) )' \
        '  ; The next field holds dates, but the day could be first, or the month.' \
        '  ( field either ( required ) )' '  ( field bad ( required ) )' '  ( field huge ( required ) )' ')'
    quietly dcat --strict -f id,us in.csv:decimal-comma,layout=in.cfg
    [[ $output == $'1|2025-12-31\n-20|2026-01-02' ]]
    fails 'typed layout already' dfile_info --guess-layout in.csv:layout=in.cfg
}
