#!/usr/bin/env bats
# The fault sweep: see tests/fault/sweep.py.
# shellcheck disable=SC2016 # $fields are the flow's
load ../fault/scene

COMMANDS=(
    'dcat -p in.csv'
    'dcat -x filter -o out/new/a.tsv awkward.csv'
    'dcat --rejects out/b.csv -o out/a.csv.gz:archive=out/kept members'
    'dcat -o out/a.csv.zst:encoding=UTF-16LE packed'
    'dfile_flow -c streams.flow -i in.csv -o out/a.csv --rejects out/b.csv'
    'dfile_flow --memory 1K -c holds.flow -i in.csv -p'
    'dfile_flow --memory 1K -c groups.flow -i in.csv -o out/a.csv'
    'dfile_flow -c joins.flow -i in.csv -o out/a.csv'
    'dfile_flow --memory 1K -c joins.flow -i in.csv -o out/a.csv'
    'dfile_sort -k v.d.n -i in.csv -o out/a.csv'
    'dfile_sort --memory 1K -k k -i in.csv -m sorted.csv -o out/a.csv'
    'dfile_sort --append --rejects out/b.csv -k k -i in.csv -o out/a.csv'
    'dfile_sort -c sort.ctl'
    'dfile_partition -f k -h 3 --replace-all -l out/list -i in.csv -o out/%p.csv'
    'dfile_partition -f k -M map -i in.csv -o out/%p/part.csv.gz'
    'dfile_join -k k -i sorted.csv -j rates.csv -f price -o out/a.csv'
    'dfile_join -c join.ctl'
    'dfile_cache_create -a KEY -k k -i rates.csv'
    'dfile_cache_create -r -a KEY -i rates.csv'
    'dfile_join -a KEY -k k -m O -i in.csv -j old.csv -o out/a.csv'
    'dfile_agfunc -k k -s v,sum,%.2f -M v.a,most -i sorted.csv -o out/a.csv'
    'dfile_agfunc --memory 1K -H -k v -a v,mean -m k,least -i in.csv -o out/a.csv'
    'dfile_unique -k k -i sorted.csv -o out/a.csv -d out/b.csv'
    'dfile_diff -k k -i sorted.csv -j changes.csv -a out/a.csv -b out/b.csv -c out/0.csv -l out/1.csv'
    'dfile_apply -k k -i in.csv -n changes.csv -d old.csv -o out/a.csv'
    'dfile_apply -s -k k -i sorted.csv -n changes.csv -o out/a.csv'
    'dfile_apply -k k -i in.csv -n rates.csv -o out/a.csv'
    'dcat --rejects out/b.csv -o out/a.tsv awkward.csv'
    'nsplit --replace-all -n 1 -i in.csv -o out/%d.csv'
    'dfile_transform -c rules -i awkward.csv -o out/a.csv'
    'fixed2dfile -c columns -i fixed -o out/a.csv'
    'dfile2fixed -c columns -i in.csv -o out/a.csv'
    'nsplit -n 3 -i in.csv -o out/%d.csv'
    'dfile_exec -c job.ctl -l out/job.log'
    'dfile_each --retry out/items touch'
    'exec_log -H job.log'
    'dfile_info packed'
)

prepare_inputs() {
    lines 'K,v' '"a,""b""",1' 'c1d,2' '"x' 'y",3' >awkward.csv
    # shellcheck disable=SC2016 # the fields are the filter's
    echo '( where ( or ( like $k "c[0-9]d" ) ( in $v ( 1 9 ) ) ( = $k ( if ( < ( / $v 3e30 ) 0 )
        ( concat ( substitute $k xy* y ) ( convert-time 20260101 UTC Asia/Tokyo ) ) ( upper é ) ) ) ) )' >filter
    cat >streams.flow <<'END'
( stream a ( compute ( w ( round ( / $v 3 ) 2 ) ) ) ( divert ( > $v 55 ) out/0.csv ) ( check ( >= $w 0 ) ) )
( stream b ( from a a ) ( unpivot n x v w ) ( write out/p%p.csv ( partition-by n ) ) ( limit 9 ) )
END
    echo '( unique v ) ( top 2 ( by k ) ( order v.n ) ) ( sample 30 ) ( sort v ) ( last 20 )' >holds.flow
    cat >groups.flow <<'END'
( window ( by k ) ( order v.n ) ( r ( rank ) ) ( u ( next ( running-sum $v ) ) ) ( s ( allocate 1 ( + $v 1 ) 2 ) ) )
( group ( by r ) ( d ( count-distinct $u ) ) ( m ( median $s ) ) ( l ( list $k + ) ) ( t ( sum ( * $v $v 100000000000000000000 ) ) ) )
( pivot ( by r ) ( on d ) ( max $l ) ) ( pivot ( on r 1 2 3 4 5 ) ( count ) )
END
    cat >joins.flow <<'END'
( join rates.csv ( longest-prefix k k ) ( fields price ) ( unmatched out/0.csv ) )
( join sorted.csv ( on k ) ( between v.n v v ) ( fields ( w v ) ) ( match ( > $w 9 ) ) ( full ) )
( join sorted.csv ( on k ) ( fields ( x v ) ) )
END
    lines v,k 1,a bad >m1.csv
    gzip <in.csv >m2.csv.gz
    # The pattern has no directory: with one, glibc 2.36's glob aborts if a certain malloc fails.
    lines 'packed::::kv.cfg:packed' 'members:::::m*.csv*:csv,header' >dfile.cfg
    lines k v >kv.cfg
    dcat -o packed in.csv
    echo '( ( order-by ( k ) ) ( sort ( algorithm merge-sort ) ( dfile packed ) )
            ( output ( dfile out/new.csv ( open-mode append ) ) ) )' >sort.ctl
    echo '( job j ( step s ( partition 2 ) ( exec echo %s ) ( pipe cat ) ( stdout out/unit%s ) ) )' >job.ctl
    seq -f %02.0f:low 0 9 >map
    seq -f %02.0f:high 10 19 >>map
    lines k,price 01,5 07,6 >rates.csv
    lines k,v 01,new 50,added >changes.csv
    echo '( ( input ( dfile in.csv ) ) ( output ( dfile out/a.csv ) )
            ( join ( dfile rates.csv ( key-fields k ) ( copy-fields price ) ( hash-join ) ) ) )' >join.ctl
    lines 'k:E:(c|cx)1:<\1>:' 'v:S:2:two:' >rules
    lines k:0:2: v:2:6:R >columns
    dfile2fixed -c columns -i in.csv -o fixed
    lines out/one out/two >out/items
    cp "$ROOT/tests/frozen/job.log" .
}

@test "the table has every tool" {
    for program in "$ROOT"/utils/*; do
        [[ $program == */common || " ${COMMANDS[*]}" == *" ${program##*/} "* ]]
    done
}

@test "every call of every tool fails in turn" {
    prepare_inputs
    for command in "${COMMANDS[@]}"; do
        read -ra words <<<"${command/KEY/$CACHE_KEY}"
        [[ $command != *'-r -a KEY'* ]] || dfile_cache_create -a "$CACHE_KEY" -i old.csv
        [[ $command != *--memory* ]] || fails 'set TMPDIR' env TMPDIR=missing "${words[@]}"
        sweep.py "${words[@]}" || failed=yes
    done
    [[ -z ${failed:-} ]]
}
