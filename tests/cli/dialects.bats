#!/usr/bin/env bats
# shellcheck disable=SC1003,SC2016,SC2059,SC2154 # backslashes, $fields and formats are data
# Delimited files as people save them: what is read with no option, and the options.
load common
load pages

# gives NAME CONTENT EXPECTED: with a file of that printf text, dcat writes that CSV, quietly and at
# any block size.
gives() {
    local size
    printf -- "$2" >"${1%%:*}"
    for size in 1 ''; do
        DFILE_BLOCK_SIZE=$size dcat --strict -o - "$1" >got
        printf -- "$3" | diff -u - got
    done
}

# says CODE PATTERN NAME CONTENT: with such a file, dcat exits so, with that one message.
says() {
    printf -- "$4" >"${3%%:*}"
    exits "$1" "$2" dcat "$3"
}

# writes OPTIONS CSV EXPECTED: that input is written so with those options.
writes() {
    printf -- "$2" | dcat --strict -o "-:$1" - >got
    printf -- "$3" | cmp - got
}

@test "a path's separator is the one that its header has, or that fits its records" {
    gives t.csv 'a;b\n1,5;2\n' 'a,b\n"1,5",2\n'
    gives t.csv 'a\tb\n1\t2' 'a,b\n1,2\n'
    gives t.csv 'a|b\n' 'a,b\n'
    gives t.csv 'a;"b,c"\n1;"2,5"\n' 'a,"b,c"\n1,"2,5"\n'
    gives t.csv 'item;price, net\nx;1,5\ny;2\n' 'item,"price, net"\nx,"1,5"\ny,2\n'
    gives t.csv 'a,b|c\n1,2\n' 'a,b|c\n1,2\n'
    gives t.csv '"a;b",c\n1;2,3\n' 'a;b,c\n1;2,3\n'
    gives t.csv '"a;b"\n1;2\n' '"a;b"\n1;2\n'
    says 1 "may be ',' or ';'*sep=, or sep=;" t.csv 'item;price, net\nx;1,5\n'
    gives 't.csv:sep=;' 'item;price, net\nx;1,5\n' 'item,"price, net"\nx,"1,5"\n'
    lines 'b;a' '2;1' >u1.csv
    lines a,b 3,4 >u2.csv
    [[ $(dcat 'u?.csv') == $'2|1\n4|3' ]]
}

@test "Excel's sep= line is obeyed, and counts as a title line" {
    gives t.csv 'sep=;\na;b\n1;2\n' 'a,b\n1,2\n'
    gives t.csv '\xef\xbb\xbf"sep=~"\r\na~b,c\r\n1~2,3\r\n' 'a,"b,c"\n1,"2,3"\n'
    gives 't.csv:sep=;,skip=1' 'sep=;\na;b\n1;2\n' 'a,b\n1,2\n'
    says 1 'record 1 (line 3)' t.csv 'sep=;\na;b\n1;2;3\n'
}

@test "lines may end in CR or EBCDIC's NL, and a file in Ctrl-Z" {
    gives t.csv 'a,b\r1,"x\ny"\r\r2,"p\rq"\r' 'a,b\n1,"x\ny"\n2,"p\rq"\n'
    gives t.csv 'a;b\r1;2\n3;4\r\n5;6' 'a,b\n1,2\n3,4\n5,6\n'
    gives t.csv 'a\r\r\n1\r\r\n' 'a\n1\n'
    gives t.csv:skip=1 'Title\ra,b\r1,2\r' 'a,b\n1,2\n'
    says 1 'record 2 (line 3)' t.csv 'a,b\r1,2\r3\r4,5\r'
    gives t.csv 'a,b\r\n1,2\r\n\x1a' 'a,b\n1,2\n'
    gives t.csv 'a\n\x1a\n2\x1a' 'a\n\x1a\n2\n'
    gives t.csv 'a,b\x1a' 'a,b\n'
    gives "t.csv:encoding=$EBCDIC" '\x81\x6b\x82\x15\xf1\x6b\xf2\x25\xf3\x6b\xf4\x15' 'a,b\n1,2\n3,4\n'
    plain p a b
    printf '1|2\r3|4\r' >p.dat
    [[ $(dcat p) == $'1|2\n3|4' ]]
    printf '1|2\r3\n' >p.dat
    dcat p | cmp - p.dat
    printf '\r\r\r\r\r\r\r\r\r\r\r\r1|2\n' >p.dat
    dcat p | cmp - p.dat
    plain one v
    { seq 50 | tr '\n' '\r'; echo end; } >one.dat
    dcat one | cmp - one.dat
}

@test "repeated and unnamed columns get names, and are passed on as they stood" {
    gives t.csv 'a,,\n1,2,3\n' 'a,,\n1,2,3\n'
    gives t.csv ',a,A,,a_2,a\n1,2,3,4,5,6\n' ',a,A,,a_2,a\n1,2,3,4,5,6\n'
    dcat -f column_1,a,a_3,column_4,a_2,a_4 t.csv | prints '1|2|3|4|5|6'
    dcat -o - -f a_3,column_1 t.csv | prints A_3,column_1 3,1
    dfile_sort -k a_4 -i t.csv -o - | cmp - t.csv
    dfile_sort -k a --append -o t.csv -i t.csv
    holds t.csv ,a,A,,a_2,a 1,2,3,4,5,6 1,2,3,4,5,6
    lines '"x,y",z' 2,a 1,b >t.csv
    dfile_sort -k 'x\,y.n' -i t.csv -o - | dcat -f 'z,x\,y' - | prints 'b|1' 'a|2'
    dfile_agfunc -s 'x\,y,s\,t' -i t.csv -o - | prints '"s,t"' 3
}

@test "in a catalog entry, a separator after the first record must be after every record" {
    echo 't:,:10:::t.csv:header' >dfile.cfg
    printf 'a,b\n1,2,\n3,,\r\n' >t.csv
    dcat t | prints '1|2' '3|'
    lines a,b 1,2, 3,4 >t.csv
    fails 'record 2 (line 3): the first record has a separator after' dcat t
    lines a,b 1,2, 3,4,5 >t.csv
    fails 'every record must' dcat t
    lines a,b 1,2 3,4, >t.csv
    fails 'record 2 (line 3): too many fields' dcat t
}

@test "nothing is appended to a file that differs from what would be written" {
    local old
    lines a,b 5,6 >new.csv
    for old in 'a;b\n1;2\n' 'sep=;\na;b\n' 'a,b\r1,2\r' 'a,b\n1,2\n\x1a'; do
        printf "$old" >t.csv
        fails t.csv dfile_sort -k a --append -o t.csv -i new.csv
        printf "$old" | cmp - t.csv
    done
    dcat -o x.csv:excel,skip=1 new.csv
    dfile_sort -k a --append -o x.csv:excel,skip=1 -i new.csv
    printf '\xef\xbb\xbf\r\na,b\r\n5,6\r\n5,6\r\n' | cmp - x.csv
}

@test "the options for reading" {
    gives t.csv:no-header '1;2\n3;4' 'column_1,column_2\n1,2\n3,4\n'
    gives 't.csv:sep=||' 'a||b\nx|y||"p||q"\n|||\n' 'a,b\nx|y,p||q\n,|\n'
    gives t.psv:sep=§ 'a§b\n1°§£\n' 'a,b\n1°,£\n'
    gives 't.csv:sep=\t' 'a\tb,c\n1\t2,3\n' 'a,"b,c"\n1,"2,3"\n'
    gives 't.csv:escape=\' 'a,b\n"x\\"y\\\\",\\N\n"p""q\\\nr",C:\\dir\\,\\0\n' \
        'a,b\n"x""y\\",\n"p""q\nr","C:\\dir,\0"\n'
    gives t.csv:ragged 'a,b,c\n1\n\n2,3\n4,5,6\n' 'a,b,c\n1,,\n2,3,\n4,5,6\n'
    says 1 'too many fields' t.csv:ragged 'a,b\n1\n2,3,4\n'
    gives t.csv:trim 'a , b\n 1 ,\t" x, " \r\n' 'a,b\n1," x, "\n'
    gives t.tsv:trim 'a\tb\n \t x \n' 'a,b\n,x\n'
    gives 't.csv:comment=#' '# it"s, a;b\na,b\n#"\n"#1","\n#"\n' 'a,b\n#1,"\n#"\n'
    gives t.csv:footer=2 'a,b\n1,2\n"3\n",4\nTotal,"1\n",x\n\nEnd\n\n' 'a,b\n1,2\n"3\n",4\n'
    gives t.csv:footer=5 'a,b\n1,2\n' 'a,b\n'
    gives t.csv:footer=1,skip-empty ',,\na,b\n,\n1,2\n"",""\nEnd\n,,,\n' 'a,b\n1,2\n'
    says 1 'unclosed quote' t.csv:footer=1 'a,b\n1,2\n3,"4\n5,6\nEnd\n'
    gives t.csv:null=NA,null=- 'NA,b\nNA,1\n"NA",-\nNAN,-1\n' 'NA,b\n,1\nNA,\nNAN,-1\n'
}

@test "--all-fields takes the columns of every member" {
    : >m0.csv
    lines a,b 1,2 >m1.csv
    lines 'c;A' '3;4' >m2.csv
    dcat --strict --all-fields -o - 'm?.csv' | prints a,b,c 1,2, 4,,3
    dcat --strict --all-fields -o - 'm?.csv:part=1/2' | prints a,b,c 4,,3
    lines '{"a":1}' >m1.jsonl
    lines '{"b":2,"a":3}' >m2.jsonl
    dcat --strict --all-fields -o - 'm?.jsonl' | prints a,b 1, 3,2
}

@test "dfile_info shows the options" {
    lines a >t.csv
    dfile_info 't.csv:null=NA,footer=1,trim,accounting,part=0/2' | grep -F 'accounting, footer=1, trim, null=NA, part=0/2'
}

@test "the options for writing" {
    writes no-header 'a,b\n1,2\n' '1,2\n'
    writes 'sep=||' 'a,b\nx|y,p||q\nx|,y|\n' 'a||b\nx|y||"p||q"\n"x|"||y|\n'
    writes 'escape=\' 'a,b\n"x""y",\\N\n' 'a,b\n"x\\"y","\\\\N"\n'
    writes 'trim,comment=#' 'a,b\n#1,#2\n x,y\n' 'a,b\n"#1",#2\n" x",y\n'
    writes null=NA,null=- ',b\n,NA\n-,x\n' ',b\nNA,"NA"\n"-",x\n'
    writes crlf,skip=1 'a\n"x\ny"\n""\n' '\r\na\r\n"x\ny"\r\n""\r\n'
    writes excel '=a,b\n=1+2,-5.5\n"@x,y",-a\n+1e3,é\n' \
        "\xef\xbb\xbf'=a,b\r\n'=1+2,-5.5\r\n\"'@x,y\",'-a\r\n+1e3,é\r\n"
    lines a,b '#NA,x||y' NA,z >t.csv
    fails 'holds a separator*lossy' dcat -o 'o.psv:sep=||' t.csv
    quietly dcat -o 'o.psv:sep=||,lossy' t.csv
    holds o.psv 'a||b' '#NA||x y' 'NA||z'
    fails "field a: 'NA' would read back*as empty*lossy" dcat -o o.tsv:null=NA t.csv
    quietly dcat -o o.tsv:null=NA,lossy t.csv
    holds o.tsv $'a\tb' $'#NA\tx||y' $'NA\tz'
    fails 'record 1*would read it as a comment' dcat -o 'o.psv:comment=#,lossy' t.csv
    fails 'footer= cannot be written' dcat -o o.csv:footer=1 t.csv
}

@test "options that cannot work are refused" {
    lines a >t.csv
    lines a >t.cfg
    echo 'packed::::t.cfg:t.csv:trim' >dfile.cfg
    fails 'trim is for delimited text' dcat packed
    fails 'TAB is 9' dcat t.csv:sep=tab
    fails 'contradict' dcat t.csv:header,no-header
    fails 'must all differ' dcat t.csv:escape=44
    fails 'holds a separator' dcat 't.csv:sep=;,null=a;b'
    fails 'limit of 31 bytes' dcat "t.csv:null=$(printf '%032d' 0)"
    fails 'does not go with raw' dcat t.csv:crlf,raw
}

@test "a refusal gives the option that would mend it, and no other" {
    says 1 'comment=#' t.csv 'a,b\n# note\n1,2\n'
    says 1 'option ragged' t.csv 'a,b\n1\n2,3\n'
    [[ $stderr != *footer* && $stderr != *skip* ]]
    says 1 'footer=2' t.csv 'a,b\n1,2\nTotal: 1\nEnd\n'
    says 1 'escape=[\\]' t.csv 'a,b\n1,"x\\"y"\n'
    says 1 'option trim' t.csv:raw 'a,b\n1, "x,y"\n'
    says 1 'skip-empty' t.csv:no-header '1,2\n,,,\n'
    says 1 'encoding=UTF-16BE' t.csv '\0a\0,\0b\0\n'
    plain p a b
    lines Title '1|2' >p.dat
    fails 'skip=1' dcat p
    { echo k; seq 2000; echo x,y; seq 5; } >t.csv
    fails "record 2001 (line 2002): too many fields: expected 1, found 2 in 'x,y'" dcat t.csv
    [[ $stderr != *';'* ]]
}

@test "accounting numbers are read wherever a number is needed, and copied as they stand" {
    local value
    lines v '"1,234.50"' '$12' '12 $' '(12.50)' 12.50- '"($1,000,000.25)"' '-$3' 1.0e2 "1'000" >t.csv
    dfile_agfunc -s v,s -i t.csv:accounting -o - | prints s -997669.75
    dcat -x '( where ( < $v -12 ) )' t.csv:accounting | prints '(12.50)' 12.50- '($1,000,000.25)'
    dfile_sort -k v.d.n -i t.csv:accounting -o - | dcat -n 2 - | prints 1,234.50 "1'000"
    lines 'k;v' 'a;1.234,50 €' 'b;1 000' 'c;2.000' >t.csv
    dfile_agfunc -s v,s -i t.csv:decimal-comma,accounting -o - | prints s 4234.5
    dfile_agfunc -s v,s -i t.csv -o - | prints s 4234.5
    for value in 1,23 1234,567 0,123 ,123 '1,234,' 1,234.5,6 '(-1)' -1- '$1€' '$' '(1' 1,234e2; do
        lines v "\"$value\"" >t.csv
        fails 'is not a number' dfile_agfunc -s v,s -i t.csv:accounting -o -
    done
    lines v 12.50- >t.csv
    dfile_agfunc -s v,s -i t.csv -o - | prints s -12.5
    lines v NA >t.csv
    fails 'null=NA' dfile_agfunc -s v,s -i t.csv -o -
}

@test "from unload to unload, an empty string stays apart from NULL" {
    lines a b c >t.cfg
    lines c a >u.cfg
    lines 'in::::t.cfg:in:unload' 'out::::t.cfg:out:unload' 'two::::u.cfg:two:unload' \
        'merged::::t.cfg:in:unload,null=\' >dfile.cfg
    lines '\ |2||' 'bad|\ |' '|1|\ |' >in
    quietly dfile_sort --rejects bad -k b -i in -o out
    holds out '|1|\ |' '\ |2||'
    quietly dcat -o two out
    holds two '\ ||' '|\ |'
    quietly dcat --rejects bad -o out merged
    holds out '|2||' '|1||'
}

@test "Debian's release table has short rows, and Unicode's data has comments and no header" {
    [[ -e /usr/share/distro-info/debian.csv ]] || skip "distro-info-data is not installed"
    local releases=/usr/share/distro-info/debian.csv blocks=/usr/share/unicode/Blocks.txt
    fails 'option ragged' dcat "$releases"
    dcat -f codename,eol "$releases:ragged" | cmp - <(awk -F, 'NR > 1 { print $2 "|" $6 }' "$releases")
    dcat "$blocks:no-header,comment=#,trim" | cmp - <(sed -n 's/^\([0-9A-F.]*\); /\1|/p' "$blocks")
    dcat -F ';' /usr/share/unicode/UnicodeData.txt:no-header | cmp - /usr/share/unicode/UnicodeData.txt
}

@test "random tables agree with Python's csv module, both ways, in every dialect" {
    python3 "$BATS_TEST_DIRNAME/dialects.py" 1 60
}

@test "the page's examples print what it shows" {
    check_example "$ROOT/man/dfile_csv.5"
}

@test "a line of 60 million commas is refused in the memory of the line" {
    skip_if_sanitized
    skip_if_emulated
    { echo a,b; head -c 60000000 /dev/zero | tr '\0' ,; echo x; } >t.csv
    fails 'too many fields' /usr/bin/time -q -f %M -o kib dcat t.csv
    (($(<kib) < 80000))
    fails 'more fields than the limit' /usr/bin/time -q -f %M -o kib dcat t.csv:skip=1
    (($(<kib) < 80000))
}
