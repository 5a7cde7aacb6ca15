#!/usr/bin/env bats
# shellcheck disable=SC1003,SC2016,SC2154 # backslashes and $fields are data; bats sets stderr
# The record formats, and files as they really arrive.
load common

setup() {
    common_setup
    lines a b c >t.cfg
    lines 'plain:|:10::t.cfg:plain' 'packed::::t.cfg:packed' 'escaped:|:10:\:t.cfg:escaped' \
        'unload::::t.cfg:unload:unload' 'raw:|:10::t.cfg:plain:raw' \
        'headed::::t.cfg:t.csv:csv,header' >dfile.cfg
}

# reads_as DFILE CSV_LINE...: at any block size, these are its records.
reads_as() {
    local size
    for size in 1 2 5 ''; do
        DFILE_BLOCK_SIZE=$size dcat -o - "$1" | tail -n +2 >got
        holds got "${@:2}"
    done
}

@test "the packed format has a length before each value" {
    lines 'DDDDD|EEE|FFFF' 'UUU||W' >plain
    quietly dcat -o packed plain
    cmp packed <(printf '\5DDDDD\3EEE\4FFFF\3UUU\0\1W')
    reads_as packed DDDDD,EEE,FFFF UUU,,W
}

@test "a packed value may have 255 bytes, and is never cut" {
    printf 'x|%0255d|y\n' 0 >plain
    dcat -o packed plain
    dcat packed | cmp - plain
    cp packed before
    printf 'x|%0256d|y\n' 0 >>plain
    fails 'plain: record 2: field b: a value of 256 bytes is too long' dcat -o packed plain
    cmp packed before
}

@test "a packed file cut anywhere within a record is refused" {
    local size
    for size in 7 8 9 10 11 12; do
        printf '\1a\1b\1c\2dd\1e\1f' | head -c "$size" >packed
        fails 'packed: record 2: the last record is cut off' dcat packed
    done
}

@test "in the plain format a separator in a value is an error, or with lossy a space" {
    lines a,b,c '1,p|q,"r' 's"' 'x|,y,z' >t.csv
    fails "record 1*field b: 'p|q' holds a separator*csv*lossy" dcat -o plain t.csv
    quietly dcat -o plain:lossy t.csv
    holds plain '1|p q|r s' 'x |y|z'
}

@test "in the escaped format the escape is special only before a separator" {
    lines a,b,c 'DD,E|E,FF||F' '"G' 'G",C:\dir,p\|q' >t.csv
    quietly dcat -o escaped t.csv
    holds escaped 'DD|E\|E|FF\|\|F' 'G\' 'G|C:\dir|p\\|q'
    dcat -o - escaped | cmp - t.csv
    lines a,b,c 'end\,x,y' >t.csv
    fails 'field a*ends in the escape character*csv*lossy' dcat -o escaped t.csv
    quietly dcat -o escaped:csv t.csv
    dcat -o - escaped:csv | cmp - t.csv
    quietly dcat -o escaped:lossy t.csv
    holds escaped 'end |x|y'
}

@test "unload files: a separator after each field, and backslashes" {
    lines '1|a\|b|c\\d|' '2|\ |two\' 'lines' '3|||' >unload
    reads_as unload '1,a|b,c\d' '2,,"two' 'lines"' 3,,
    dcat -o unload unload
    holds unload '1|a\|b|c\\d|' '2|\ |two\' 'lines|' '3|||'
    lines '1|2|' >unload
    fails 'record 1: too few fields' dcat unload
}

@test "a BOM, CRLF, empty lines and a missing last newline change nothing" {
    printf '\xef\xbb\xbf1|2|3\r\n\r\n\n4|5|6\r\n \t\n7|8|9' | tee plain escaped >unload
    reads_as plain 1,2,3 4,5,6 7,8,9
    reads_as escaped 1,2,3 4,5,6 7,8,9
    reads_as unload 1,2,3 4,5,6 7,8,9
}

@test "the raw option keeps them" {
    printf '\xef\xbb\xbf1|2|3\r\n' >plain
    dcat raw | cmp - plain
    echo >>plain
    fails 'record 2: too few fields' dcat raw
}

@test "an empty line in a one-field file is a record" {
    plain one v
    lines p '' q >one.dat
    reads_as one p '""' q
    dcat -o one.csv one
    dcat one.csv | cmp - one.dat
}

@test "quotes are data outside csv, and inside an unquoted csv field" {
    lines '1|3" nail|"x' >plain
    dcat plain | cmp - plain
    lines a,b,c '1,3" nail,5"' '2,"a ""b""",' >t.csv
    reads_as t.csv '1,"3"" nail","5"""' '2,"a ""b""",'
}

@test "NUL and high bytes are data in every format" {
    printf 'a\0b|\0|\xff\xfe\n' >original
    for format in packed escaped unload headed; do
        cp original plain
        dcat -o "$format" plain
        dcat "$format" | cmp - original
    done
}

@test "a wrong field count names the file, the record and, if it differs, the line" {
    lines '1|2|3' '4|5' >plain
    fails "plain: record 2: too few fields: expected 3, found 2 in '4|5'" dcat plain
    lines a,b,c '' '1,"x' 'y",3' '4,5,6,7' >t.csv
    DFILE_BLOCK_SIZE=3 fails 't.csv: record 2 (line 5): too many fields' dcat t.csv
    printf '1|2|3\r4|5|6\n' >plain
    fails 'if lines end in CR alone' dcat plain
}

@test "bad quoting is refused" {
    lines a,b 1,2 '3,"open' 4,5 >t.csv
    fails 't.csv: record 2 (line 3): unclosed quote' dcat ./t.csv
    lines a,b '1,"x"y' >t.csv
    fails 'record 1 (line 2): text follows a closing quote' dcat ./t.csv
}

@test "a header is matched by name, in any order and case, past a BOM, quotes and spaces" {
    printf '\xef\xbb\xbf"C", a ,extra,B\r\n3,1,x,2\r\n' >t.csv
    reads_as headed 1,2,3
    quietly dcat -f c ./t.csv
    [[ $output == 3 ]]
    lines a,bb,c >t.csv
    fails "t.csv: the header lacks a field of headed: unknown column 'b'" dcat headed
}

@test "an ambiguous header gets a message that names the remedy" {
    lines 'a;b' '1;2' >t.csv
    fails 'sep=;' dcat headed
    lines '"a";"b"' >t.csv
    fails 'sep=' dcat headed
    lines $'a\tb\tc' >t.csv
    fails 'sep=9' dcat headed
    lines 'Sales report' a,b 1,2 >t.csv
    fails 'skip=1' dcat --strict ./t.csv
    lines 'Sales report,,' '' a,b,c >t.csv
    fails 'skip=2' dcat --strict headed
    : >t.csv
    fails 'the file is empty' dcat ./t.csv
    quietly dcat headed
}

@test "when no record passes, the header is still written and the next tool accepts it" {
    lines a,b 1,2 >t.csv
    dcat -x '( where ( = $a 9 ) )' -o - ./t.csv | dcat -o none.csv -
    holds none.csv a,b
}

@test "title lines are skipped, and written empty so that the file reads back" {
    lines 'Report "one' '' a,b 1,2 >t.csv
    dcat -o copy.csv:skip=2 ./t.csv:skip=2
    holds copy.csv '' '' a,b 1,2
    fails 'fewer lines than skip=9' dcat copy.csv:skip=9
}

@test "a packed file may have a header" {
    echo 'named::::t.cfg:named:header' >>dfile.cfg
    printf '\1c\1b\1a\1x\1y\1z' >named
    reads_as named z,y,x
}

@test "encodings are converted both ways" {
    { echo name; seq -f 'Zoë %.0f' 30000; } >utf8.csv
    iconv -f UTF-8 -t UTF-16 utf8.csv >wide.csv
    dcat -o - wide.csv | cmp - utf8.csv
    dcat -o - wide.csv:encoding=UTF-16 | cmp - utf8.csv
    dcat -o again.csv:encoding=UTF-16 utf8.csv
    if on_musl; then # which writes the high byte first, and no mark
        iconv -f UTF-16BE -t UTF-8 again.csv | cmp - utf8.csv
    else
        cmp again.csv wide.csv
    fi
    dcat -o latin.csv:encoding=latin1 utf8.csv
    iconv -f latin1 -t UTF-8 latin.csv | cmp - utf8.csv
    fails 'latin.csv: byte 8 is not valid UTF-8' dcat latin.csv:encoding=UTF-8
    fails 'cannot be written in ASCII' dcat -o ascii.csv:encoding=ASCII utf8.csv
    fails 'unknown encoding' dcat -o x.csv:encoding=nonesuch utf8.csv
    head -c 101 wide.csv >cut.csv
    fails 'middle of a UTF-16 character' dcat cut.csv:encoding=UTF-16
}

@test "decimal-comma changes what a number is" {
    lines 'n;v' 'x;12,50' 'y;9,9' >t.csv
    quietly dcat -x '( where ( > $v 10.25 ) )' './t.csv:sep=;,decimal-comma'
    [[ $output == 'x|12,50' ]]
}

@test "rejects keep bad records as they stood, and the counts add up" {
    printf '1|2|3\nshort\r\n\n4|5|6\n7|8|9|0\n0|0|0' >plain
    run --separate-stderr dcat --stats --rejects bad -x '( where ( > $a 0 ) )' -z '( where ( = $a 4 ) )' -o packed plain
    [[ $stderr == $'plain read=5 filtered=1 rejected=2\npacked written=1 filtered=1' ]]
    cut -f 1,3 bad >got
    holds got $'plain: record 2\tshort\r' $'plain: record 4 (line 5)\t7|8|9|0'
    grep -q 'too many fields' bad
    quietly dcat --rejects bad --max-rejects 2 plain
    fails 'past the limit of 1*plain: record 4' dcat --rejects worse --max-rejects 1 -o escaped plain
    [[ ! -e worse && ! -e escaped ]]
    misused '--max-rejects needs --rejects' dcat --max-rejects 1 plain
}

@test "an unclosed quote is a reject only if it can have swallowed nothing" {
    lines a,b 1,2 '3,"open' >t.csv
    quietly dcat --rejects bad ./t.csv
    grep -q 'unclosed quote' bad
    echo 4,5 >>t.csv
    fails 'unclosed quote' dcat --rejects bad ./t.csv
}

@test "a record may have 64 MiB and no more" {
    { echo '1|2|3'; head -c $((64 * 1024 * 1024 - 2)) /dev/zero; echo '||'; echo '4|5|6'; } >plain
    dcat plain | cmp - plain
    fails 'plain: record 2: the record for unload is longer than the limit' dcat -o unload plain
    { echo '1|2|3'; head -c $((64 * 1024 * 1024 + 2)) /dev/zero; echo '||'; } >plain
    fails 'plain: record 2: the record is longer than the limit of 64 MiB' dcat plain
}

@test "an endless record is refused in little memory" {
    skip_if_sanitized
    echo 'endless:|:10::t.cfg:endless.gz' >>dfile.cfg
    head -c 50000000 /dev/zero | gzip -1 >part.gz
    for _ in $(seq 40); do cat part.gz; done >endless.gz
    ulimit -v 400000
    fails 'endless.gz: record 1: the record is longer than the limit' dcat --threads 2 endless
    fails 'longer than the limit' dcat ./endless.gz
}

@test "the IEEE registries read as Python's csv module reads them" {
    local file
    for file in /usr/share/ieee-data/{oui,mam,oui36,iab}.csv; do
        python3 - "$file" >expected <<'PYTHON'
import csv, sys
with open(sys.argv[1], newline="", encoding="latin-1") as file:
    for row in list(csv.reader(file))[1:]:
        sys.stdout.buffer.write("\1".join(row).encode("latin-1") + b"\n")
PYTHON
        [[ -s expected ]]
        dcat -F $'\1' "$file" | cmp - expected
        dcat -o - "$file" | DFILE_BLOCK_SIZE=997 dcat -F $'\1' - | cmp - expected
    done
}

@test "every vector path gives the same records in every format" {
    local simd format
    dcat -n 2000 -o expected.csv /usr/share/ieee-data/mam.csv
    head -n 1 expected.csv | tr , '\n' >t.cfg
    for format in packed escaped unload headed; do
        dcat -o "$format" expected.csv
        for simd in portable sse2 avx2 avx512 neon; do
            DFILE_SIMD=$simd dcat -o - "$format" | cmp - expected.csv
        done
    done
}
