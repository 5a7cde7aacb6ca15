#!/usr/bin/env bats
# The fault sweep: see tests/fault/sweep.py.
load ../fault/scene

COMMANDS=(
    'dcat -p in.csv'
    'dcat -x filter -o out/new/a.tsv awkward.csv'
    'dcat --rejects out/b.csv -o out/a.csv.gz:archive=out/kept members'
    'dcat -o out/a.csv.zst:encoding=UTF-16LE packed'
    'dfile_sort -k v.d.n -i in.csv -o out/a.csv'
    'dfile_sort --memory 1K -k k -i in.csv -m sorted.csv -o out/a.csv'
    'dfile_sort --append --rejects out/b.csv -k k -i in.csv -o out/a.csv'
    'dfile_sort -c sort.ctl'
    'nsplit -n 3 -i in.csv -o out/%d.csv'
    'dfile_exec -c job.ctl -l out/job.log'
    'dfile_each --retry out/items touch'
    'exec_log -H job.log'
)

prepare_inputs() {
    lines 'K,v' '"a,""b""",1' 'c1d,2' '"x' 'y",3' >awkward.csv
    # shellcheck disable=SC2016 # the fields are the filter's
    echo '( where ( or ( like $k "c[0-9]d" ) ( in $v ( 1 9 ) ) ) )' >filter
    lines v,k 1,a bad >m1.csv
    gzip <in.csv >m2.csv.gz
    # The pattern has no directory: with one, glibc 2.36's glob aborts if a certain malloc fails.
    lines 'packed::::kv.cfg:packed' 'members:::::m*.csv*:csv,header' >dfile.cfg
    lines k v >kv.cfg
    dcat -o packed in.csv
    echo '( ( order-by ( k ) ) ( sort ( algorithm merge-sort ) ( dfile packed ) )
            ( output ( dfile out/new.csv ( open-mode append ) ) ) )' >sort.ctl
    echo '( job j ( step s ( partition 2 ) ( exec echo %s ) ( pipe cat ) ( stdout out/unit%s ) ) )' >job.ctl
    lines out/one out/two >out/items
    cp "$ROOT/tests/frozen/job.log" .
}

@test "every call of every tool fails in turn" {
    prepare_inputs
    for command in "${COMMANDS[@]}"; do
        read -ra words <<<"$command"
        [[ $command != *--memory* ]] || fails 'set TMPDIR' env TMPDIR=missing "${words[@]}"
        sweep.py "${words[@]}" || failed=yes
    done
    [[ -z ${failed:-} ]]
}
