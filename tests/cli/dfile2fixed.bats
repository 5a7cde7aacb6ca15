#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # $fields are the filter's; bats sets stderr
load common

setup() {
    common_setup
    lines code:0:4:R size:5:3:L >ctl
    lines SIZE,other,code 1,x,ab 234,y,cdef >in.csv
}

# writes FORMAT OPTION...: the output is what printf makes.
writes() {
    quietly dfile2fixed -c ctl -i in.csv -o out "${@:2}"
    # shellcheck disable=SC2059 # the format is the data
    printf "$1" | cmp - out
}

refuses() {
    echo old >out
    fails "$1" dfile2fixed -c ctl -i in.csv -o out "${@:2}"
    holds out old
    no_temporary_files
}

@test "fields go by name, padded on the side that reading trims" {
    writes 'ab     1\ncdef 234\n'
    lines code:0:5: size:5:4:B >ctl
    writes 'ab   1   \ncdef 234 \n'
}

@test "-l counts the newline, which is there if it has room" {
    writes 'ab     1cdef 234' -l 8
    writes 'ab     1\ncdef 234\n' -l 9
    writes 'ab     1  \ncdef 234  \n' -l 11
    writes 'ab     1 \r\ncdef 234 \r\n' -l 11 --crlf
    writes 'ab     1\r\ncdef 234\r\n' --crlf
    writes 'ab     1  cdef 234  ' -l 10 --no-newline
    misused 'at least 10' dfile2fixed -c ctl -i in.csv -o out -l 9 --crlf
    misused 'only one of' dfile2fixed -c ctl -i in.csv -o out --no-newline --crlf
}

@test "filters, pipes and compression" {
    writes 'ab     1\n' -x '( where ( = $other x ) )'
    writes 'cdef 234\n' -z '( where ( > $size 1 ) )'
    dfile2fixed -c ctl -i - -o - <in.csv >piped
    dfile2fixed -c ctl -i in.csv -o out.gz
    gzip -dc out.gz | cmp - piped
    holds piped 'ab     1' 'cdef 234'
}

@test "a field that the input lacks is spaces, unless another is left out" {
    lines filler:8:2: >>ctl
    dcat -f code,size -o - in.csv | dfile2fixed -c ctl | prints 'ab     1  ' 'cdef 234  '
    fails "'filler', while the field 'other'*fill-empty" dfile2fixed -c ctl -i in.csv -o out
    dfile2fixed --fill-empty -c ctl -i in.csv | prints 'ab     1  ' 'cdef 234  '
}

@test "a value that does not fit is an error, never cut" {
    lines 5,z,ghijk >>in.csv
    refuses "in.csv: record 3 (line 4): field code: 'ghijk' is too long: it has 5 bytes"
    lines size,code $'1,"a\nb"' >in.csv
    refuses 'record 1*field code: *would break the line'
    writes 'a\nb    1' --no-newline
}

@test "fields that overlap, or pass the record's end, are refused" {
    refuses 'ctl:2: the field size needs a record of 8 bytes' -l 7
    lines other:3:2: >>ctl
    refuses 'ctl: the fields code and other overlap'
}

@test "short records padded to long ones need little memory" {
    skip_if_sanitized
    { echo code && yes x | head -n 20000; } >in.csv
    lines code:0:1: >ctl
    size=$(ulimit -v 200000 && dfile2fixed --threads 1 -c ctl -l 20000 -i in.csv -o - | wc -c)
    ((size == 20000 * 20000))
}

@test "random records agree with awk's printf, and fixed2dfile brings them back" {
    plain in a b c
    plain back a b c
    for seed in {1..8}; do
        awk -v seed="$seed" 'BEGIN {
            srand(seed)
            for (f = 1; f <= 3; f++) {
                gap[f] = substr("  ", 1, int(rand() * 3)); width[f] = 1 + int(rand() * 40)
                trim[f] = substr("LRB", 1 + int(rand() * 3), 1)
                print substr("abc", f, 1) ":" (at += length(gap[f])) ":" width[f] ":" trim[f] >"ctl"
                at += width[f]
            }
            for (n = 0; n < 3 * 500; n++) {
                f = 1 + n % 3
                for (value = ""; length(value) < width[f] && rand() < 0.9;) value = value int(rand() * 10)
                printf "%s%s", value, f < 3 ? "|" : "\n" >"in.dat"
                printf "%s%" (trim[f] == "L" ? "" : "-") width[f] "s%s", gap[f], value, f < 3 ? "" : "\n"
            }
        }' >expected
        DFILE_BLOCK_SIZE=$((seed * seed * 50)) dfile2fixed --threads $((1 + seed % 3)) -c ctl -i in -o out
        cmp expected out
        fixed2dfile -c ctl -i out -o back
        cmp in.dat back.dat
    done
}
