#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the filter's
load common

# passes CONDITION ID...: of the records in t.csv, exactly these pass.
passes() {
    quietly dcat -f id -x "( where $1 )" t.csv
    echo "$1 gave: $output"
    [[ ${output//$'\n'/ } == "${*:2}" ]]
}

@test "the manual's kinds of filter" {
    lines id,emp,state,zip,sold,held,day,feature \
        1,00012345,TN,10001,0,0,20260531,lcib 2,12345,NY,06777,2,0.0,20260601,xLCiBx \
        3,7,CA,6777,0,1.5,20260630,VM 4,,IL,99999,3,4,20260701, >t.csv
    passes "( = \$emp '00012345 )" 1
    passes '( = $emp 00012345 )' 1 2
    passes '( or ( in $state ( TN AR IL ) ) ( in $zip ( 35035 06777 ) ) )' 1 2 4
    passes '( and ( or ( > $sold 0.0 ) ( > $held 0.0 ) ) ( or ( = $sold 0.0 ) ( = $held 0.0 ) ) )' 2 3
    passes '( and ( in $sold ( 0 3 M ) ) ( not ( = $id 1 ) ) ( not ( = $feature VM ) ) )' 4
    passes '( AND ( NOT ( OR ( LIKE $feature [lL][cC][iI][bB] ) ( LIKE $STATE ^I ) ) ) )' 3
    passes "( and ( >= \$day '20260601 ) ( <= \$day '20260630 ) )" 2 3
    passes "( not ( = \$emp ' ) )" 1 2 3
}

@test "a bare number asks for numbers, and text for bytes" {
    lines id,a,b 1,9,10 2,10,9 3,1.0e1,10.0 '4, 10 ,' >t.csv
    passes '( = $a 10 )' 2 3 4
    passes '( = $a "10" )' 2
    passes '( = $a 1.0e1 )' 3
    passes "( > \$a '10 )" 1
    passes '( < 9.5 $a )' 2 3 4
    passes '( < $a $b )' 1
    passes '( < ( text $a ) $b )' 2 3
    passes '( < ( number $a ) ( number $b ) )' 1
    passes '( = $a ( number $b ) )' 3
    passes '( != $b 9 )' 1 3 4
    passes '( not ( = $b 9 ) )' 1 3 4
    passes '( in $a ( 9 10.0 ) )' 1 2 3 4
}

@test "numbers are exact" {
    lines id,n 1,7300000000000000101 2,7300000000000000102 3,0.1 4,-0.1 5,99999999 >t.csv
    passes '( = $n 7300000000000000102 )' 2
    passes '( < $n 0.10000000000000000000001 )' 3 4
    passes '( > $n -.1 )' 1 2 3 5
    passes '( >= $n 99999999.5 )' 1 2
    echo 6,1e38 >>t.csv
    fails "t.csv: record 6 (line 7): field n: '1e38' overflows" dcat -x '( where ( > $n 0 ) )' t.csv
}

@test "constants may hold any character" {
    lines id,v '1,a (b)' '2,$v' '3,"say ""x"""' "4,'q" 5,a_long_value_of_many_bytes >t.csv
    passes '( = $v a\ \(b\) )' 1
    passes '( = $v "a (b)" )' 1
    passes '( = $v "$v" )' 2
    passes '( = $v "say \"x\"" )' 3
    passes "( in \$v ( ''q a_long_value_of_many_bytes a_long_value ) )" 4 5
}

@test "a word is unequal to a number, and has no order beside one" {
    lines id,n 1,5 2,five 3, 4,5x 5,6 >t.csv
    passes '( != $n 6 )' 1 2 3 4
    fails "record 2*field n: 'five' is not a number" dcat -x '( where ( < $n 6 ) )' t.csv
}

# mistaken CONDITION PATTERN
mistaken() {
    fails "$2" dcat -x "( where $1 )" t.csv
}

@test "constants that seem meant otherwise are refused, until they are spelt out" {
    lines id,v 1,+5 '2,"1,000"' '3,a|b' >t.csv
    for constant in 1,000 2,5 +5 -1.000,50; do
        mistaken "( > \$v $constant )" "'$constant' is not a number here"
    done
    mistaken '( in $id ( 1,2 ) )' "'1,2' is not a number here"
    passes "( or ( = \$v '+5 ) ( = \$v \"1,000\" ) ( = \$v , ) )" 1 2
    mistaken "( = \$v 'TN' )" 'double quotes'
    mistaken '( = ( upper v ) A )' 'write $v for its value, or "v" for the word'
    passes '( = ( upper "v" ) "V" )' 1 2 3
    mistaken "( = ip ' )" 'this compares constants'
    passes '( = "ip" "" )'
    mistaken '( >= $v 01/02/2026 )' "'01/02/2026' can be read in two ways"
    fails "is written '( where ( > \$price 500 ) )'" dcat -x 'price > 500' t.csv
    fails 'the operator comes first' dcat -x '( where ( $id > 500 ) )' t.csv
    dcat --help | grep -q 'operators are = !='
}

@test "a code that looks like a huge number is simply not equal" {
    lines id,v 1,002272 2,98E743 >t.csv
    passes '( = $v 002272 )' 1
    passes '( != $v 002272 )' 2
    passes '( or ( = $v 2272 ) ( = $v 5 ) )' 1
    passes '( and ( != $v 2272 ) ( != $v 5 ) )' 2
}

@test "many equalities mean what they say" {
    lines id,n,s 1,7.50,x5 2,-3,x 3,,x999 4,1.0e3,y 5,0.0,x >t.csv
    passes "( or $(printf '( = $s x%s ) ' {1..1000}) ( = 7.5 \$n ) ( = \$n '-3 ) ( = \$n 1000.00 ) )" 1 2 3 4
    passes "( and $(printf '( != $n %s ) ( != $s x%s ) ' {1..1000}{,}) )" 2 5
    echo 6,n/a,x >>t.csv
    passes '( or ( = $n 1 ) ( = $n 2 ) ( = $n 0 ) )' 5
    passes '( and ( != $n 1 ) ( != $n 2 ) ( != $n 0 ) )' 1 2 3 4 6
}

@test "a faulty filter is refused with its place" {
    lines id,name >t.csv
    refuses() {
        lines '( where' "  $1" >f
        fails "f:$2" dcat -x f t.csv
    }
    refuses '( not ( = $id 1 ) )' '1:1: unbalanced parentheses'
    refuses '( = $nmae x ) )' "2:7: t.csv: unknown field 'nmae'; did you mean name?"
    refuses '( lik $name x ) )' "2:5: unknown operator 'lik'; did you mean like"
    refuses '( = $id ) )' '2:3: expected ( = A B )'
    refuses '( in id ( 1 ) ) )' '2:8: id is the name of a field'
    refuses '( in $id 1 2 ) )' '2:3: expected ( in $FIELD'
    refuses '( like $name "\(" ) )' '2:16: *regular expression'
    refuses '( not ( = $id 1 ) ( = $id 2 ) ) )' '2:3: expected ( not CONDITION )'
    refuses '( = $id 1 ) ( = $id 2 ) )' '1:1: expected ( where CONDITION )'
    refuses '( = ( number $id ) x ) )' "2:3: 'x' is not a number"
    fails 'missing: cannot open' dcat -x missing t.csv
}

@test "a filter nested to the limit runs on the workers" {
    { echo id; seq 100000; } >t.csv
    passes "$(printf '( or %.0s' $(seq 254)) ( = \$id 99999 ) $(printf ') %.0s' $(seq 254))" 99999
}

@test "random filters agree with SQLite" {
    awk 'function pick(list,  n, all) { n = split(list, all, ","); return all[1 + int(rand() * n)] }
        function word() { return pick("a,ab,b,B,abcdefg,abcdefgh,abcdefghi,10,9,z") }
        function number() { return pick("0,1,-1,2.5,2.50,-2.25,010,.125,123456789,1000.5") }
        function condition(depth,  kind, op, a, b, text, sql) {
            kind = int(rand() * (depth > 0 ? 9 : 5)); op = pick("=,!=,<,<=,>,>="); a = word(); b = word()
            if (kind == 0) { SQL = "s " op " \047" a "\047"; return "( " op " $s \047" a " )" }
            if (kind == 1) { SQL = "s " op " t"; return "( " op " ( text $s ) $t )" }
            if (kind == 2) { SQL = "t IN (\047" a "\047,\047" b "\047)"; return "( in $t ( " a " " b " ) )" }
            if (kind == 3) { SQL = "instr(t,\047" a "\047)"; return "( like $t " a " )" }
            if (kind == 4) { a = number(); SQL = "iif(n=\047\047," (op == "!=") "," a op "n+0)"; return "( " op " " a " $n )" }
            text = condition(depth - 1); sql = SQL
            if (kind == 5) { SQL = "(NOT " sql ")"; return "( not " text " )" }
            op = pick("and,or"); text = text " " condition(depth - 1)
            SQL = "(" sql " " op " " SQL ")"; return "( " op " " text " )"
        }
        BEGIN {
            srand(7); print "id,s,t,n" >"t.csv"
            for (i = 1; i <= 700; i++) print i "," word() "," word() "," (rand() < .1 ? "" : number()) >"t.csv"
            for (i = 1; i <= 80; i++) {
                print "( where " condition(4) " )" >"filters"
                print "SELECT \047id\047; SELECT id FROM t WHERE " SQL ";" >"queries"
            }
        }'
    sqlite3 :memory: '.import --csv t.csv t' '.read queries' >expected
    while read -r filter; do dcat -h -f id -x "$filter" t.csv; done <filters | cmp - expected
    (($(wc -l <expected) > 10000))
}

@test "a newcomer's slips are named" {
    lines k,v a,10 a,9 >in.csv
    fails 'double quotes' dcat -x "( where ( = \$k 'a' ) )" in.csv
    quietly dcat -x "( where ( or ( = \$k 'a ) ( = \$k ' ) ( = \$k \"'a'\" ) ) )" in.csv
    fails 'written ( outer )' dfile_flow -i in.csv '( join in.csv ( on k v ) ( left ) )'
}
