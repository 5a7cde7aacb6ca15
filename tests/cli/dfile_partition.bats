#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

setup() {
    common_setup
    plain in k v
    echo 'parts:|:10::in.cfg:out/%p' >>dfile.cfg
}

# split OPTION... reads the keys on stdin, and numbers them.
split() {
    awk '{ print $0 "|" NR }' >in.dat
    dfile_partition -f k -i in -o parts "$@"
}

@test "the hash gives the placements that existing files have" {
    local placed=(
        'AVIRHN815 ONAMRT341 POTWEI804 SGRBRK310' 'LEXCAN661 NNXSCR505 NYRFRM518'
        'BPSNWT917 CJIVAL719 NACNTL962' 'LESMAD556 MOAKEY605 OJIMAR840 SFAWTR805 SVLCOL718' ''
        'AUHLOG504 FKNALA104 HERNOR303 HUOPLA036 IMUPDC470' 'NDRSAN019')
    echo "${placed[*]}" | xargs -n 1 | sort | split -h 7
    for n in "${!placed[@]}"; do
        [[ -f out/$n && $(cut -d '|' -f 1 "out/$n" | xargs) == "${placed[n]}" ]]
    done
}

@test "the hash takes bytes as unsigned, and -w pads the names" {
    printf '\xfd\xfe\n\n' | split -h 1000 -w 4 -l list
    [[ -s out/0302 && -s out/0000 && -f out/0999 ]] # (253 * 16 + 254) % 1000
    seq -f %04.0f 0 999 | cmp - list
}

@test "ranges are named by their bounds" {
    printf '\xef\xbb\xbf# lowest values\r\nB\r\n\r\nH\r\nP\r\nZ\r\n' >bounds
    lines Oslo Bern B H Pisa GZZ | split -h bounds
    holds out/B 'Bern|2' 'B|3' 'GZZ|6'
    holds out/H 'Oslo|1' 'H|4'
    holds out/P 'Pisa|5'
    holds out/Z
    fails "record 1: field k: 'Apia' is below the first bound, 'B'" split -h bounds <<<Apia
    lines B A >bounds
    fails 'bounds:2: *not above' split -h bounds <<<B
    : >bounds
    fails 'no bound' split -h bounds <<<B
    holds out/P 'Pisa|5'
}

@test "each value has a file of its own, inside the directory" {
    lines n/a n_a '' ../x . .. n%2Fa -rf '*' 'a b' %empty Zoë n/a | split -v -l list
    holds list %25empty %2A %2Drf %2E %2E. %2E.%2Fx %empty Zoë a%20b n%252Fa n%2Fa n_a
    [[ $(ls -A out) == "$(<list)" ]]
    holds out/n%2Fa 'n/a|1' 'n/a|13'
    holds out/%empty '|3'
    sort out/* | cmp - <(sort in.dat)
    [[ $(dcat -t %p=n%2Fa parts | wc -l) == 2 ]]
}

@test "dates go by year, month or day" {
    local dates=(20260309 '2026-03-31 23:59' 2024/02/29 20251231235959)
    lines "${dates[@]}" | split -d year -l list
    holds list 2024 2025 2026
    lines "${dates[@]}" | split -d DAY --replace-all -l list
    holds list 2024-02-29 2025-12-31 2026-03-09 2026-03-31
    lines "${dates[@]}" | split -d month --replace-all
    holds out/2026-03 '20260309|1' '2026-03-31 23:59|2'
}

@test "a doubtful date is never guessed" {
    for date in 03042026 2026-02-29 2026-13-01 2026-03/09 2026-03-091 26-03-09; do
        fails "record 1: field k: '$date' is *date*-D" split -d year <<<"$date"
    done
    fails "'' is not a date" split -d year <<<''
    fails 'two ways*dates=dmy' split -d year <<<03/04/2026
    [[ ! -e out ]]
    split -d month -D %d/%m/%Y <<<'03/04/2026 10:00'
    split -d month -D '%b %Y' <<<'Dec 2025'
    [[ $(ls out) == $'2025-12\n2026-04' ]]
    for date in 03/04/26 31/04/2026 03/04/20261; do
        fails "'$date' is not a date in the format" split -d month -D %d/%m/%Y <<<"$date"
    done
    fails 'not a date in the format' split -d day -D %m/%Y <<<04/2026
}

@test "a map gathers values, marks the read-only, and drops nothing" {
    lines '# month:partition' 2026-01:q1 '2026-02 : q1' 2025-12:old:READONLY 2026-07:q3 >map
    lines 20260201 20251231 20260101 | split -d month -M map -l list
    holds list old-READONLY q1
    holds out/q1 '20260201|1' '20260101|3'
    fails "record 2: field k: '2026-05' has no partition; map it in map" split -d month -M map <<<$'20260101\n20260501'
    run split -d month -M map --rejects bad --stats -x '( where ( != $v 1 ) )' <<<$'20260101\n20260501\nsoon\n20260102'
    [[ $output == *'read=4 filtered=1 rejected=2'*'written=1 '* && $(cut -f 3 bad | xargs) == '20260501|2 soon|3' ]]
    holds out/q1 '20260102|4'
    lines '10\:00:morning' :none >map
    lines 10:00 '' | split --keep-others -M map -l list
    holds list morning none
}

@test "a faulty map is refused" {
    for line in a a: a:b:c a:b:readonly:d; do
        echo "$line" >map
        fails 'map:1: expected VALUE:NAME' split -v -M map <<<a
    done
    lines a:b a:c >map
    fails "map:2: 'a' is mapped to b already" split -v -M map <<<a
}

@test "wrong command lines and paths" {
    misused 'one of -h, -v and -d' split <<<a
    misused 'one of -h, -v and -d' split -v -h 2 <<<a
    misused '-h' split -h 0 <<<a
    misused '-w goes' split -v -w 2 <<<a
    misused '-D goes' split -v -D %Y <<<a
    misused '-M goes' split -h 2 -M map <<<a
    misused 'year, month or day' split -d week <<<a
    fails 'has no %p' dfile_partition -f k -h 2 -i in -o in
    fails "unknown field 'key'" dfile_partition -f key -h 2 -i in -o parts
}

@test "only records that pass the output filter make a partition, and each has a header" {
    lines k,v a,1 b,2 a,3 >in.csv
    dfile_partition -f k -v -z '( where ( != $v 2 ) )' -i in.csv -o 'by/%p.csv'
    [[ $(ls by) == a.csv ]]
    holds by/a.csv k,v a,1 a,3
    dfile_partition -f k -h 3 -i in.csv -o 'by/%p.csv'
    holds by/0.csv k,v
}

@test "many partitions need few descriptors, and keep their order" {
    awk 'BEGIN { srand(2); for (i = 0; i < 60000; i++) printf "%d|%0600d\n", rand() * 1500, i }' >in.dat
    (ulimit -n 64 && dfile_partition --threads 8 -f k -v -l list -i in -o parts)
    (cd out && xargs cat <../list) | cmp - <(sort -s -t '|' -k 1,1 in.dat)
    (ulimit -n 64 && dfile_partition -f k -h 40 -x '( where ( < $v 500 ) )' -i in -o 'zip/%p.psv.gz')
    dcat 'zip/*.psv.gz' | sort | cmp - <(head -n 500 in.dat | sort)
    no_temporary_files
}
