#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # $fields are the filter's; bats sets stderr
load common

setup() {
    common_setup
    echo 'cycle::::cycle.cfg:%g/cycle' >dfile.cfg
    lines cycle_dt load_dt >cycle.cfg
    lines cycle_dt,load_dt '20260102,2026-02-05 08:00:00' '20260103,a|b' >cycle.csv
    dcat -t %g=current -o cycle cycle.csv
}

@test "it prints with pipes, a header if asked, and values as they are" {
    dcat -h -t %g=current cycle >got
    holds got 'cycle_dt|load_dt' '20260102|2026-02-05 08:00:00' '20260103|a|b'
    dcat -F '\t' -t %g=current cycle >got
    holds got $'20260102\t2026-02-05 08:00:00' $'20260103\ta|b'
}

@test "-f chooses and orders fields, and -n counts what is written across inputs" {
    dcat -h -n 3 -f LOAD_DT,cycle_dt cycle.csv cycle.csv >got
    holds got 'load_dt|cycle_dt' '2026-02-05 08:00:00|20260102' 'a|b|20260103' '2026-02-05 08:00:00|20260102'
    quietly dcat -n 1 -f cycle_dt -z '( where ( > $cycle_dt 20260102 ) )' cycle.csv
    [[ $output == 20260103 ]]
    quietly dcat -h -n 0 cycle.csv
    [[ $output == 'cycle_dt|load_dt' ]]
}

@test "-n ends an endless input" {
    quietly bash -c 'yes | dcat -n 2 -'
    [[ $output == $'y\ny' ]]
}

@test "dfiles with different fields are each printed whole, in order" {
    lines x >empty.csv
    lines y,z 1,2 >other.csv
    dcat -h empty.csv other.csv other.csv >got
    holds got x 'y|z' '1|2' '1|2'
}

@test "-p aligns text to the left and numbers to the right" {
    lines name,n,note 'Zoë,1234.5,' '"a' 'b",7,x' >t.csv
    dcat -p t.csv >got
    holds got 'name       n  note' '----  ------  ----' 'Zoë   1234.5' 'a?b        7  x'
}

@test "-o fills fields by name" {
    plain out extra LOAD_DT
    quietly dcat -x '( where ( like $load_dt : ) )' -n 1 -o out:fill-empty cycle.csv cycle.csv
    holds out.dat '|2026-02-05 08:00:00'
}

@test "--progress is shown when forced" {
    run --separate-stderr dcat --progress cycle.csv
    [[ $stderr == 'dcat: 2 records read'* ]]
}

@test "a wrong command line exits 2" {
    misused 'name a dfile' dcat
    misused 'unknown option -q' dcat -q cycle.csv
    misused 'unknown option --quick' dcat --quick cycle.csv
    misused '-n needs an argument' dcat cycle.csv -n
    misused "-n: 'x' is not a whole number" dcat -n x cycle.csv
    misused '-F takes one character' dcat -F ab cycle.csv
    misused '-x may be given only once' dcat -x a -x b cycle.csv
    misused 'for printing' dcat -h -o x.csv cycle.csv
    misused '--threads' dcat --threads 0 cycle.csv
    misused '--memory' dcat --memory lots cycle.csv
    misused 'only once' dcat - - <cycle.csv
    DFILE_THREADS=many fails DFILE_THREADS dcat cycle.csv
}

@test "fields, filters and the output are checked before the input is touched" {
    plain silent a
    mkfifo silent.dat
    fails "unknown field 'b'" timeout 20 dcat -x '( where ( = $b 1 ) )' silent
    fails 'cannot open for writing' timeout 20 dcat -o cycle.csv/x silent
}

@test "standard input with options is told to follow --" {
    misused 'write -- before it' dcat -:no-header
    lines a,1 | dcat -- -:no-header | prints 'a|1'
}
