#!/usr/bin/env bats
# Headers and trailers: checked on reading, and generated on writing.
# shellcheck disable=SC2016,SC2154 # $fields are the filter's; bats sets stderr
load common

setup() {
    common_setup
    export DAY=20260309
    cat >l <<'EOF'
( layout
  ( header ( field tag ( value HDR ) ( width 3 ) ) ( field day ( value ${DAY} ) ( width 8 ) ) )
  ( field kind ( select D ) ( width 1 ) )
  ( field id ( integer ) ( width 3 ) )
  ( field state ( width 2 ) )
  ( field amount ( decimal 2 ) ( width 8 ) )
  ( trailer ( field tag ( value TRL ) ( width 3 ) ) ( field n ( count ) ( width 4 ) )
            ( field total ( sum amount ) ( width 10 ) ) ) )
EOF
    lines 'feed:,:10::l:feed.dat' 'part:,:10::l:p%p.dat' >dfile.cfg
    lines id,state,amount 3,TN,1.5 1,IL,-0.25 2,TN,10 >in.csv
}

# append DFILE OPTION...
append() {
    dfile_sort --append -k id.n -i in.csv -o "$@"
}

# refuses PATTERN LINE...
refuses() {
    lines "${@:2}" >feed.dat
    for size in 4 262144; do
        DFILE_BLOCK_SIZE=$size fails "feed.dat: $1" dcat -o out.csv feed
        [[ ! -e out.csv ]]
    done
}

@test "a feed that agrees is read without its header and trailer" {
    for text in 'HDR,20260309\nD,1,TN,1.5\nX,other\nD,2,IL,2\nTRL,2,3.5\n' \
        '\xef\xbb\xbf\r\nHDR,20260309,,\r\nD,1,TN,1.5\r\n\r\nD,2,IL,2\r\nTRL,0002,3.50,\r\n\r\n \r\n' \
        'HDR,20260309\nD,1,TN,1.5\nD,2,IL,2\nTRL,2,3.5'; do
        printf '%b' "$text" >feed.dat
        for size in 1 5 13 262144; do
            DFILE_BLOCK_SIZE=$size dcat --threads 3 feed >out
            holds out 'D|1|TN|1.50' 'D|2|IL|2.00'
        done
    done
    quietly dcat -x '( where ( = $id 2 ) )' feed.dat:layout=l
    [[ $output == 'D|2|IL|2.00' ]]
    for text in 'HDR;20260309\nD;1;TN;1\nTRL;1;1\n' 'sep=|\rHDR|20260309\rD|1|TN|1\rTRL|1|1\r'; do
        printf '%b' "$text" >saved.csv
        [[ $(dcat saved.csv:layout=l) == 'D|1|TN|1.00' ]]
    done
    lines HDR,20260309 TRL,0,0 >feed.dat
    quietly dcat feed
    [[ -z $output ]]
}

@test "a feed that is cut short, or disagrees, fails with both figures" {
    refuses 'the trailer is missing or wrong, so the file may be cut short' HDR,20260309 D,1,TN,1.5
    refuses 'the trailer is missing' HDR,20260309
    refuses "the trailer is missing or wrong*field tag: it is 'END', and should be 'TRL'" HDR,20260309 END,0,0
    refuses 'the trailer: field n: the count is given as 2, but the records number 1' \
        HDR,20260309 D,1,TN,1.5 TRL,2,1.5
    refuses 'the trailer: field total: the sum of amount is given as 1.51, but*1.50' \
        HDR,20260309 D,1,TN,1.5 TRL,1,1.51
    refuses '*field n: the total is empty' HDR,20260309 TRL,,0
    refuses 'the header is missing or wrong' D,1,TN,1.5 TRL,1,1.5
    refuses "*field day: it is '20260308', and should be '20260309'" HDR,20260308 TRL,0,0
    refuses 'the trailer: field n' HDR,20260309 D,1,TN,1 TRL,1,1 HDR,20260309 D,1,TN,1 TRL,1,1
    : >feed.dat
    fails 'the header is missing' dcat feed
    unset DAY
    fails 'field day*DAY' dcat feed
    fails 'field day*DAY' dcat -o feed in.csv
}

@test "each file of a dfile has its own totals, and a rejected record counts" {
    lines HDR,20260309 D,1,TN,1 D,x,TN,2 D,3,TN,4,extra TRL,3,7 >p1.dat
    lines HDR,20260309 D,4,IL,8 TRL,1,8 >p2.dat
    run --separate-stderr dcat --rejects bad -f id -t '%p=*' part
    [[ $status == 0 && $output == $'1\n4' && $(wc -l <bad) == 2 ]]
    sed -i '$d' p1.dat
    fails 'p1.dat: the trailer is missing' dcat --rejects bad -o out.csv -t '%p=*' part
}

@test "a trailer has the totals of what its file really got" {
    quietly dfile_sort -k id.n -i in.csv -o feed
    holds feed.dat HDR,20260309 D,1,IL,-0.25 D,2,TN,10.00 D,3,TN,1.50 TRL,3,11.25
    quietly dcat -n 2 -o feed in.csv
    holds feed.dat HDR,20260309 D,3,TN,1.50 D,1,IL,-0.25 TRL,2,1.25
    quietly dcat -z '( where ( > $amount 99 ) )' -o feed in.csv
    holds feed.dat HDR,20260309 TRL,0,0.00
    quietly dfile_partition -f state -v -i in.csv -o part
    holds pTN.dat HDR,20260309 D,3,TN,1.50 D,2,TN,10.00 TRL,2,11.50
    holds pIL.dat HDR,20260309 D,1,IL,-0.25 TRL,1,-0.25
    quietly dcat -n 1 -o -:layout=l,header,decimal-comma in.csv
    [[ $output == $'HDR,20260309\nkind,id,state,amount\nD,3,TN,"1,50"\nTRL,1,"1,50"' ]]
}

@test "every format carries them, and an append renews the trailer" {
    lines packed::::l:packed.dat 'zipped:|:10::l:zipped.gz' 'lines::10::l:lines.dat:fixed' \
        "blocked::::l:blocked.dat:record=20,encoding=$EBCDIC" 'described::::l:rdw.dat:record=rdw' \
        'named::::l:named.csv:csv,header,skip=1,crlf' 'wide:,:10::l:wide.dat:encoding=UTF-16LE' \
        'unloaded::::l:unloaded.dat:unload' 'objects::::l:objects.jsonl:jsonl' \
        'copy::::l:copy.dat:pgcopy' >>dfile.cfg
    lines 'D|1|IL|-0.25' 'D|2|TN|10.00' 'D|3|TN|1.50' >once
    for name in packed zipped lines blocked described named wide unloaded objects copy; do
        echo "$name"
        append "$name"
        append "$name"
        for size in 3 262144; do
            DFILE_BLOCK_SIZE=$size dcat "$name" | cmp - <(cat once once)
        done
    done
    [[ $(gzip -dc zipped.gz | grep -v ^D) == $'HDR|20260309\nTRL|6|22.50' ]]
    [[ $(tail -n 1 lines.dat) == 'TRL   6     22.50' ]]
    [[ $(tail -n 1 objects.jsonl) == '{"tag":"TRL","n":6,"total":22.50}' ]]
    truncate -s -20 blocked.dat
    fails 'the trailer is missing or wrong' dcat -o out.csv blocked
    truncate -s -12 packed.dat
    fails 'packed.dat' dcat -o out.csv packed
    fails 'the format json has no place for a header' dcat -o out.json:layout=l in.csv
}

@test "an append keeps what it does not renew, and refuses a file that disagrees" {
    printf 'HDR,20260309\r\nX,other\r\nD,007,TN,1\r\nTRL,1,1' >feed.dat
    quietly append feed -x '( where ( = $id 3 ) )'
    holds feed.dat $'HDR,20260309\r' $'X,other\r' $'D,007,TN,1\r' D,3,TN,1.50 TRL,2,2.50
    sed -i 3d feed.dat
    cp feed.dat before
    fails 'cannot append*the count is given as 2' append feed
    cmp before feed.dat
    no_temporary_files
}

@test "a header may have the totals" {
    echo '( layout ( header ( field by ) ( field n ( count ) ) ( field s ( sum amount ) ) )
                   ( field state ) ( field amount ) )' >l
    quietly dcat -o -:layout=l in.csv
    [[ $output == $',3,11.25\nTN,1.5\nIL,-0.25\nTN,10' ]]
    printf 'Ada,1,2\nTN,2' >pTN.dat
    quietly append part -t %p=TN
    holds pTN.dat Ada,4,13.25 TN,2 IL,-0.25 TN,10 TN,1.5
    quietly dfile_partition -f state -v -i in.csv -o part
    holds pTN.dat ,2,11.5 TN,1.5 TN,10
    holds pIL.dat ,1,-0.25 IL,-0.25
    refuses 'the header: field n: the count is given as 2, but the records number 1' ,2,1 TN,1
    lines state,amount TN,x >in.csv
    fails 'the field amount is summed' dcat -o feed in.csv
}

@test "a sort that spills, and many partitions, keep exact totals" {
    awk 'BEGIN {
        srand(3); print "id,state,amount"
        for (i = 0; i < 40000; i++) printf "%d,%d,%.2f\n", rand() * 999, rand() * 9, rand() * 2000 - 500
    }' >in.csv
    dfile_sort --threads 3 --memory 1M -k amount.n -i in.csv -o feed
    dfile_partition --threads 3 -f state -v -i feed -o part
    for file in feed.dat p?.dat; do
        awk -F , '/^D/ { n++; sub(/\./, "", $4); cents += $4 } END { printf "TRL,%d,%.2f\n", n, cents / 100 }' \
            "$file" | diff - <(tail -n 1 "$file")
    done
    [[ $(dcat -t '%p=*' part | wc -l) == 40000 ]]
}
