#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the flow's
# Reading and writing .xlsx workbooks.
load common
load pages
load workbooks

@test "the page's example prints what it shows" {
    check_example "$ROOT/man/dfile_xlsx.5"
}

@test "we read openpyxl's seeded tables, and it reads ours" {
    need_openpyxl
    for seed in 1 6; do workbooks reads $seed 300; done
    workbooks writes 2 400
}

@test "a number has 15 digits and its format's places, and a date is one in either system" {
    formats='0.00|00000|~14|~22|h:mm|[h]:mm|"day "0|[Red]#,##0.0_);\d0|0%|mmm|hh:mm:ss.0|[$-409]d\-mmm\-yy;@'
    workbooks make t.xlsx "formats=$formats" "S=$(lines v 0.30000000000000004 79.189999999999998 1.2345678901234567E+18 \
        1E-3 1E+300 0.1234567890123455 12.5@1 12.345@1 -3@1 6777@2 46023@3 46023.5@3 46023@4 46023.5833333@4 59@3 60@3 \
        61@3 0@3 0.75@5 1.5625@6 5@7 2@8 0.15@9 46023@10 0.50000578703703704@11 46023@12 99999999@3)"
    shows t.xlsx v 0.3 79.19 1234567890123460000 0.001 1E+300 0.123456789012345 12.50 12.345 -3.00 \
        06777 2026-01-01 '2026-01-01 12:00:00' '2026-01-01 00:00:00' '2026-01-01 14:00:00' 1900-02-28 60 1900-03-01 0 \
        18:00:00 37:30:00 5 2.0 0.15 2026-01-01 12:00:00.5 2026-01-01 99999999
    workbooks make t.xlsx 'formats=~14' 'properties=date1904="1"' "S=$(lines 'day|n' '0@1|1.5' '44561@1|2')"
    shows t.xlsx day,n 1904-01-01,1.5 2026-01-01,2
    dcat t.xlsx:decimal-comma | prints '1904-01-01|1,5' '2026-01-01|2'
}

@test "shared, inline and rich text, escapes, stored results and gaps are ordinary" {
    workbooks make t.xlsx \
        'strings=<si><t/></si><si><r><t>ri</t></r><r><rPr><b/></rPr><t>ch</t></r><rPh><t>no</t></rPh></si><si><t>_x0041__x005F_x0041__xD83D__xDE00_</t></si>' \
        "S=$(lines 'a|b|c' '<c t="s"><v>1</v></c>||<c t="s"><v>2</v></c>' '' '<c t="s"><v>0</v></c>|<c s="0"/>' \
            '<c><f>1+1</f><v>2</v></c>|<c t="str"><f>X</f><v>hi</v></c>|<c t="str"><f>X</f><v></v></c>' \
            '<row><c t="b"><v>1</v></c><c/><c t="inlineStr"><is><r><t> x</t></r><r><t>,"</t></r></is></c></row>')"
    shows t.xlsx a,b,c 'rich,,A_x0041_😀' 2,hi, 'TRUE,," x,"""'
    shows t.xlsx:trim,null=hi a,b,c 'rich,,A_x0041_😀' 2,, 'TRUE,,"x,"""'
    gzip <t.xlsx >t.xlsx.gz
    dcat t.xlsx | cmp - <(dcat t.xlsx.gz)
    dcat t.xlsx | cmp - <(dcat -- -:xlsx < <(cat t.xlsx))
    echo 't:::::t.xlsx:xlsx,sheet=s' >dfile.cfg
    dcat t.xlsx | cmp - <(dcat t)
    no_temporary_files
}

@test "titles and totals are as in any saved file, and lines are rows" {
    workbooks make t.xlsx "Q1=$(lines '|Sales\nof March' '' '|who|net\nsum' '|ann|1.234' '|bo\nb|2' '|Total|3.234')"
    fails 't.xlsx(Q1)*footer=1' dfile_flow -i t.xlsx '( group ( all ( sum $"net
sum" ) ) )'
    dcat -o - t.xlsx:footer=1 | prints 'who,"net' 'sum"' ann,1.234 '"bo' 'b",2'
    dcat -f who t.xlsx:skip=2,footer=2 | prints ann
    workbooks make t.xlsx "Q1=$(lines Sales '' 'who|net' 'a\nb|1' '' 'c|x')"
    fails "t.xlsx(Q1): record 2 (line 6): field net: cell B6: 'x'" dfile_flow -i t.xlsx '( group ( all ( sum $net ) ) )'
    workbooks make t.xlsx "S=$(lines 'k|v' 'a|1.234' 'b|2,5')"
    fails 'cell B3 holds 2,5*decimal-comma' dfile_flow -i t.xlsx '( group ( all ( sum $v ) ) )'
    dfile_flow -i t.xlsx:decimal-comma '( group ( all ( sum $v ) ) )' | grep -q '3[.,]734'
}

@test "a sheet is named only if several have data" {
    workbooks make t.xlsx 'Empty=<c s="0"/>' "One=$(lines a 1)" "North, East =$(lines b 2)"
    fails "2 sheets have data: 'One', 'North, East '*sheet=NAME" dcat t.xlsx
    shows t.xlsx:sheet=one a 1
    dfile_info t.xlsx:sheet=One | grep '^f[oi][re]' | prints 'format    xlsx, sheet=One, header' 'fields    a'
    shows 't.xlsx:sheet=North East' b 2
    fails "unknown sheet 'Ome'*One" dcat t.xlsx:sheet=Ome
    fails 't.xlsx(Empty)*empty' dcat t.xlsx:sheet=Empty
    lines a 1 >t.csv
    fails 'sheet= is for a workbook' dcat t.csv:sheet=One
    fails 'xlsx takes no separator' dcat 't.xlsx:sep=;'
}

@test "an error cell, a formula with no result and a stray cell are errors or rejects" {
    { lines Title '' 'k|v' 'a\nz|<c t="e"><f>1/0</f><v>#DIV/0!</v></c>' 'b|<c><f>B1</f><v/></c>'
      seq -f 'c|%.0f' 1000; lines '||stray'; } | workbooks make t.xlsx S=-
    fails 't.xlsx(S): record 1 (line 4): cell B4 holds the error #DIV/0!' dcat -o o.csv t.xlsx
    [[ ! -e o.csv ]]
    dcat --rejects bad.txt -o o.csv t.xlsx
    seq -f 'c,%.0f' 1000 | sed 1ik,v | cmp - o.csv
    grep -q 'cell B5 has a formula with no stored result' bad.txt
    grep -q 'cell C1006 lies outside' bad.txt
    grep -q 'z",#DIV/0!$' bad.txt
    iconv -f UTF-8 -t UTF-8 bad.txt >/dev/null
}

@test "other kinds of file are named for what they are" {
    { printf '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1'; head -c 1016 /dev/zero; } >old.xls
    cp old.xls old.xlsx
    { cat old.xls; printf EncryptedPackage | iconv -t UTF-16LE; head -c 96 /dev/zero; } >secret.xlsx
    fails 'old .xls format*save it as .xlsx' dcat old.xlsx
    fails '.xls*save it as .xlsx' dcat old.xls
    fails '.xls*save it as .xlsx' dcat ./old.xls
    fails 'encrypted*without a password' dcat secret.xlsx
    lines a 1 | tee content.xml >text.xlsx
    fails 'no workbook*option csv' dcat text.xlsx
    shows text.xlsx:csv a 1
    python3 -m zipfile -c open.xlsx content.xml
    fails OpenDocument dcat open.xlsx
}

@test "a damaged or inflated workbook is refused, and names its sheet and cell" {
    workbooks damages 1 "$(repeats 60 2000)"
    for case in "<c t=\"s\"><v>7</v></c>:cell B2: *no shared string 7" "<c><v>1x</v></c>:cell B2: *'1x' is not a number" \
        "<c><v>1</c>:cell B2: *mismatched tag" "<c s=\"9\"/>:after cell A2: *'9'"; do
        workbooks make t.xlsx "S=$(lines 'a|b' "1|${case%%:*}")"
        fails "t.xlsx: sheet 'S': ${case#*:}" dcat t.xlsx
    done
    workbooks make t.xlsx 'S=<row r="1048577"/>'
    fails 'limit of 1048576' dcat t.xlsx
    workbooks make t.xlsx 'prolog=<!DOCTYPE a [<!ENTITY b "c">]>' S=a
    fails DOCTYPE dcat t.xlsx
    { printf '<row>'; head -c 17M /dev/zero | tr '\0' ' '; printf '</row>'; } | workbooks make t.xlsx S=-
    fails 'inflates past the limit of 200 times' dcat t.xlsx
}

@test "what is written reads back as the same bytes, and is a number only if it is exact" {
    lines v,w 06777,-0 1234567890123456,1e5 '=1+1,+5' 12.50,-0.5 '"",' 1899-12-31,2026-03-01T10:00:00 \
        '2026-03-01 10:00:00.25,2026-03-01 10:00:00+01:00' $'_x0041_,_x0041\001' $'"a\r\nb", c ' .5,5. >in.csv
    dcat -o t.xlsx in.csv
    dcat -o - t.xlsx | cmp - in.csv
    part t.xlsx xl/worksheets/sheet1.xml | grep -o '<v>[^<]*\|<f' | cut -c -10 | prints '<v>12.5' '<v>-0.5' '<v>46082.4'

    echo '( layout ( field id ( text ) ) ( field due ( decimal 2 ) ) ( field day ( date ) ) )' >typed
    lines id,due,day 7,007.5,25/03/2026 8,12345678901234567,20260326 >in.csv
    dcat -o t.xlsx in.csv:layout=typed
    shows t.xlsx id,due,day 7,7.50,2026-03-25 8,12345678901234567.00,2026-03-26
    part t.xlsx xl/worksheets/sheet1.xml | grep -o '<v>[^<]*' | prints '<v>7.5' '<v>46106' '<v>46107'

    lines v 1.200 '"2,5"' >in.csv
    dfile_flow -i in.csv '( write t.xlsx )'
    dfile_flow -i t.xlsx '( group ( all ( sum $v ) ) )' | grep -q '1202[.,]5'

    printf 'v\n\xe9\n' >in.csv
    fails 'record 1*field v*not UTF-8' dcat -o t.xlsx in.csv
    { echo v; head -c 32768 /dev/zero | tr '\0' x; } >in.csv
    fails 'record 1*field v*limit of 32767' dcat -o t.xlsx in.csv
    fails 'takes no sheet named' dcat -o 't.xlsx:sheet=a/b' in.csv
    fails 'cannot append' dfile_flow -i in.csv '( write t.xlsx ( append ) )'
}

@test "a run's outputs are sheets of one workbook, which is whole or absent and always the same" {
    { echo k,v; seq 3000 | awk '{ print $1 % 3 "," $1 }'; } >in.csv
    flow() {
        dfile_flow "${@:2}" "( flow ( stream all ( read in.csv ) ( write out/t.xlsx:sheet=Lines ) )
            ( stream sums ( read all ) ( group ( by k ) ( v ( sum \$v ) ) ) $1 ( write out/t.xlsx:sheet=Sums ) ) )"
    }
    fails 'check' flow '( check ( < $v 0 ) )'
    [[ ! -e out/t.xlsx ]]
    flow '' --threads 1
    cp out/t.xlsx first.xlsx
    TZ=Asia/Tokyo flow '' --threads 4
    cmp first.xlsx out/t.xlsx
    python3 -m zipfile -t first.xlsx | prints 'Done testing'
    part first.xlsx docProps/core.xml | grep -q '>1980-01-01T00:00:00Z<'
    fails "'Lines', 'Sums'" dcat out/t.xlsx
    dcat -o - out/t.xlsx:sheet=Lines | cmp - in.csv
    shows out/t.xlsx:sheet=Sums k,v 0,1501500 1,1499500 2,1500500

    fails "sheet 'Lines' would be lost*remove the file" dcat -o out/t.xlsx:sheet=Sums in.csv
    cmp first.xlsx out/t.xlsx
    fails "two outputs are its sheet 'Sheet1'" dfile_flow -i in.csv '( write u.xlsx ) ( write ./u.xlsx )'
    dfile_partition -f k -v -i in.csv -o 'p/%p.xlsx'
    dfile_sort -k v.a.n -i 'p/*.xlsx' -o - | cmp - in.csv
    dcat -o -:xlsx in.csv | dcat -o - -- -:xlsx | cmp - in.csv
    no_temporary_files
}

@test "a sheet has at most 1,048,576 rows, and a full disk publishes nothing" {
    { echo v; seq 1048576; } >in.csv
    fails "t.xlsx: *more rows than Excel's limit of 1,048,576" dcat -o t.xlsx in.csv
    limited() (trap '' XFSZ && ulimit -f "$1" && exec "${@:2}")
    fails "t.xlsx: its parts in $TMPDIR" limited 100 dcat -n 5000 -o t.xlsx in.csv
    fails "t.xlsx: its parts in $TMPDIR*not written whole" limited 6 dcat -n 5 -o t.xlsx in.csv
    [[ ! -e t.xlsx ]]
    no_temporary_files
}
