#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

setup() {
    common_setup
    KEY=$(printf '0x7d%06x' $$)
    lines k,v ,0 a,1 b,2 b,3 d,4 >in.csv
    lines k,w ,none b,x b,y b,z c,q >table.csv
}

teardown() {
    ipcrm -M "$KEY" 2>/dev/null || true
}

# gives 'OPTION...' LINE...: by each of the three methods.
gives() {
    local options method
    read -ra options <<<"$1"
    dfile_cache_create -r -a "$KEY" -i table.csv
    for method in --threads=1 -H "-a$KEY"; do
        quietly dfile_join "$method" "${options[@]}" -i in.csv -j table.csv -o out.csv
        holds out.csv "${@:2}"
    done
}

@test "duplicates give every pair, and empty keys match" {
    gives '-k k -f w' k,v,w ,0,none b,2,x b,2,y b,2,z b,3,x b,3,y b,3,z
    gives '-k K -u f' k,v ,0 b,2 b,3
}

@test "a cache of many batches gives SQLite's matches, by text and by number" {
    # Keys repeat up to 4 times, and one 9,000 times. Every third is missing.
    awk 'BEGIN { print "k,w"; for (k = 1; k < 40000; k++) if (k % 3) for (n = k == 20000 ? 9000 : k % 4 + 1; n--;)
        printf "%06d,%d\n", k, ++w }' >table.csv
    dfile_cache_create -r -a "$KEY" -i table.csv
    while read -r key format w options; do
        { echo k && seq -f "$format" 40100 -1 0; } >in.csv
        sqlite3 -csv :memory: 'CREATE TABLE t (k INTEGER, w INTEGER)' 'CREATE INDEX by_key ON t (k)' \
            '.import --skip 1 table.csv t' '.import in.csv i' \
            "SELECT i.k, $w FROM i JOIN t ON t.k = i.k + 0 ${options:+GROUP BY i.rowid} ORDER BY i.rowid, 2" |
            tr -d '\r' >expected
        dfile_join -a "$KEY" -k "$key" ${options:+"$options"} -f w -i in.csv -o - | tail -n +2 | cmp - expected
    done <<'END'
k %06.0f w
k.n %.1f w
k %06.0f min(w) -uf
k.n %.0f max(w) -ul
END
}

@test "outer and anti joins, and the status" {
    gives '-k k -f w -m O -s found -u L' k,v,w,found ,0,none,+ a,1,,- b,2,z,+ b,3,z,+ d,4,,-
    gives '-k k -m a' k,v a,1 d,4
}

@test "the join filter applies before the choice" {
    echo '( where ( < $w z ) )' >filter
    gives '-k k -f w -u L -y filter' k,v,w ,0,none b,2,y b,3,y
    run dfile_join --stats -a "$KEY" -k k -y filter -i in.csv -o out.csv
    [[ $output == *"$KEY read=5 filtered=1 rejected=0"* ]]
}

@test "an outer join to an empty file, and a join of an empty one" {
    echo k,w >table.csv
    gives '-k k -f w -m O' k,v,w ,0, a,1, b,2, b,3, d,4,
    echo k,v >in.csv
    gives '-k k -f w' k,v,w
}

@test "keys are compared field by field, as numbers if asked, and whatever the line ends" {
    printf 'v,a,b\r\nx,1,23\r\ny,12,3\r\n' >in.csv
    lines a,b,w 12,3,only >table.csv
    gives '-k a,b -f w' v,a,b,w y,12,3,only
    lines id 7300000000000000102 012 9 '""' >in.csv
    lines id,w 7300000000000000101,near 12.0,twelve ,none >table.csv
    gives '-k id.d.n -f w' id,w 012,twelve ,none
}

@test "a field that is copied as name=name wins over the input's, even when there is no match" {
    lines k,v b,new >table.csv
    gives '-k k -f v=v -m O' k,v '"",' a, b,new b,new d,
    plain same k v
    for output in out.csv same; do
        fails "'v' of table.csv would replace that of in.csv*other_v=v*v=v" \
            dfile_join -k k -f k,v -m O -i in.csv -j table.csv -o $output
    done
    dfile_join -k k -f '*,other_v=v' -i in.csv -j table.csv | cut -d, -f1,3 | prints k,other_v b,new b,new
    dfile_join -k k -f 'v=v,*' -i in.csv -j table.csv | prints k,v b,new b,new
    quietly dfile_join -k k -f v=v -i in.csv -j table.csv -o same
    holds same.dat 'b|new' 'b|new'
}

@test "the short forms, and a full join" {
    lines 'id,w,a=b,"c,d"' 1,one,x,y 02,two,, 4,four,, >table.csv
    lines k,v 2,b 3,c >in.csv
    gives '-k k=id.n -f *' 'k,v,w,a=b,"c,d"' 2,b,two,,
    gives '-k k.n=id -f word=w,a=b,c\,d -m F -s found' 'k,v,word,a=b,"c,d",found' 2,b,two,,,+ 3,c,,,,- 1,,one,x,y,- 4,,four,,,-
    fails 'suffixes in the key * disagree' dfile_join -k k.n=id.h -i in.csv -j table.csv
    fails "unknown field 'ww'" dfile_join -k k=id -f x=ww -i in.csv -j table.csv
}

@test "values with NUL bytes" {
    printf 'k\na\0\na\0b\n' >in.csv
    printf 'k,w\na,1\na\0b,\0\n' >table.csv
    for method in --threads=1 -H; do
        dfile_join "$method" -k k -f w -i in.csv -j table.csv -o - | cmp - <(printf 'k,w\na\0b,\0\n')
    done
}

@test "either side out of order is an error, even after the last match" {
    echo old >out.csv
    lines k,w b,1 x,2 y,3 a,4 >late.csv
    fails 'late.csv: record 4*out of order*use -H' dfile_join -k k -i in.csv -j late.csv -o out.csv
    DFILE_BLOCK_SIZE=5 fails 'late.csv: record 4*out of order' dfile_join -k k -i in.csv -j late.csv -o out.csv
    fails 'late.csv: record 4*out of order' dfile_join -k k -i late.csv -j in.csv -o out.csv
    holds out.csv old
}

@test "a merge whose group cannot fit spills it, as -H does" {
    { echo k,w; seq -f b,%0100.0f 5000; } >big.csv
    dfile_join -k k -f w -j big.csv <in.csv >expected
    (($(wc -l <expected) > 5000))
    for method in --threads=3 -H; do
        dfile_join "$method" --memory 100K -k k -f w -i in.csv -j big.csv | cmp - expected
    done
}

@test "very many matches come out whole and in order" {
    { echo k,w; seq -f b,%030.0f 40000; echo d,last; } >table.csv
    { echo k,v; seq -f a,%.0f 50; lines b,1 b,2 b,3; seq -f d,%.0f 50; } >in.csv
    join -t , <(tail -n +2 in.csv) <(tail -n +2 table.csv) >expected
    for method in --threads=3 -H; do
        DFILE_BLOCK_SIZE=100 dfile_join "$method" -k k -f w -i in.csv -j table.csv -o - | tail -n +2 | cmp - expected
    done
}

@test "a control file: maps, filters, three merges and a cache" {
    plain line line_id area since
    plain account line_id account
    plain phone line_id number reason
    plain service line_id plan level
    plain owner area_id owner
    plain report line_id region first_day account number reason phone_reason package owner owner_found
    sed -i 's/report.dat/report.%p/' dfile.cfg
    lines '1|north|2020' '2|mars|2021' >line.dat
    lines '1|old' '1|A1' >account.dat
    lines '2|555|moved' >phone.dat
    lines '1|gold|P' '1|extra|S' '2|tin|P' >service.dat
    lines 'east|E' 'north|N' >owner.dat
    dfile_cache_create -a "$KEY" -i owner
    cat >join.ctl <<CONTROL
( ( input ( dfile line ( map-fields ( ( input area ) ( output region ) ) ( ( output first_day ) ( input since ) ) ) ) )
  ( join
    ( dfile account ( key-fields ( line_id ) ) ( copy-fields ( account ) ) ( outer-join ) ( unique-join last-record ) )
    ( dfile phone ( key-fields ( line_id ) ) ( copy-fields ( number reason ) )
      ( map-fields ( ( join reason ) ( output phone_reason ) ) ) ( outer-join ) ( unique-join last-record ) )
    ( dfile service ( KEY_FIELDS ( line_id ) ) ( copy-fields ( plan ) ) ( map-fields ( ( join plan ) ( output package ) ) )
      ( where ( = \$level P ) ) ( outer-join ) ( unique-join last-record ) )
    ( dfile owner ( key-fields ( area_id ) ) ( copy-fields ( owner ) ) ( map-fields ( ( input area ) ( join area_id ) ) )
      ( outer-join ( status-field owner_found ) ) ( ipc-key $KEY ) ) )
  ( output ( dfile report ( open-mode append ) ) ) )
CONTROL
    echo earlier\|\|\|\|\|\|\|\|\| >report.000
    quietly dfile_join -c join.ctl -t %p=000
    holds report.000 'earlier|||||||||' '1|north|2020|A1||||gold|N|+' '2|mars|2021||555|moved|moved|tin||-'
}

# control CLAUSES...: joins in.csv to each ( dfile CLAUSES ).
control() {
    echo "( ( input ( dfile in.csv ) ) ( output ( dfile out.csv ) ) ( join $(printf '( dfile %s ) ' "$@") ) )" >join.ctl
    dfile_join -c join.ctl
}

@test "several joins give every combination, and a map wins over a copy" {
    lines k,v,u b,2,p b,2,q >other.csv
    control 'table.csv ( key-fields k ) ( copy-fields w ) ( where ( > $w x ) )' 'other.csv ( key-fields k v ) ( copy-fields u )'
    holds out.csv k,v,w,u b,2,y,p b,2,y,q b,2,z,p b,2,z,q
    control 'other.csv ( key-fields k ) ( copy-fields u ) ( map-fields ( ( input v ) ( output u ) ) ) ( hash-join ) ( unique-join first-record )'
    holds out.csv k,v,u b,2,2 b,3,3
    control 'other.csv ( key-fields v ) ( anti-join ) ( hash-join )' 'table.csv ( key-fields k ) ( unique-join first-record )'
    holds out.csv k,v ,0 b,3
}

@test "a faulty control file names its place" {
    local keyed='table.csv ( key-fields k )'
    fails 'join.ctl:1:*key-fields' control table.csv
    fails 'join.ctl:1:*no key field' control 'table.csv ( key-fields ( ) )'
    fails "join.ctl:1:*unknown field 'w'" control 'table.csv ( key-fields w )'
    fails "join.ctl:1:*unknown field 'x'" control "$keyed ( copy-fields x )"
    fails 'inner-join and outer-join cannot both' control "$keyed ( outer-join ) ( inner-join )"
    fails 'expected a pair' control "$keyed ( map-fields ( ( input v ) ) )"
    fails "'w' is not a key field" control "$keyed ( map-fields ( ( input v ) ( join w ) ) )"
    fails 'not a shared memory key' control "$keyed ( ipc-key zz )"
    fails "'s' is filled twice" control "$keyed ( outer-join ( status-field s ) ) ( map-fields ( ( join w ) ( output s ) ) )"
    fails 'cannot be in the order of both' control "$keyed" 'in.csv ( key-fields v )'
    [[ ! -e out.csv ]]
}

@test "wrong command lines" {
    plain out k v w
    fails "unknown field 'found'" dfile_join -k k -s found -f w -i in.csv -j table.csv -o out
    misused '-j DFILE is required' dfile_join -k k -i in.csv -o out
    misused 'only one of -H and -a' dfile_join -H -a 1 -k k -i in.csv -o out
    misused 'letters IOAF' dfile_join -m X -k k -i in.csv -j table.csv -o out
    fails "nothing fills the field 'w', though table.csv has it" dfile_join -k k -i in.csv -j table.csv -o out
    quietly dfile_join -k k -i in.csv -j table.csv -o out:fill-empty
    for option in -kk -iin.csv -jtable.csv -oout -fw -mO -sfound -uF -H; do
        misused "${option:0:2} cannot go with -c" dfile_join -c join.ctl "$option"
    done
}
