#!/usr/bin/env bats
# Runs that would lose a value, a field or a file: each gives the right result, or advice that works.
# shellcheck disable=SC2016 # $fields are the flow's
load common

@test "computed values of each type are appended, run after run" {
    lines v,d 1.5,2026-01-31 >in.csv
    local flow='( compute ( w ( * $v 2 ) ) ( r ( round $v 2 ) ) ( e ( add-time $d 1 days ) ) ( u ( upper $d ) ) )
        ( group ( by w r e u ) ( n ( count ) ) )'
    for ledger in a.csv b.tsv.gz c.jsonl d.csv:decimal-comma e.csv:no-header f.csv:excel g/%p.csv; do
        [[ $ledger == g/* ]] && by='( partition-by n )' || by=
        for _ in 1 2 3; do quietly dfile_flow -i in.csv "$flow ( write $ledger ( append ) $by )"; done
        dcat "${ledger/\%p/1}" | tr , . | uniq -c | xargs | prints '3 3|1.50|2026-02-01|2026-01-31|1'
    done
    echo '( layout ( field v ( decimal 2 ) ) ( field d ( date ) ) )' >typed.cfg
    for _ in 1 2; do quietly dfile_sort --append -k d -i in.csv:layout=typed.cfg -o sorted.csv; done
    holds sorted.csv v,d 1.50,2026-01-31 1.50,2026-01-31
}

@test "a value that the format cannot hold is an error or a reject, in every tool" {
    lines k,v 1,a '2,b|c' 3,d >in.csv
    lines k,v >none.csv
    lines k 1 2 3 >keys.csv
    while read -r command; do
        eval "words=($command)"
        fails "'b|c' holds a separator of *psv*csv*lossy" "${words[@]}" -o o%p.psv -t %p=0
        [[ ! -e o0.psv ]]
        quietly "${words[@]}" -o o%p.psv -t %p=0 --rejects bad
        holds o0.psv 'k|v' '1|a' '3|d'
        [[ $(<bad) == *"field v: 'b|c'"* && $(wc -l <bad) == 1 ]]
        quietly "${words[@]}" -o o%p.psv:csv -t %p=0
        dcat -o - o0.psv:csv | cmp - in.csv
        quietly "${words[@]}" -o o%p.psv:lossy -t %p=0
        holds o0.psv 'k|v' '1|a' '2|b c' '3|d'
        rm o0.psv
    done <<'END'
dcat in.csv
dcat in.csv -z '( where ( != $k 7 ) )'
dfile_sort -k k -i in.csv
dfile_unique -k k -i in.csv
dfile_join -H -k k -f v -i keys.csv -j in.csv
dfile_agfunc -H -k k -M v,v -i in.csv
dfile_partition -f k -h 1 -i in.csv
dfile_apply -k k -i none.csv -n in.csv
dfile_flow -i in.csv '( sort k ) ( limit 9 )'
END
}

@test "a record that an output rejects goes no further, and replaces nothing" {
    lines k,v 1,a '2,b|c' 3,d >in.csv
    for by in '' '( partition-by k )'; do
        dfile_flow --rejects bad -t %p=all -i in.csv "( write ${by:+p/}%p.psv $by ) ( keep k )" -o out.csv
        holds out.csv k 1 3
    done
    holds p/3.psv 'k|v' '3|d'
    lines 'k|v' '2|old' >master.psv
    quietly dfile_apply --rejects bad -k k -i master.psv -n in.csv -o master.psv
    holds master.psv 'k|v' '2|old' '1|a' '3|d'
}

@test "a column that only a later input has is kept, but is used only with fill-empty" {
    lines a 1 >x.csv
    lines b,a 3,2 >y.csv
    while read -r command; do
        eval "quietly $command"
        [[ $output == $'a,b\n1,\n2,3' ]]
    done <<'END'
dcat -o - x.csv y.csv
dcat -o - '[xy].csv'
dcat -o - -f a,b x.csv:fill-empty y.csv
dcat -o - -f a,b --all-fields x.csv y.csv
dfile_sort -k a -i x.csv -m y.csv
dfile_sort -k a -m '[xy].csv'
dfile_sort -k b -i '[xy].csv:fill-empty'
dfile_flow -i x.csv -i y.csv '( sort a )'
dfile_flow '( read x.csv:fill-empty y.csv ) ( sort b )'
dfile_flow '( stream x ( read x.csv ) ) ( stream y ( read y.csv ) ) ( stream z ( from x y ) ( sort b ) )'
END
    for step in '( where ( empty $b ) )' '( sort b )' '( group ( sum ( sum $b ) ) )' '( keep b )' \
        '( sort a ) ( join y.csv ( on b ) ( fields ) )'; do
        for inputs in 'x.csv y.csv' 'y.csv x.csv' '[xy].csv'; do
            fails "x.csv lacks the field 'b'*fill-empty" dfile_flow "( read $inputs ) $step"
        done
    done
    dfile_flow '( read x.csv y.csv ) ( drop b )' | prints a 1 2
    cp x.csv z.csv
    fails 'z.csv: the header lacks*fill-empty' dcat '[yz].csv'
    dcat '[yz].csv:fill-empty' | prints '3|2' '|1'
    lines '{"a":1}' >1.jsonl
    lines '{"b":3,"a":2}' >2.jsonl
    dfile_flow '( read ?.jsonl ) ( sort b )' | prints a,b 1, 2,3
}

@test "a field that nothing fills is empty, unless another is left out" {
    plain out id amount
    lines id 1 >bare.csv
    lines id,amt 2,5 >slip.csv
    lines id,amount 3,7 >good.csv
    quietly dcat -o out bare.csv
    holds out.dat '1|'
    for command in 'dcat good.csv slip.csv' 'dfile_sort -k id -i good.csv -i slip.csv' \
        'dfile_flow -i good.csv -i slip.csv (sort id)'; do
        read -ra words <<<"$command"
        fails "slip.csv fills the field 'amount', while the field 'amt' is left out*fill-empty" "${words[@]}" -o out
        quietly "${words[@]}" -o out:fill-empty
        sort out.dat | prints '2|' '3|7'
    done
}

@test "records that are set aside may not replace an input" {
    lines k 1 1 2 >in.csv
    lines k 2 >side.csv
    ln -s in.csv link.csv
    for step in '( divert ( = $k 1 ) in.csv )' '( unique k ( duplicates link.csv ) )' \
        '( join side.csv ( on k ) ( unmatched side.csv ) )'; do
        fails 'is an input of this run' dfile_flow -i in.csv -o out.csv "$step"
    done
    # shellcheck disable=SC2094 # that is the slip
    fails 'is an input of this run' dfile_flow -o out.csv '( divert ( = $k 1 ) in.csv )' <in.csv
    fails 'is an input of this run' dfile_unique -k k -i in.csv -o out.csv -d in.csv
    holds in.csv k 1 1 2
    holds side.csv k 2
    [[ ! -e out.csv ]]
}

@test "a pipe with no bytes replaces no records, unless that is allowed" {
    plain t k
    local pipe=-:no-header,layout=t.cfg
    for command in 'dfile_sort -k k' 'dfile_agfunc -H -k k -c k2' 'dfile_partition -f k -h 1' \
        'dfile_partition -f k -v --replace-all' 'dfile_flow (group (n (count)))'; do
        read -ra words <<<"$command -t %p=0 -o %p.csv.gz"
        lines k 1 | gzip >0.csv.gz
        : | fails 'standard input is a pipe with no bytes*0.csv.gz*allow-empty' "${words[@]}" -i $pipe
        gzip -dc 0.csv.gz | prints k 1
        : | quietly "${words[@]}" -i $pipe,allow-empty
        [[ ! -e 0.csv.gz || $(dcat 0.csv.gz) != 1 ]]
    done

    lines k 1 >old.csv
    : | quietly dfile_apply -k k -i old.csv -n $pipe -o old.csv
    : | quietly dfile_sort -k k -i $pipe --append -o old.csv
    : | quietly dfile_sort -k k -i $pipe -m old.csv -o old.csv
    lines k 2 >new.csv
    : | fails 'no bytes' dfile_apply -k k -i $pipe -n new.csv -o old.csv
    : | fails 'no bytes' dfile_join -m A -k k -i new.csv -j $pipe -o old.csv
    : | quietly dfile_apply -k k -i old.csv -n $pipe -o new.csv
    fails 'no bytes' dcat -o old.csv <(:):no-header,layout=t.cfg
    holds old.csv k 1
    echo k | quietly dcat -o old.csv -
    : | quietly dcat -o old.csv -- $pipe
    lines k 1 >old.csv
    : >t.dat
    quietly dcat -o old.csv t
    holds old.csv k

    lines k:0:1: >ctl
    lines k 1 | tee piece0 >old.csv
    : | fails 'no bytes*allow-empty' fixed2dfile -c ctl -o old.csv
    : | fails 'no bytes*--allow-empty' nsplit -i - -n 1 -o piece%d
    : | quietly fixed2dfile --allow-empty -c ctl -o old.csv
    : | quietly nsplit --allow-empty -i - -n 1 -o piece%d
    cat old.csv piece0 | prints k
}

@test "a file is not written back through a layout that describes only a part of it" {
    lines k >some.cfg
    echo '( layout ( field kind ( width 1 ) ( select D ) ) ( field k ( width 1 ) ) )' >kind.cfg
    lines 'some::::some.cfg:some.csv:csv,header' 'kind::::kind.cfg:kind.dat:fixed' >dfile.cfg
    lines k,note 2,b 1,a >some.csv
    lines D2 H9 D1 >kind.dat
    for dfile in some kind; do
        fails 'its layout leaves out*lossy' dfile_sort -k k -i $dfile -o $dfile
        quietly dfile_sort -k k -i $dfile -o $dfile:lossy
        quietly dfile_sort -k k -i $dfile -o $dfile
    done
    cat some.csv kind.dat | prints k 1 2 D1 D2
}

@test "a file is not written back without its titles, comments, footer, fillers or other keys" {
    lines k >k.cfg
    echo '( layout ( field k ( width 1 ) ) ( filler 2 ) ( field v ( width 1 ) ) )' >gap.cfg
    # loses WHAT INPUT OUTPUT LINE...
    loses() {
        lines "${@:4}" >"${2%%:*}"
        fails "has $1*lossy" dfile_sort -k k -i "$2" -o "$3"
        holds "${2%%:*}" "${@:4}"
        quietly dfile_sort -k k -i "$2" -o "$3$([[ $3 == *:* ]] && echo , || echo :)lossy"
    }
    loses titles t.csv t.csv Report k,v a,1
    loses titles t.csv:skip=1 t.csv Report k,v a,1
    loses 'titles or comments' t.csv:comment=% t.csv:comment=% '% above' k,v a,1
    loses 'titles or comments' t.csv:comment=% t.csv:comment=% k,v a%,1 '% below'
    quietly dfile_sort -k k -i t.csv:comment=% -o t.csv:comment=%
    loses 'a footer' t.csv:footer=1 t.csv k,v a,1 End
    loses 'records outside' t.csv:part=0/2 t.csv k,v a,1 b,2
    loses columns t.jsonl:layout=k.cfg t.jsonl:layout=k.cfg '{"k":"a"}' '{"k":"b","note":1}'
    quietly dfile_sort -k k -i t.jsonl:layout=k.cfg -o t.jsonl:layout=k.cfg
    loses columns t.dat:fixed,layout=gap.cfg t.dat:fixed,layout=gap.cfg 'b  2' 'a x1'
    quietly dfile_sort -k k -i t.dat:fixed,layout=gap.cfg -o t.dat:fixed,layout=gap.cfg
    holds t.dat 'a  1' 'b  2'
}

@test "several files of changes may not both delete and upsert a key" {
    lines k,v 1,old 2,old >master.csv
    lines k,v 1,monday >new.1.csv
    lines k,v 3,tuesday >new.2.csv
    lines k 2 >gone.1.csv
    lines k 2 >gone.2.csv
    apply=(dfile_apply -k k -i master.csv)
    "${apply[@]}" -n 'new.*.csv' -d 'gone.*.csv' | prints k,v 1,monday 3,tuesday
    lines k 1 >gone.2.csv
    fails 'gone.2.csv: record 1*one at a time*dcat' "${apply[@]}" -n 'new.*.csv' -d 'gone.*.csv' -o out.csv
    dcat -o new.csv 'new.*.csv'
    dcat -o gone.csv 'gone.*.csv'
    "${apply[@]}" -n new.csv -d gone.csv | prints k,v 1,monday 3,tuesday
}

@test "an unload file's empty strings are kept" {
    lines k v >t.cfg
    lines 'in::::t.cfg:in.unl:unload' 'out::::t.cfg:out.unl:unload' >dfile.cfg
    lines '2||' '1|\ |' >in.unl
    quietly dfile_sort -k k -i in -o out
    holds out.unl '1|\ |' '2||'
    quietly dfile_flow -i in -o out '( sort k ) ( limit 9 )'
    holds out.unl '1|\ |' '2||'
}

@test "an option that a flow has no use for is a usage error" {
    lines k 1 >in.csv
    misused '-i has no use' dfile_flow -i in.csv '( read in.csv )'
    misused '-o, -p and -z have no use' dfile_flow -i in.csv -o a.csv '( write b.csv )'
    [[ ! -e a.csv && ! -e b.csv ]]
}

@test "rejects are no more open than their inputs, and others may not read a new log" {
    umask 002
    lines k,v 1,a 2 >open.csv
    cp open.csv in.csv
    for modes in '666 664' '640 640' '600 600' '644 600'; do
        chmod "${modes% *}" in.csv
        dcat --rejects bad --rejects-table bad.csv open.csv in.csv
        stat -c %a bad bad.csv | prints "${modes#* }" "${modes#* }"
    done
    chmod 600 in.csv
    dcat --rejects piped - <in.csv
    stat -c %a piped | prints 600

    echo '( job j ( step s ( exec true ) ) )' >job.ctl
    dfile_exec -c job.ctl -l log
    stat -c %a log | prints 660
}

@test "a pattern that matches the run's own output among other files is refused" {
    lines k 1 >a.csv
    lines k 2 >b.csv
    quietly dcat -o all.csv '*.csv'
    fails 'matches all.csv' dcat -o all.csv '*.csv'
    holds all.csv k 1 2
    fails 'matches all.csv' dfile_sort -k k -i '*.csv' -o ./all.csv
    fails 'matches all.csv' dfile_flow '( read *.csv ) ( write all.csv ( append ) )'
    quietly dcat -o all.csv all.csv '?.csv'
    quietly dcat -o all.csv 'al*.csv'

    quietly dfile_partition -f k -v -i '?.csv' -o 'p/%p.csv'
    quietly dfile_partition -f k -v -i 'p/*.csv' -o 'p/%p.csv'
    cp a.csv p/new.csv
    fails 'matches p/1.csv' dfile_partition -f k -v -i 'p/*.csv' -o 'p/%p.csv'
}

@test "a late key of JSON is not lost on records that are compared whole" {
    { printf '{"a":1}\n%.0s' {1..1000} && echo '{"a":1,"late":1}'; } >in.jsonl
    dfile_flow -i in.jsonl '( unique ) ( group ( n ( count ) ) )' | prints n 2
    fails "key 'late'" dfile_flow -i -:jsonl -o out.csv '( unique ) ( group ( n ( count ) ) )' < <(cat in.jsonl)
    dfile_flow -i in.jsonl '( unique a ) ( group ( n ( count ) ) )' | prints n 1
}

@test "an input with fill-empty may lack a field of a sort's key" {
    lines k 1 >a.csv
    lines k,x 2,a 3, >b.csv
    fails "unknown field 'x'" dfile_sort -k x -i a.csv -i b.csv -o -
    dfile_sort -k x -i a.csv:fill-empty -i b.csv -o - | prints k,x 1, 3, 2,a
}
