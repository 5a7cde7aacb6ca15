#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

setup() {
    common_setup
    plain out code size
    lines code:0:4:R size:4:3:L >ctl
}

# reads FORMAT OPTION...: the file that printf makes holds the usual three records.
reads() {
    # shellcheck disable=SC2059 # the format is the data
    printf "$1" >in
    for size in 5 262144; do
        DFILE_BLOCK_SIZE=$size quietly fixed2dfile -c ctl -i in -o out "${@:2}"
        holds out.dat 'ab|1' 'cdef|234' '|56'
    done
}

# refuses PATTERN FORMAT OPTION...
refuses() {
    # shellcheck disable=SC2059 # the format is the data
    printf "$2" >in
    echo old >out.dat
    fails "$1" fixed2dfile -c ctl -i in -o out "${@:3}"
    holds out.dat old
    no_temporary_files
}

@test "the manual's example: R trims only the right" {
    plain parts p q r s
    lines '## name, start, length, trim' '##' p:0:4:R q:4:3:R r:7:2:R s:9:1:R >ctl
    lines wwwwxxxyyz 'w   x  y z' '   w  x yz' >in
    quietly fixed2dfile -i in -c ctl -o parts -l 11
    holds parts.dat 'wwww|xxx|yy|z' 'w|x|y|z' '   w|  x| y|z'
}

@test "each trim, in either case; fields may overlap and come in any order" {
    lines $'\xef\xbb\xbflast:5:1\r' l:0:5:L ' r : 0 : 5 : r ' b:0:5:B n:0:5: >ctl
    lines ' a b z' '     z' >in
    quietly fixed2dfile -c ctl -i in -o all.psv
    holds all.psv 'last|l|r|b|n' 'z|a b | a b|a b| a b ' 'z||||     '
}

@test "lines: CRLF, a BOM, empty lines, longer lines and a missing last newline" {
    reads 'ab    1\ncdef234\n     56\n'
    reads '\xef\xbb\xbfab    1\r\n\r\ncdef234 more\r\n  \r\n     56'
}

@test "-l: no newlines, or newlines of either kind, of which the last may be missing" {
    reads 'ab    1cdef234     56' -l 7
    reads 'ab    1cdef234     56\n' -l 7
    reads 'ab    1\ncdef234\n     56' -l 8
    reads 'ab    1\ncdef234\n     56\n\n  \n' -l 8
    reads '\xef\xbb\xbfab    1.\r\ncdef234.\r\n     56.' -l 10
    printf 'ab    1' | fixed2dfile -c ctl -l 8 -i - -o out
    holds out.dat 'ab|1'
}

@test "-l keeps any byte in a field, and --raw a BOM too" {
    printf '\xff\xfe\n\0\r\n1' >in
    fixed2dfile --raw -c ctl -l 7 -i in -o out.csv
    printf 'code,size\n"\xff\xfe\n\0","\r\n1"\n' | cmp - out.csv
    fails 'UTF-16*--raw' fixed2dfile -c ctl -l 7 -i in -o out.csv
}

@test "a short last record is an error" {
    refuses 'in: record 2: the last record is cut off' 'ab    1cdef23' -l 7
    refuses 'record 2: the last record is cut off' 'ab    1.cdef234' -l 8
    refuses 'record 2: the last record is cut off' 'ab    1\ncdef23\n' -l 8
    refuses 'record 1: the last record is cut off' 'ab' -l 8
    refuses 'in: record 2: short record: the fields need 7 bytes*has 6' 'ab    1\ncdef23'
}

@test "a length that does not fit the lines is an error, not a shift" {
    refuses 'lines of 8 bytes*not records of 7' "$(printf 'ab    1\\n%.0s' {1..7})" -l 7
    refuses 'lines of 9 bytes*not records of 8' "$(printf 'ab    1\\r\\n%.0s' {1..8})" -l 8
    refuses 'record 2: *does not end in a newline' 'ab    1\ncdef23\n     567\n' -l 8 --rejects bad
    refuses 'record 1: a CR with no newline' 'ab    1\rcdef234\r' --rejects bad
    reads 'ab    1\rcdef234\r     56\r' -l 8
}

@test "lines that were laid out by characters are an error that names bytes and characters" {
    lines code:0:3:R size:4:2: >ctl
    refuses 'line 1 has 8 bytes but 7 characters' 'Zoë 01\nAda 02\nBob 03\n' -l 7
    refuses 'line 1 has 8 bytes but 7 characters' 'Zoë 01\n' -l 7
    refuses 'line 1 has 8 bytes but 7 characters' 'Zoë 01\nLéa 02\n' -l 7
    refuses 'line 1 has 9 bytes but 8 characters' 'Zoë 01\r\nAda 02\r\n' -l 8
    refuses 'line 2 has 8 bytes but 7 characters' 'Ada 02\nZoë 01\nBob 03\n' -l 6
    refuses 'record 2: *lengths count bytes' 'Ada 02\nZoë 01\nBob 03\n' -l 7
    refuses 'line 1 has 8 bytes, line end included' 'Zoey 01\nAda 02\nBob 03\n' -l 7
    refuses 'line 2 has 8 bytes but 7 characters' 'Ada 02\nZoë 01\nBob 03\n'
}

@test "a short line may be set aside, or padded" {
    lines 'ab    1' cd 'ef   2' >in
    run fixed2dfile --stats --rejects bad -c ctl -i in -o out
    [[ $output == $'in read=3 filtered=0 rejected=2\nout written=1 filtered=0' ]]
    cut -f 3 bad | diff - <(lines cd 'ef   2')
    quietly fixed2dfile --pad -c ctl -i in -o out
    holds out.dat 'ab|1' 'cd|' 'ef|2 '
}

@test "several files, compression, tags and filters" {
    echo 'ab    1' >day1
    lines cdef234 'gh    5' | gzip >day2.gz
    quietly fixed2dfile -c ctl -i '%d*' -t %d=day -x '( where ( < $size 9 ) )' -o -
    [[ $output == $'code,size\nab,1\ngh,5' ]]
}

@test "a bad control file names its line" {
    while IFS='|' read -r rule message; do
        lines code:0:4:R "$rule" >ctl
        refuses "ctl:2: *$message" '' -l 8
    done <<'EOF'
size:4|expected FIELD:START:LENGTH:TRIM
size:4:3:L:x|expected FIELD
size:-1:3:L|the start
size:4:0:L|the length
size:4:99999999999:L|the length
size:4:3:X|is not L, R, B or empty
CODE:4:3:L|named twice
size:6:3:L|needs a record of 9 bytes, but -l gives 8
EOF
    : >ctl
    refuses 'names no field' ''
    misused '-l' fixed2dfile -c ctl -i in -o out -l 0
}

@test "random columns of random records agree with awk" {
    plain out a b c d
    for seed in {1..8}; do
        awk -v seed="$seed" 'BEGIN {
            srand(seed)
            for (f = 1; f <= 4; f++) {
                start[f] = int(rand() * 30); width[f] = 1 + int(rand() * 40)
                trim[f] = substr("LRB", 1 + int(rand() * 4), 1)
                print substr("abcd", f, 1) ":" start[f] ":" width[f] ":" trim[f] >"ctl"
            }
            for (n = 0; n < 500; n++) {
                for (line = ""; length(line) < 70;) line = line substr("   xy7", 1 + int(rand() * 6), 1)
                print line >"in"
                for (f = 1; f <= 4; f++) {
                    value = substr(line, start[f] + 1, width[f])
                    if (trim[f] ~ /[LB]/) sub(/^ +/, "", value)
                    if (trim[f] ~ /[RB]/) sub(/ +$/, "", value)
                    printf "%s%s", value, f < 4 ? "|" : "\n"
                }
            }
        }' >expected
        export DFILE_BLOCK_SIZE=$((seed * seed * 50)) DFILE_THREADS=$((1 + seed % 3))
        fixed2dfile -c ctl -i in -o out
        cmp expected out.dat
        fixed2dfile -c ctl -i in -o out -l 71
        cmp expected out.dat
        tr -d '\n' <in | fixed2dfile -c ctl -i - -o out -l 70
        cmp expected out.dat
        sed 's/ *$//' in | fixed2dfile --pad -c ctl -i - -o out
        cmp expected out.dat
    done
}

@test "a letter of two bytes is refused, however late it first comes" {
    lines code:0:3: size:3:4: >covering
    lines code:0:3: size:3:3: >ctl
    { yes abcdef | head -50000; lines aécdef abcdef; } >in
    fails 'record 50001*iconv -t LATIN1' fixed2dfile -c covering -i in -o o.csv -l 7
    fails 'record 50001*iconv -t LATIN1' fixed2dfile -c ctl -i in -o o.csv -l 7
    fails 'record 50001*iconv -t LATIN1' fixed2dfile -c ctl -i in -o o.csv
    iconv -f UTF-8 -t LATIN1 in | fixed2dfile -c covering -l 7 | tail -2 | prints 'abc,"def' '"'
    printf 'abcde aécde \n' >in
    fails 'cut off' fixed2dfile -c ctl -i in -o o.csv -l 6
}
