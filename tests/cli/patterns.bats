#!/usr/bin/env bats
# Regular expressions, in filters and in dfile_transform.
# shellcheck disable=SC2016 # $fields are the filter's
load common

# finds OPERATOR PATTERN VALUE...: of the values in t.csv, exactly these match.
finds() {
    quietly dcat -x "( where ( $1 \$v \"$2\" ) )" t.csv
    [[ $output == "$(lines "${@:3}")" ]]
}

# refuses OPERATOR PATTERN ADVICE
refuses() {
    fails filter:1: dcat -o out.csv -x "( where ( $1 \$v \"$2\" ) )" t.csv
    # shellcheck disable=SC2154 # bats sets stderr
    [[ $stderr == *"$3"* && ! -e out.csv ]]
}

@test "a like pattern meant as an extended one or as SQL's is refused, with advice that works" {
    lines v 10.1.1.1 000 +5 a+b 'why?' '5% off' 50% AtoZ >t.csv
    refuses like '^\([0-2]?[0-9]\{1,2\}[.]\)\{3,3\}[0-2]?[0-9]\{1,2\}$' 'write \? for an optional'
    finds like '^\([0-2]\?[0-9]\{1,2\}[.]\)\{3,3\}[0-2]\?[0-9]\{1,2\}$' 10.1.1.1
    refuses like 'y?' 'or [?] for the sign'
    finds like 'y[?]' 'why?'
    refuses like '^[0-9]+$' 'write \+ for one or more'
    finds like '^[0-9]\+$' 000
    refuses like 'w|Z' 'write \| between'
    finds like 'w\|Z' 'why?' AtoZ
    refuses like '0{3}' 'write \{ and \}'
    finds like '0\{3\}' 000
    for pattern in %o A% A%Z A_%1; do
        refuses like $pattern 'write .* for any text'
    done
    finds like '^A.*Z$' AtoZ
    finds like '0[%]' 50%
    finds like '5% o' '5% off'
    finds like '^+5' +5
}

@test "an escape that POSIX lacks is refused" {
    lines v d 7 'c:\d' >t.csv
    refuses like '\d' 'write [0-9]'
    refuses matches '^[\d.]+$' 'write 0-9'
    refuses matches '[^\s]' 'write [:space:]'
    refuses matches '\Ad' 'has no \A'
    finds matches '^[0-9.]+$' 7
    finds matches ':\\d' 'c:\d'
    finds matches ':[\\d]\w' 'c:\d'
    finds matches '[\]d' 'c:\d'
    lines 'v:E:\d:x' >rules
    fails 'write \[0-9\]' dfile_transform -c rules -i t.csv -o -
}

# changes RULE BEFORE AFTER
changes() {
    lines "v:$1" >rules
    lines v "$2" >one.csv
    dfile_transform -c rules -i one.csv | prints v "$3"
}

@test "patterns take characters, in any locale" {
    lines v é Ärger zoo 東京 €5 >t.csv
    for LC_ALL in C C.UTF-8; do
        for operator in like matches; do
            finds $operator '^[À-ÿ]' é Ärger
            finds $operator '^[^ -ÿ]*$' 東京
            finds $operator '^[一-龥].$' 東京
            finds $operator '^..$' 東京 €5
            finds $operator '^[[:upper:]]' Ärger
        done
        changes 'E:^(.).*$:\1:' é é
        changes 'B:é*t:-' éét -
        changes 'E:(à|[è-ë]+)(.):\2\1' xéèü xüéè
        changes 'E:(.)\1:=' éèèa é=a
    done
    refuses matches '[ÿ-À]' 'bad regular expression'
}

@test "a byte that is part of no character counts as one, and spoils no other" {
    changes 'E:^(.)(.)(.):\3\2\1' $'é\xffü!' $'ü\xffé!'
    changes 'E:[èé]:e' $'\xa9à\xc3é' $'\xa9à\xc3e'
    changes $'E:[\x80-\xff]+:?' $'caf\xe9é!' 'caf?!'
    lines v $'\xffé\xe2\x82z\xfe' >t.csv
    dfile_flow -i t.csv '( compute ( v ( substitute $v "[^[:alpha:]]" _ ) ) )' | prints v _é__z_
}
