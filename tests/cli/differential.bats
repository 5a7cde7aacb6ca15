#!/usr/bin/env bats
# Whole jobs against SQLite, with the layouts, formats, filter, keys, join, block size and thread
# count all drawn at random. TRIALS=1000 makes a longer search.
load common

pick() {
    shift $((RANDOM % $#))
    picked=$1
}

# catalog NAME FIELD...: in a random format and compression, with its fields in a random order.
catalog() {
    pick ':::' '|:10:' '9:10:' '|:10:92' ',:;:^' ';:10:|csv,header' '::|csv' '::|unload' '|:10:|header,skip=1'
    local columns=${picked%|[a-z]*} options=
    [[ $columns == "$picked" ]] || options=${picked##*|}
    [[ $columns != ::: ]] || columns=::
    pick '' '' .gz
    echo "$1:$columns:$1.cfg:$1.dat$picked:$options" >>dfile.cfg
    printf '%s\n' "${@:2}" | awk -v seed=$RANDOM 'BEGIN { srand(seed) } { print rand(), $0 }' |
        sort | cut -d ' ' -f 2 >"$1.cfg"
}

invent() {
    awk -v seed=$RANDOM -v rows="$1" -v header="$2" 'BEGIN {
        srand(seed); print header; split(",a,ab,B,a b,7,007,a_rather_long_key_1,a_rather_long_key_2", word, ",")
        for (i = 0; i < rows; i++) {
            cents = int(rand() * 200000) - 50000
            printf "%d,%s,%s,%s\n", i, word[1 + int(rand() * 9)], int(rand() * 12),
                rand() < 0.1 ? "" : sprintf(rand() < 0.5 ? "%.2f" : "%09.2f", cents / 100)
        }
    }'
}

# Each tool gets a block size and a thread count of its own.
randomly() {
    pick 1 17 300 5000 262144
    echo "DFILE_BLOCK_SIZE=$picked $*"
    DFILE_BLOCK_SIZE=$picked "$@" --threads $((1 + RANDOM % 4))
}

# shellcheck disable=SC2016 # $fields are the filter's
trial() {
    rm -f dfile.cfg ./*.dat*
    catalog left id a b x
    catalog right rid a b y
    catalog joined id a b x rid y
    pick 0 1 60 400
    invent "$picked" id,a,b,x >left.csv
    pick 0 5 40
    invent "$picked" rid,a,b,y >right.csv
    randomly dcat -o left left.csv
    randomly dcat -o right right.csv

    pick '( != $id none )|1' "( > \$x 99.5 )|x <> '' AND x + 0 > 99.5" "( not ( in \$a ( a ' ) ) )|a NOT IN ('a', '')"
    local filter=${picked%|*} condition=${picked#*|}
    pick a b a,b b,a
    local keys=$picked order=id
    pick 'I JOIN' 'O LEFT JOIN'
    local join=(dfile_join -k "$keys" -m "${picked%% *}" -f 'rid,y' -x "( where $filter )" -i left -j right -o joined)
    local joined="SELECT l.*, coalesce(rid, '') AS rid, coalesce(y, '') AS y
        FROM (SELECT * FROM l WHERE $condition) l ${picked#* } r USING ($keys)"
    if ((RANDOM % 2)); then
        randomly "${join[@]}" -H
    else
        randomly dfile_sort -k "$keys" -i left -o left
        randomly dfile_sort -k "$keys" -i right -o right --memory 10K
        randomly "${join[@]}"
        order=$keys,id
    fi
    dcat -f id,a,b,x,rid,y joined >got

    pick a 'b.a.n|b + 0' 'a.d,b|a DESC, b' 'a.a.h|a = "", a'
    local groups=${picked%|*} sorting=${picked#*|} fields
    fields=$(sed -E 's/\.[adnh]//g' <<<"$groups")
    local total=(dfile_agfunc -k "$groups" -c n -s 'x,total,%.2f' -M 'rid,last' -i joined -o totals.csv)
    if ((RANDOM % 2)); then
        randomly "${total[@]}" -H
    else
        randomly dfile_sort -k "$groups" -i joined -o joined
        randomly "${total[@]}"
    fi
    dcat -f "$fields,n,total,last" totals.csv >>got

    sqlite3 :memory: '.import --csv left.csv l' '.import --csv right.csv r' \
        "CREATE VIEW j AS $joined" "SELECT * FROM j ORDER BY $order + 0, rid + 0" \
        "SELECT $fields, count(*), iif(max(x) = '', '', printf('%.2f', sum(round(x * 100)) / 100)), max(rid)
         FROM j GROUP BY $fields ORDER BY ${sorting//\"/\'}" | diff - got
}

# Shown only for a test that fails. To test a trial's status would turn off set -e within it.
teardown() {
    cat log dfile.cfg || true
}

@test "random jobs agree with SQLite" {
    RANDOM=11
    for ((n = 0; n < ${TRIALS:-25}; n++)); do
        trial >log 2>&1
    done
}
