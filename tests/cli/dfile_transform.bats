#!/usr/bin/env bats
# shellcheck disable=SC1003,SC2016 # backslashes and dollars are the rules' own
load common

setup() {
    common_setup
    plain in v
    plain out v
}

# turns VALUE EXPECTED RULE...: the rules make the one value into the other.
turns() {
    lines "$1" >in.dat
    lines "${@:3}" >rules
    quietly dfile_transform -c rules -i in -o out
    holds out.dat "$2"
}

# refuses PATTERN RULE...
refuses() {
    echo old >out.dat
    lines "${@:2}" >rules
    fails "$1" dfile_transform -c rules -i in -o out
    holds out.dat old
    no_temporary_files
}

@test "the manual's example: dates and numbers get their punctuation, in fields of their own" {
    plain staff hired left tax_id phone
    plain card tax_id fmt_hired fmt_left fmt_tax_id fmt_phone
    lines '20190304 08h|20251130|900112222|5550104477' '19991231||n/a|555' >staff.dat
    cat >rules <<'EOF'
hired:B:^\(20[0-9][0-9]\)\([01][0-9]\)\([0-3][0-9]\):\2/\3/\1:fmt_hired
left:B:^\(20[0-9][0-9]\)\([01][0-9]\)\([0-3][0-9]\)$:\2/\3/\1:fmt_left
tax_id:B:^\([0-9]\{3\}\)\([0-9]\{2\}\)\([0-9]\{4\}\)$:\1-\2-\3:fmt_tax_id
phone:B:^\([0-9]\{3\}\)\([0-9]\{3\}\)\([0-9]\{4\}\)$:(\1) \2-\3:fmt_phone
EOF
    quietly dfile_transform -c rules -i staff -o card
    holds card.dat '900112222|03/04/2019 08h|11/30/2025|900-11-2222|(555) 010-4477' 'n/a|19991231||n/a|555'
}

@test "R matches the whole value and S every occurrence, both as plain text" {
    turns NY 'New York' 'v:R:NY:New York:'
    turns NYC NYC 'v:R:NY:New York'
    turns '' none 'v:R::none:'
    turns a.b.c 'a&\1b&\1c' 'v:S:.:&\1:'
    turns aaaaa bba 'v:S:aa:b:'
    turns ' a b ' ab 'v:S: ::'
}

@test "B and E replace the first match, which is the longest" {
    turns 'a1 b22' 'a<1> b22' 'v:B:[0-9][0-9]*:<&>:'
    turns abc '<ab>c' 'v:E:a|ab:<&>:'
    turns abc '<ab>c' 'v:E:a?(ab)?:<\0>:'
    turns b '[]b' 'v:E:(a)?(b):[\1]\2:'
    turns xyxy xy 'v:B:\(..\)\1:\1:'
    turns 'a+' $'&\\/\t' 'v:B:a+:\&\\\/\t:'
    turns abc 'abc!' 'v:E:$:!:'
}

@test "colons and backslashes" {
    turns 12:30 12h30 'v:S:\::h:'
    turns 1230 12:30 'v:E:^([[:digit:]]{2}):\1\::'
    turns 'key:value' value 'v:B:^[^:]*\:::'
    turns 'a\:b' 'a\-b' 'v:B:[\:]:-:'
    turns 'a\b' a/b 'v:S:\\:/:'
    turns 'a\b' a/b 'v:B:\\:/:'
    turns 'a\b\\c' 'ok' 'v:R:a\b\\c:ok:'
    turns '[' '(' 'v:S:[:(:'
}

@test "rules see earlier changes, and a named output keeps what an earlier rule set" {
    turns a c v:R:a:b: v:R:b:c:
    turns a '<b>' v:R:a:b:scratch 'scratch:E:.*:<&>:v'
    lines code,name 1,old 2,old 3,old >t.csv
    lines code:R:1:one:name code:R:2:two:NAME code:R:3:three:extra >rules
    quietly dfile_transform -c rules -i t.csv -o u.csv
    holds u.csv code,name,extra 1,one,1 2,two,2 3,3,three
}

@test "a control file from Windows, with comments and loose spelling" {
    turns a b $'\xef\xbb\xbf# note\r' $'\r' $' V : r :a:b\r'
}

@test "values are bytes" {
    printf 'a\0b\xe9\n' >in.dat
    lines 'v:E:b[^x]$:c:' 'v:S:a:z:' >rules
    if on_musl; then
        fails 'holds a NUL byte' dfile_transform -c rules -i in -o out
        skip "not with musl: its regexec cannot match past a NUL"
    fi
    dfile_transform -c rules -i in -o out
    printf 'z\0c\n' | cmp - out.dat
}

@test "a bad rule names its line, and changes nothing" {
    echo x >in.dat
    refuses "rules:2: in: unknown field 'vv'" '# note' vv:R:a:b:
    refuses "rules:1: out: unknown field 'w'" v:R:a:b:w
    refuses "the type 'X' is not R, S, B or E" v:X:a:b:
    refuses 'too few columns' v
    refuses 'too few columns' v:R:a
    refuses 'too many columns*a colon in one is' v:R:12:30:noon:v
    refuses 'the search is empty' v:S::b:
    refuses 'rules:1: bad regular expression' 'v:E:(a:b:'
    refuses 'bad regular expression' 'v:B:[a:b:'
    refuses 'no such group' 'v:B:(a):\1:'
    refuses 'unknown escape' 'v:B:a:\U&:'
    refuses 'unknown escape' 'v:B:a:b\'
    refuses 'rules: the control file has no rule' '# note'
    misused '-c CONTROL is required' dfile_transform -i in -o out
}

@test "a value that outgrows its format or the limit names its record" {
    lines y x >in.dat
    grow=v:S:x:$(printf 'x%.0s' {1..1000}):
    refuses 'in.dat: record 2: field v: *limit of 64 MiB' "$grow" "$grow" "$grow"
    echo 'packed::::v.cfg:packed.dat' >>dfile.cfg
    lines v >v.cfg
    lines "$grow" >rules
    fails 'in.dat: record 2: field v: a value of 1000 bytes' dfile_transform -c rules -i in -o packed
}

@test "random rules on random values agree with sed, at any thread count" {
    plain in n v w
    plain out n v w
    awk 'BEGIN {
        srand(1)
        for (n = 0; n < 2000; n++) {
            for (v = ""; rand() < 0.85;) v = v substr("aabb01-", 1 + int(rand() * 7), 1)
            print n "|" v "|" v
        }
    }' >in.dat
    for seed in {1..20}; do
        awk -v seed="$seed" '
            function any(list,  parts) { return parts[1 + int(rand() * split(list, parts, " "))] }
            function item() { return any("a b . [ab] [^a] [[:digit:]] -") (rand() < 0.5 ? any("* + ? {2} {1,2}") : "") }
            BEGIN {
                srand(seed)
                for (n = 0; n < 4; n++) {
                    type = any("R S B E E")
                    search = any("a b ab aa 0- b1")
                    new = any("a bb 0 -a")
                    if (type ~ /[BE]/) {
                        search = (rand() < 0.3 ? "^" : "") item() "(" item() (rand() < 0.3 ? "|" : "") item() ")" (rand() < 0.3 ? "$" : "")
                        new = any("\\1 &a& 0\\1\\1 b")
                    }
                    script = type == "R" ? "^" search "$" : search
                    print "s/" script "/" new "/" (type == "S" ? "g" : "") >"script.sed"
                    if (type == "B") gsub(/[(){}|+?]/, "\\\\&", search)
                    print "v:" type ":" search ":" new ":"
                }
            }' >rules
        cat rules
        DFILE_BLOCK_SIZE=4096 dfile_transform --threads $((1 + seed % 3)) -c rules -i in -o out
        cut -d '|' -f 2 in.dat | sed -E -f script.sed |
            paste -d '|' <(cut -d '|' -f 1 in.dat) - <(cut -d '|' -f 3 in.dat) | cmp - out.dat
    done
}

@test "a rule's target stops being a number, and other fields keep their types" {
    echo '( layout ( field qty ( integer ) ) ( field due ( decimal 2 ) ) )' >in.layout
    lines qty,due 0,1.5 7,2 >in.csv
    echo qty:R:0:none >rules
    dfile_transform -c rules -i in.csv:layout=in.layout -o -:jsonl |
        prints '{"qty":"none","due":1.50}' '{"qty":"7","due":2.00}'
}
