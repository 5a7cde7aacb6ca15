#!/usr/bin/env bats
# shellcheck disable=SC2016 # the commands' own shells expand these
load ../cli/common

@test "eight instances run each line once, while more are appended" {
    count=$(repeats 2000 10000)
    total=$((count + count / 5))
    seq "$count" >in
    instances=()
    for instance in {1..8}; do
        dfile_each in echo >"ran.$instance" 3>&- &
        instances+=($!)
    done
    timeout 20 sh -c 'until [ -s ran.8 ]; do sleep 0.01; done'
    for first in $(seq $((count + 1)) 100 "$total"); do
        seq "$first" $((first + 99)) >>in
    done
    # The last lines were appended while there was still work.
    (($(wc -l <in.uniproc) < count))
    for instance in "${instances[@]}"; do wait "$instance"; done

    sort -n ran.* | cmp - <(seq "$total")
    [[ $(find . -name 'ran.*' -size +0 | wc -l) == 8 ]]
    [[ $(uniq -c in.uniproc) == *" $total   0" && $(echo in*) == 'in in.uniproc' ]]
}

@test "instances killed at random moments lose no item, and none runs beside itself" {
    seq 400 >in
    mkdir busy
    command=(sh -c 'mkdir "busy/$1" || echo "$1" >>overlaps
        sleep 0.02; echo "$1" >>ran; rmdir "busy/$1"' -)
    RANDOM=7
    for _ in {1..60}; do
        dfile_each -j 2 in "${command[@]}" 3>&- &
        sleep "0.0$((RANDOM % 5))$((RANDOM % 10))"
        kill -KILL $!
        wait $! || true
    done
    for _ in {1..100}; do
        dfile_each -j 8 in "${command[@]}"
        grep -qF ... in.uniproc || break
        sleep 0.1
    done

    [[ ! -e overlaps && $(uniq -c in.uniproc) == *' 400   0' ]]
    sort -nu ran | cmp - in
    # Some were run again; but a kill costs only the two that were running.
    (($(wc -l <ran) > 400 && $(wc -l <ran) <= 400 + 2 * 60))
}

@test "the bytes read for each item do not grow with the file" {
    [[ -r /proc/self/io ]] || skip "the system does not count reads"
    bytes_for_50_items() {
        seq "$1" >"in$1"
        awk -v count=$(($1 / 2)) 'BEGIN { while (count--) print "  0" }' >"in$1.uniproc"
        dfile_each -n 51 "in$1" sh -c 'grep rchar /proc/$PPID/io' |
            awk 'NR == 1 { first = $2 } END { print $2 - first }'
    }
    small=$(bytes_for_50_items 10000)
    large=$(bytes_for_50_items "$(repeats 200000 2000000)")
    ((small > 0 && large < 2 * small))
}
