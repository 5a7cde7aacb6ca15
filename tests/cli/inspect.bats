#!/usr/bin/env bats
# Definitions and includes; and trying a flow with --test, --show, --dry-run, --diff and --why.
# shellcheck disable=SC2016 # $fields are the flow's
load common
load pages

setup() {
    common_setup
    lines account,plan,seconds 7,basic,61 8,plus,30 7,basic,125 9,none,10 >calls.csv
    lines plan,rate basic,0.01 plus,0.02 >rates.csv
    mkdir rules
    cat >rules/tax.flow <<'END'
( include vat.flow )
( define ( tax x ) ( round ( * $x ( vat ) ) 2 ) )
( stream unused ( read ${UNSET}/none.csv ) )
END
    echo '( define vat 0.2 )' >rules/vat.flow
    cat >bill.flow <<'END'
( include rules/tax.flow )
( stream rated ( read calls.csv )
  ( join rates.csv ( on plan ) ( unmatched lost.csv ) )
  ( check ( > $seconds 0 ) "no time" )
  ( compute ( charge ( * $seconds $rate ) ) ) )
( stream bills ( from rated )
  ( group ( by account ) ( net ( sum $charge ) ) ( tax ( tax ( sum $charge ) ) ) )
  ( write bills.csv ) )
END
}

@test "a definition is expanded where a call can stand, and captures no name" {
    quietly dfile_flow -c bill.flow
    holds bills.csv account,net,tax 7,1.86,0.37 8,0.6,0.12
    lines x,y 1,10 >in.csv
    dfile_flow -i in.csv '( define ( f y ) ( + $x $y ) ) ( define ( g x ) ( f ( f $x ) ) )
        ( define ( among v all ) ( in $v $all ) ) ( where ( among $x ( f 1 ) ) )
        ( compute ( g ( g $y ) ) ) ( rename ( f g ) )' | prints x,y,f 1,10,12
}

@test "a mistake in a definition or an included file gives both places" {
    fails 'flow:1:42: in tax: rules/tax.flow:2:*unknown function*' dfile_flow -i calls.csv \
        "$(sed -i s/round/rond/ rules/tax.flow)"'( include rules/tax.flow ) ( compute ( t ( tax 1 ) ) )'
    echo '( define )' >rules/vat.flow
    fails 'bill.flow:1:1: rules/tax.flow:1:1: rules/vat.flow:1:1: expected ( define' dfile_flow -c bill.flow
    fails 'f takes 1 argument' dfile_flow -i calls.csv '( define ( f x ) 1 ) ( compute ( a ( f ) ) )'
    fails 'defined already' dfile_flow -i calls.csv '( define f 1 ) ( define f 2 ) ( limit 1 )'
}

@test "circles and explosions are refused at once" {
    echo '( include ../bill.flow )' >rules/vat.flow
    fails 'bill.flow includes itself' dfile_flow -c bill.flow
    fails 'calls itself' dfile_flow -i calls.csv '( define a ( b ) ) ( define b ( a ) ) ( limit 1 )'
    local flow='( define d0 1 )' i
    for i in {1..60}; do flow+=" ( define d$i ( + ( d$((i - 1)) ) ( d$((i - 1)) ) ) )"; done
    fails 'limit of 200000 words' timeout 20 dfile_flow -i calls.csv "$flow ( limit 1 )"
}

@test "--test reports as TAP, and reads no real input" {
    rm calls.csv rates.csv
    cat >>bill.flow <<'END'
( test "a call"
  ( given calls.csv "account,plan,seconds
                     1,a,100
                     2,b,1" )
  ( given rates.csv "plan,rate
                     a,0.5" )
  ( expect bills "net,tax
                  50.000,10" )
  ( expect lost.csv "account
                     2" ) )
( test "no time" ( given calls.csv "account,plan,seconds
    1,a,0" ) ( given rates.csv "plan,rate
    a,1" ) ( expect-failure "no t.me" ) )
END
    dfile_flow -c bill.flow --test | prints 1..2 'ok 1 - a call' 'ok 2 - no time'
    cat >>bill.flow <<'END'
( test wrong ( given rated "account,charge
    1,5
    2,6" ) ( expect bills "account,net
    1,5
    2,7" ) )
( test order ( given rated "account,charge
    1,5
    2,6" ) ( expect bills "account
    2
    1" ) )
( test lacking ( expect rated account ) )
( test sound ( given rated "account,charge" ) ( expect-failure . ) )
END
    run -1 dfile_flow -c bill.flow --test
    tail -n +4 <<<"$output" | prints 'not ok 3 - wrong' '# bills should have: account=2, net=7' \
        '# bills should not have: account=2, net=6' 'not ok 4 - order' \
        '# bills has these records in another order' 'not ok 5 - lacking' \
        '# bill.flow:2:23: a test reads no real input; add ( given calls.csv TEXT )' \
        'not ok 6 - sound' '# the flow succeeds, and a failure is expected'
    [[ $(ls -A) == $'bill.flow\nrules' ]]
}

@test "--show and --dry-run publish nothing" {
    echo '( stream broken ( read missing.csv ) )' | cat bill.flow - >more.flow
    quietly dfile_flow -c more.flow --show bills -o shown.csv
    holds shown.csv account,net,tax 7,1.86,0.37 8,0.6,0.12
    dfile_flow -c bill.flow --show rated | head -1 | prints 'account  plan   seconds  rate  charge'
    fails "unknown stream 'bils'" dfile_flow -c bill.flow --show bils
    rm shown.csv more.flow
    dfile_flow -c bill.flow --dry-run | prints 'lost.csv: 1 record would be written, with account, plan, seconds' \
        'bills.csv: 2 records would be written, with account, net, tax'
    dfile_flow -i calls.csv --dry-run '( write by/%p/a.csv ( partition-by plan ) ) ( keep plan )' |
        prints 'by/%p/a.csv: 4 records would be written, with account, plan, seconds' \
            '-: 4 records would be written, with plan'
    echo 7,basic,0 >>calls.csv
    fails 'no time' dfile_flow -c bill.flow --dry-run
    [[ $(ls -A) == $'bill.flow\ncalls.csv\nrates.csv\nrules' ]]
}

@test "--diff says what a new tariff would change" {
    quietly dfile_flow -c bill.flow
    lines plan,rate basic,0.015 none,1 >rates.csv
    dfile_flow -c bill.flow --diff -o changes.csv | tail -n 6 | prints \
        'bills.csv: 1 added, 1 removed, 1 changed, 0 unchanged; by account' \
        '  total of net: 2.46 -> 12.79 (+10.33)' '  total of tax: 0.49 -> 2.56 (+2.07)' \
        '  added account=9, net=10, tax=2.00' '  changed account=7, net=1.86 -> 2.79, tax=0.37 -> 0.56' \
        '  removed account=8, net=0.6, tax=0.12'
    holds bills.csv account,net,tax 7,1.86,0.37 8,0.6,0.12
    grep -c ^bills.csv changes.csv | prints 3
    fails 'is an input' dfile_flow -c bill.flow --diff -o bills.csv
}

@test "--diff compares with -o where that is the flow's output, and knows appends and partitions" {
    lines n 3 >n.csv
    dfile_flow -i calls.csv -o n.csv --diff '( group ( n ( count ) ) )' | head -2 |
        prints 'n.csv: 0 added, 0 removed, 1 changed, 0 unchanged' '  total of n: 3 -> 4 (+1)'
    holds n.csv n 3
    dfile_flow -i n.csv --diff '( write n.csv ( append ) )' | head -2 |
        prints 'n.csv: 1 added, 0 removed, 0 changed, 1 unchanged' '  total of n: 3 -> 6 (+3)'
    quietly dfile_flow -i calls.csv '( write %p.csv.gz ( partition-by plan ) )'
    dfile_flow -i calls.csv --diff '( limit 1 ) ( write %p.csv.gz ( partition-by plan ) ( keep-others ) )' |
        head -1 | prints '%p.csv.gz: 0 added, 1 removed, 0 changed, 1 unchanged'
}

@test "--why derives a figure from its source records" {
    dfile_flow -c bill.flow --why '( = $account 7 )' -o sources.csv | prints 'account=7, net=1.86, tax=0.37' \
        '  from 2 records of the group on line 7' \
        '    calls.csv record 1' '      join rates.csv: rates.csv record 1' '      charge = ( * 61 0.01 ) = 0.61' \
        '    calls.csv record 3' '      join rates.csv: rates.csv record 1' '      charge = ( * 125 0.01 ) = 1.25' \
        '  net = 1.86, from ( sum $charge )' '  ( sum $charge ) is 1.86' \
        '  tax = ( round ( * 1.86 0.2 ) 2 ) = 0.37'
    holds sources.csv 'result,file,record,rates.csv file,rates.csv record,charge' \
        1,calls.csv,1,rates.csv,1,0.61 1,calls.csv,3,rates.csv,1,1.25
    [[ ! -e bills.csv && ! -e lost.csv ]]
    fails 'would replace those of rates.csv' dfile_flow -i calls.csv -o rates.csv --why '( = 1 1 )' '( limit 1 )'
}

@test "--diff agrees with publishing, and --why with the run" {
    python3 "$ROOT/tests/cli/inspection.py" "$(seeds 4)"
}

@test "the page's examples print what they show" {
    check_example "$ROOT/man/dfile_flow_test.7"
}
