#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2238 # ${VAR} is for the catalog; 'tab' is only a file
# Finding dfiles: CFGPATH, entries, layouts, tags, variables, and paths in place of names.
load common

@test "the first entry and the first layout on CFGPATH win" {
    mkdir a b
    echo 't:|:10::t.cfg:first.dat' >a/dfile.cfg
    lines 't:|:10::t.cfg:second.dat' 'u:,:10::u.cfg:u.dat' >b/dfile.cfg
    lines x y >b/t.cfg
    lines p q >a/u.cfg
    lines wrong >b/u.cfg
    echo '1|2' >first.dat
    echo '3,4' >u.dat
    CFGPATH=missing:a:b dcat -h t u >got
    holds got 'x|y' '1|2' 'p|q' '3|4'
}

@test "comments, blank lines, CRLF and a BOM are harmless in configuration" {
    printf '\xef\xbb\xbf# note\r\n\r\n  # another\r\nt:|:10::t.cfg:t.dat\r\n' >dfile.cfg
    printf '\xef\xbb\xbfA \r\n\r\n# note\r\n b\r\n' >t.cfg
    printf '\xef\xbb\xbf; note\r\n( WHERE\r\n ( = $a 1 ) )\r\n' >filter
    lines '1|2' '3|4' >t.dat
    dcat -h -x filter t >got
    holds got 'A|b' '1|2'
    for file in dfile.cfg t.cfg filter; do
        tr -d '\n' <"$file" >"$file.cr" && mv "$file.cr" "$file"
    done
    dcat -h -x filter t | cmp - got
}

@test "separators are characters, byte values or an escaped colon" {
    lines 'tab:9:10::t.cfg:tab' 'colon:\::10::t.cfg:colon' 'slash:|:10:\:t.cfg:slash' \
        'nul:0:;::t.cfg:nul' 'rs:|:\:::t.cfg:a\:b' >dfile.cfg
    lines a b >t.cfg
    printf '1\t2\n' >tab
    echo 3:4 >colon
    echo '5\|5|6' >slash
    printf '7\0008;' >nul
    printf '9|0:' >a:b
    dcat -F , tab colon slash nul rs >got
    holds got 1,2 3,4 '5|5,6' 7,8 9,0
}

@test "tags and variables fill paths, and are not expanded again" {
    echo 't:|:10::${LAYOUTS}/t.cfg:${DATA}/%g/100%%.%p' >dfile.cfg
    mkdir -p layouts 'd/%p${X}'
    echo a >layouts/t.cfg
    echo found >'d/%p${X}/100%.7'
    LAYOUTS=layouts DATA=d quietly dcat -t '%g=%p${X}' -t %p=7 t
    [[ $output == found ]]
    DATA=d fails 'dfile.cfg:1: t: the variable ${LAYOUTS} is not set' dcat t
    LAYOUTS=layouts DATA=d fails 'dfile t: the tag %p has no value; give -t %p=VALUE' dcat -t %g=x t
    misused 'not of the form' dcat -t p=7 t
}

@test "a tag cannot climb out of the dfile's directory, but may name it" {
    plain in a
    lines 'inner:|:10::in.cfg:out/%p/x' 'dotted:|:10::in.cfg:out/%p./x' 'outer:|:10::in.cfg:%d/x' >>dfile.cfg
    echo 1 >in.dat
    fails 'leads out' dcat -t %p=../up -o inner in
    fails 'leads out' dcat -t %p=a/.. -o inner in
    fails 'leads out' dcat -t %p=. -o dotted in
    quietly dcat -t %p=a..b -o inner in
    quietly dcat -t %d=../work/elsewhere -o outer in
    holds elsewhere/x 1
}

@test "a faulty entry is named with its file and line" {
    lines a b >t.cfg
    lines a b A >twice.cfg
    refuses() {
        lines '# first line' "$1" >dfile.cfg
        fails "dfile.cfg:2: t: *$2" dcat t
    }
    refuses 't:|:10:t.cfg' 'has 4 columns'
    refuses 't:||:10::t.cfg:x' 'neither one character nor a byte value'
    refuses 't:300:10::t.cfg:x' 'neither one character nor a byte value'
    refuses 't:|:|::t.cfg:x' 'must all differ'
    refuses 't::10::t.cfg:x' 'field separator is missing'
    refuses 't:|:10:::x' 'layout column is empty'
    refuses 't:|:10::t.cfg:' 'path column is empty'
    refuses 't:|:10::none.cfg:x' 'none.cfg is in no directory of CFGPATH'
    refuses 't:|:10::twice.cfg:x' "twice.cfg:3: the field 'A' is named twice"
    refuses 't:|:10::t.cfg:x:haeder' "unknown option 'haeder'; did you mean header"
    refuses 't:|:10::t.cfg:x:skip' 'needs a value'
    refuses 't:|:10::t.cfg:x:csv=yes' 'takes no value'
    refuses 't:|:10::t.cfg:x:csv,unload' 'csv and unload are different formats'
    refuses 't::::t.cfg:x:skip=1' 'packed format has no lines'
}

@test "an unknown dfile or field lists the near names" {
    fails 'no dfile.cfg in CFGPATH' dcat usage
    plain usage charge quantity
    plain rates rate
    touch usage.dat
    fails "unknown dfile 'usgae'; did you mean usage?" dcat usgae
    fails "usage: unknown field 'chrage'; did you mean charge?" dcat -f chrage usage
    fails "unknown field 'zzzzzzzz'; choose from charge, quantity" dcat -f zzzzzzzz usage
}

@test "a layout may have 65,535 fields and no more" {
    echo 't:|:10::t.cfg:t.dat' >dfile.cfg
    seq -f f%.0f 65535 >t.cfg
    seq -s '|' 65535 >t.dat
    quietly dcat -f f65535,F1 t
    [[ $output == '65535|1' ]]
    echo one_more >>t.cfg
    fails 'limit of 65535' dcat t
    seq -s , 65536 >wide.csv
    fails 'limit of 65535' dcat wide.csv
}

@test "a path needs no catalog: its suffix gives the format, and options follow a colon" {
    lines 'a,b' '1,"x,y"' >t.csv
    dcat -o t.tsv t.csv
    dcat -o T.PSV.gz t.tsv
    dcat -o './12:00 50%' T.PSV.gz
    holds t.tsv $'a\tb' $'1\tx,y'
    [[ $(gzip -dc T.PSV.gz) == $'a|b\n1|x,y' ]]
    cmp t.csv '12:00 50%'
    dcat -o '-:sep=;' - <t.csv >got
    holds got 'a;b' '1;x,y'
    lines title '' 'a;b' '1;2' >sales.csv
    quietly dcat 'sales.csv:sep=;,skip=2'
    [[ $output == '1|2' ]]
    quietly dcat 't.csv:sep=,,header'
    fails "unknown option 'sepp'" dcat 'sales.csv:sepp=;'
}

@test "a name in the catalog wins over a path" {
    plain t.csv a
    echo catalogued >t.csv.dat
    lines a path >t.csv
    quietly dcat t.csv ./t.csv
    [[ $output == $'catalogued\npath' ]]
}

@test "a tag is one word wherever it stands in a command" {
    mkdir 'my  dir'
    lines k 1 >'my  dir/a.csv'
    for command in 'ls %x/*.csv' 'ls "%x"/*.csv' "ls '%x'/*.csv" 'echo "$(ls %x/*.csv)"' \
        'echo "$(ls "%x"/*.csv)"' "echo \"\$(ls '%x'/*.csv)\"" 'echo "`ls %x/*.csv`"' \
        'echo "$( (ls %x/a.csv) | head -n $((%n + 0)) )"' 'echo "$(echo %x)/a.csv"'; do
        echo "t:,:10:::$command:header,command" >dfile.cfg
        dcat -t '%x=my  dir' -t %n=1 t | diff - <(echo 1)
    done
    echo 't:,:10:::echo $((%n)):header,command' >dfile.cfg
    fails 'whole number' dcat -t %n=x t
}

@test "a catalog that merely lies here runs no command by surprise" {
    lines k 1 >people.csv
    for name in people.csv feed; do
        echo "$name:,:10:::touch ran; echo people.csv:header,command"
    done >dfile.cfg
    fails 'set CFGPATH=.' env -u CFGPATH dcat people.csv
    [[ ! -e ran ]]
    quietly dcat people.csv
    quietly env -u CFGPATH dcat feed
    ((EUID == 0)) || return 0
    rm ran
    chown 54321 dfile.cfg
    fails 'another user' env -u CFGPATH dcat feed
    [[ ! -e ran ]]
    quietly dcat feed
}
