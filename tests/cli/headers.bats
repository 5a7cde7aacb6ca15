#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2059,SC2154 # $fields and formats are data; bats sets stderr
# The start and the end of a file that has a header: titles, what the header shows, and totals.
load common

# reads NAME CONTENT EXPECTED: with a file of that printf text, dcat quietly writes that CSV.
reads() {
    printf -- "$2" >"${1%%:*}"
    quietly dcat -o got.csv "$1"
    printf -- "$3" | diff -u - got.csv
}

# copies CONTENT: such a CSV file comes out as it went in.
copies() {
    reads t.csv "$1" "$1"
}

# advises OPTION CONTENT EXPECTED [FLAG...]: dcat refuses t.csv, and reads it with the option named.
advises() {
    printf -- "$2" >t.csv
    fails "$1" dcat "${@:4}" t.csv
    dcat -o - "${@:4}" "t.csv:$1" | diff -u <(printf -- "$3") -
}

@test "titles, blank lines and # lines above a header are passed over" {
    local table='a,b,c\n1,x,2\n'
    reads t.csv "Sales report\n$table" "$table"
    reads t.csv "\n,,\nSales,,\n,\"in\nMarch\",\n,,\n$table" "$table"
    reads t.csv "# it\"s, \"new\n#\n# b;c\n$table" "$table"
    reads t.csv "# Exported,,\n$table" "$table"
    reads t.csv "Statement\nAccount,123\nOwner,Ann Lee\n\n$table" "$table"
    reads t.csv 'Sales, March\r\nby Ann, Bob\r\n\r\na;b;c\r\n1;x;2\r\n' "$table"
    reads t.csv 'sep=;\nReport\na;b;c\n1;x;2\n' "$table"
    reads t.tsv 'Report\ra\tb\tc\r1\tx\t2\r' "$table"
    reads t.csv 'Report\nregion,2025,2026\nx,1,2\n' 'region,2025,2026\nx,1,2\n'
    reads t.csv 'Report\nAccount,123\n\na,b,c' 'a,b,c\n'
    reads t.csv '# made today\n#id,name\n1,x\n' '#id,name\n1,x\n'
    lines Report '' a,b 1,2,3 4,5 >t.csv
    fails 'line 3' dcat t.csv
    { lines Report '' k,v; seq -f '%.0f,1' 3000; } >t.csv
    cat <(dcat t.csv:part=0/2) <(dcat t.csv:part=1/2) | cmp - <(seq -f '%.0f|1' 3000)
}

@test "a header or a record is not taken for a title" {
    copies '#id,name\n#1,x\n2,y\n'
    copies '#,name\n,x\ny,z\n'
    copies 'tags\n#7\nx|y\n'
    copies '#,name\n#7,"two\nlines"\nx,y\nz,w\n'
    copies '#,a,b\n#7,"two\nlines",p;q\n'
    copies 'color\n#fff\n#000\n'
    copies 'a,,\n1,2,3\n'
    copies ',name\nx,y\nz,w\n'
    copies ',a,b\nx,y,z\nw,1,2\n'
    copies 'tags\na;b\nc;d\n'
    copies 'long remark\na;b\nc;d\ne\n'
    copies 'name,tags\nann,a;b\nbob,c;d\n'
    local content
    for content in 'a,b\n1,2\n3,4\n\nx,y,z\n5,6,7\n' 'a,b\nx,y\n\np,q,r\n' 'a,b\nx;y\n' \
        'a,b\n1,2\nx;y\n3;4\n' 'name\nAda\nBob\nLee, Ann\n' 'name\nLee, Ann\nBob\n'; do
        printf "$content" >t.csv
        fails fields dcat t.csv
    done
}

@test "a file of one column loses no line to the search for titles" {
    local content
    for content in 'amount\n1,5\n2,5\n' 'full name\nLee, Ann\nPoe, Al\n' 'id\n1\n2\na,b\nc,d\n' \
        'note\nhello\n\nok\nwell, yes\n'; do
        printf "$content" >t.csv
        fails 'too many fields' dcat t.csv
    done
    copies 'place\n59.9;60.1\n10.5;11.5\n3.5;4.5\n'
    advises skip=1 'Report\nname, city\nAnn, Oslo\n' 'name,city\nAnn,Oslo\n'
}

@test "words under a title, or one column that holds a separator: an option or a name settles it" {
    local table='name;city\nAnn;Oslo\nBo;Rome\n'
    for first in Contacts 'Our contacts'; do
        advises skip=1 "$first\n$table" 'name,city\nAnn,Oslo\nBo,Rome\n'
    done
    dcat -f city t.csv | prints Oslo Rome
    advises skip=0 "tag list\n$table" "tag list\n$table"
    advises header "tags\n$table" "tags\n$table"
    dcat -f tags t.csv | prints 'name;city' 'Ann;Oslo' 'Bo;Rome'
}

@test "a strict run passes over no title" {
    advises skip=2 'Report,,\n\na,b,c\n1,2,3\n' 'a,b,c\n1,2,3\n' --strict
    advises skip=1 '# made today\na,b\n1,2\n' 'a,b\n1,2\n' --strict
    advises skip=0 'a,,\nx,y,z\n' 'a,,\nx,y,z\n' --strict
}

@test "where lines cannot be passed over, the advice works" {
    advises skip=1 'Sales, March\na,b,c\n1,2,3\n' 'a,b,c\n1,2,3\n'
    advises skip=1 'Who,,What\na,b,c\n1,2,3\n' 'a,b,c\n1,2,3\n'
    advises skip=2 'Report\n\nv\n1\n' 'v\n1\n'
    advises skip=1 'Report\nregion,2026\nx,5\n' 'region\nx\n' -f region
    advises skip=2 'Sales report\n\nv\nx\n' 'v\nx\n'
    advises skip=2 '# made today\n# by hand\nv\nx\n' 'v\nx\n'
    advises 'comment=#' '# made today\nv\n1\n' 'v\n1\n' -f v
    advises 'comment=#' '# made, today\na,b\nx,y\n' 'a\nx\n' -f a
    advises skip=0 'a,,\nx,y,z\n' 'a\nx\n' -f a
}

@test "the header shows padding, || and a spreadsheet's quotes" {
    reads t.csv 'a, b,"c"\n1, "x, y", 2\n' 'a,b,c\n1,"x, y",2\n'
    reads t.psv 'a | b\n1 | x y\n' 'a,b\n1,x y\n'
    copies 'a,b\n1, x\n'
    reads t.csv 'Report\na||b\nx|y||2\n' 'a,b\nx|y,2\n'
    reads t.psv 'a||b\n1||2\n' 'a,b\n1,2\n'
    reads t.psv 'a||b\n1|2|3\n' 'a,,b\n1,2,3\n'
    reads 't.csv:sep=|' 'a||b\n1||2\n' 'a,,b\n1,,2\n'
    reads t.tsv '"a"\tb\n"x ""y"""\t2\n' 'a,b\n"x ""y""",2\n'
    reads t.psv 'a|b\n"x"|1\n"y|z"|2\n"p\nq"|3' 'a,b\nx,1\ny|z,2\n"p\nq",3\n'
    reads t.tsv 'a\tb\n"x"\t5"\n"\t"\n' 'a,b\n"""x""","5"""\n"""",""""\n'
    { echo 'a|b'; seq -f '%.0f|x' 50000; echo '1|"y|z"'; } >t.psv
    fails 'option csv' dcat -o o.csv t.psv
    [[ $(dcat -o - t.psv:csv | tail -n 1) == '1,y|z' ]]
    advises 'sep=;' 'item;price, net\nx;1,5\n' 'item,"price, net"\nx,"1,5"\n'
}

@test "UTF-16 is known by its mark, in a file, a pipe or gzip" {
    { lines Report name,n; seq -f 'Zoë,%.0f' 3000; } >t.csv
    for order in LE BE; do
        { printf '\xef\xbb\xbf'; cat t.csv; } | iconv -f UTF-8 -t "UTF-16$order" | tee wide.csv | gzip >wide.csv.gz
        for input in wide.csv wide.csv.gz -; do
            dcat -o - "$input" < <(cat wide.csv) | cmp - <(tail -n +2 t.csv)
        done
    done
    fails 'encoding=UTF-16' dfile_sort -k n --append -o wide.csv -i t.csv
    fails 'if it is UTF-16' dcat wide.csv:part=1/2
    printf '\xef\xbb\xbf{"a":"é"}' | iconv -f UTF-8 -t UTF-16LE >t.jsonl
    dcat t.jsonl | prints é
}

@test "a first line of data is refused, unless the run names one of its cells" {
    advises no-header 'ann,5\nbob,7\n' 'column_1,column_2\nann,5\nbob,7\n'
    advises header '1,ann,5\n2,bob,7\n' '1,ann,5\n2,bob,7\n'
    advises header 'x,2026-01-05\ny,\nz,2026-01-04\n' 'x,2026-01-05\ny,\nz,2026-01-04\n'
    advises no-header 'ann,5\nbob,7\n' 'column_2\n5\n7\n' -f column_2
    copies 'k,9,10,100\nx,1,2,3\n'
    copies 'k,10,100,9\nx,1,2,3\n'
    copies 'k,2026\nx,text\n'
    lines region,2026 x,5 >t.csv
    cp t.csv u.csv
    fails no-header dfile_flow '( read t.csv ) ( compute ( w 1 ) ) ( sort w )' -o -
    dfile_flow '( read t.csv ) ( compute ( w 1 ) ) ( sort region )' -o - | prints region,2026,w x,5,1
    dfile_flow '( read t.csv u.csv ) ( group ( s ( sum $2026 ) ) )' -o - | prints s 10
    dfile_sort -k region -i '?.csv' -o - | prints region,2026 x,5 x,5
}

@test "a pipe that stalls among its titles gives the same records" {
    { lines 'Sales report,,'; sleep 0.7; lines '' a,b,c 1,2,3; } | dcat -o - - | prints a,b,c 1,2,3
}

@test "a late JSON key, JSON lines that end in CR and a workbook get advice that works" {
    { seq -f '{"a":%.0f}' 1000; echo '{"a":0,"b":"late"}'; } >t.jsonl
    fails "key 'b'*one on a line*layout=FILE" dcat -o o.csv -- -:jsonl < <(cat t.jsonl)
    fails "field 'b'*one on a line*layout=FILE" dcat -f b -- -:jsonl < <(cat t.jsonl)
    lines a b >fields
    [[ $(dcat t.jsonl:layout=fields | tail -n 1) == '0|late' ]]
    printf '{"a":1}\r{"a":2}\r' >t.jsonl
    fails 'CR alone*with tr' dcat t.jsonl
    tr '\r' '\n' <t.jsonl | dcat -- -:jsonl | prints 1 2
    lines a,b 1,2 >t.csv
    python3 -m zipfile -c t.xlsx t.csv
    fails 'workbook' dcat t.xlsx
    fails 'option xlsx*unzip the file' dcat - <t.xlsx
}

# sums INPUT: prints the sum of its field v.
sums() {
    dfile_agfunc -s v,s -i "$1" -o -:no-header
}

@test "a last record that is a total is refused where records are totalled" {
    local last step
    for last in Total,,12.5 'SUM of all,9,12.50' ,,12.5 ',x,12.5' 'Grand Total,,$12.50' Summe,,12.5; do
        lines k,w,v a,1,5 b,1,7.5 "$last" >t.csv
        fails "record 3 looks like the total of the field v*footer=1*footer=0" sums t.csv
        sums t.csv:footer=1 | prints 12.5
    done
    sums t.csv:footer=0 | prints 25
    dfile_sort -k v.n -i t.csv -o - | cmp - t.csv
    for step in '( group ( n ( count ) ) )' '( sort k ) ( pivot ( on k ) ( sum $v ) )' \
        '( window ( r ( running-sum $v ) ) )' '( window ( r ( sum $v ) ) )'; do
        fails footer=1 dfile_flow -i t.csv -o o.csv "$step"
    done
    lines k a >u.csv
    dfile_flow -i u.csv -o - '( join t.csv ( on k ) ) ( group ( s ( sum $v ) ) )' | prints s 5

    lines 'k;v' 'a;1.200' 'b;0,5' 'Total;1.200,5' >t.csv
    fails footer=1 sums t.csv
    lines k,v a,5 b,7 Total,12 'Source: us,' >t.csv
    fails 'record 3*footer=2' sums t.csv
    fails 'record 3*footer=2' sums t.csv:footer=1
    sums t.csv:footer=2 | prints 12
    lines k,v a,5 bad b,7 Total,12 >t.csv
    fails footer=1 dfile_agfunc --rejects r -s v,s -i t.csv -o -
}

@test "a total is found at the end of a pipe, of gzip, of a share and of each member" {
    { echo k,w,v; seq -f 'a,x,%.0f' 20000; echo Total,,200010000; } >t1.csv
    lines k,w,v a,x,1 >t2.csv
    gzip -k t1.csv
    for input in t1.csv t1.csv.gz - t1.csv:part=1/2 't?.csv'; do
        DFILE_BLOCK_SIZE=4000 fails 'record 20001 looks like the total' sums "$input" < <(cat t1.csv)
    done
    DFILE_BLOCK_SIZE=4000 fails footer=1 dfile_flow -i - -o - '( group ( n ( count ) ) )' < <(cat t1.csv)
    sed -i 's/^Total,,200010000/Total Oil,,7/' t1.csv
    sums - < <(cat t1.csv) | prints 200010007
    sums t1.csv | prints 200010007
}

@test "an ordinary last record is not taken for a total" {
    local records
    for records in 'a,1,5 b,2,7 Total,8,9' 'a,1,5 Summer,1,5' 'a,1,5 ,1,5' ',1,5 b,2,7 ,3,12' \
        'a,0,5 b,0,7 Summit,0,1' '1,a,5 2,b,7 3,,9' 'a,1,5 b,2,7 c,3,12' 'Total,3,12 a,1,5 b,2,7'; do
        tr ' ' '\n' <<<"k,w,v $records" >t.csv
        quietly sums t.csv
        DFILE_BLOCK_SIZE=1 quietly sums - <t.csv
    done
}

@test "one table, saved in many ways, gives the clean file's answers or a refusal that can be followed" {
    python3 "$BATS_TEST_DIRNAME/saved.py" 1 60
}

@test "a record that starts with # is no header, below lines as full as it" {
    lines a,b x,y ,, '#,z,' p,q, >in.csv
    dcat -o - in.csv | prints a,b x,y '#,z' p,q
}
