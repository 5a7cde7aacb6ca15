#!/usr/bin/env bats
# Nulls, empty strings and JSON's types, on their way through.
# shellcheck disable=SC2016 # $fields are the flow's
load common

@test "a value that is only carried is written as it came, by every step and tool" {
    DFILE_BLOCK_SIZE=4000 python3 "$BATS_TEST_DIRNAME/nulls_peer.py" 1 "$(repeats 600 90000)"
}

@test "what a join or a function leaves empty is null, though the inputs have none" {
    lines k,v 1, 2,x >in.csv
    lines k,w 2,y >side.csv
    dfile_flow -i in.csv -o -:pgcopy '( join side.csv ( on k ) ( outer ) ) ( compute ( u ( upper $v ) ) )' |
        prints $'1\t\t\\N\t\\N' $'2\tx\ty\tX'
    dfile_flow -i in.csv -o -:jsonl '( group ( by k ) ( m ( max $v ) ) )' | prints '{"k":"1","m":null}' '{"k":"2","m":"x"}'
}

@test "a group's key keeps its JSON type, and a changed field its object" {
    lines '{"on":true,"to":{"city":"a"}}' '{"on":false,"to":{"city":"b"}}' '{"on":true,"to":null}' >in.jsonl
    dfile_flow -i in.jsonl -o -:jsonl '( group ( by on ) ( n ( count ) ) ) ( sort on )' |
        prints '{"on":false,"n":1}' '{"on":true,"n":2}'
    dfile_flow -i in.jsonl -o -:jsonl '( limit 1 ) ( compute ( to.city ( upper $to.city ) ) ( a.b x ) ( to.zip 1 ) )' |
        prints '{"on":true,"to":{"city":"A","zip":1},"a.b":"x"}'
    lines '{"to":"x"}' '{"to":{"city":"a"}}' >both.jsonl
    dcat -o -:jsonl both.jsonl | prints '{"to":"x","to.city":null}' '{"to":null,"to.city":"a"}'
    printf '[{"a": [\n  1,\n  "b c"\n ]}]' | dcat -o -:jsonl -- -:json | prints '{"a":[1,"b c"]}'
}

@test "a workbook's empty strings make no row, and its empty record stays null" {
    lines '{"a":"","b":"x","c":null}' '{"a":null,"b":null,"c":null}' '{"a":null,"b":"","c":""}' >in.jsonl
    dcat -o t.xlsx in.jsonl
    dcat -o -:jsonl t.xlsx | cmp - in.jsonl
    load workbooks
    empty='<c t="str"><f>X</f><v></v></c>'
    workbooks make t.xlsx "S=$(lines "a|b|$empty" "$empty|$empty|$empty" "$empty|x|$empty")"
    dcat -o -:jsonl t.xlsx | prints '{"a":"","b":"x"}'
}

@test "a time in a known zone is an instant in COPY text" {
    lines t '2026-07-01 12:00:00' '2026-01-01T12:00:00.5+05:30' >in.csv
    echo '( layout ( field t ( time ) ) )' >t.layout
    dcat -o -:pgcopy in.csv:layout=t.layout,zone=Europe/Oslo | prints '2026-07-01 12:00:00+02' '2026-01-01 07:30:00.5+01'
    dcat -o -:pgcopy,zone=Asia/Kolkata in.csv:layout=t.layout,zone=UTC | prints '2026-07-01 17:30:00+05:30' '2026-01-01 12:00:00.5+05:30'
    echo '( layout ( field t ( time "%d/%m/%Y %H:%M %z" ) ) )' >t.layout
    lines t '01/02/2026 10:00 -0300' | dcat -o -:pgcopy -- -:layout=t.layout | prints '2026-02-01 13:00:00+00'
}

@test "nothing may follow the line that ends COPY text" {
    lines 1 '\.' 2 >in.pgcopy
    for size in 1 5 1000; do
        DFILE_BLOCK_SIZE=$size fails 'in.pgcopy: more follows the line' dcat --rejects bad -o out.csv in.pgcopy
    done
    lines '\.' 2 >in.pgcopy
    fails 'more follows the line' dcat in.pgcopy
    lines $'1\t2' '\.' '' >in.pgcopy
    dcat in.pgcopy | prints '1|2'
    lines a,b 3,4 >more.csv
    fails 'cannot append*remove that line' dfile_sort --append -k a -i more.csv -o in.pgcopy
}
