#!/usr/bin/env bats
# A producer is signalled at many moments. Its consumer has all the records, or fails.
load ../cli/common

@test "whenever the signal comes, the consumer never publishes a part" {
    { echo k,v && seq 1000000 | sed 's/$/,"some, text"/'; } >in.csv
    RANDOM=5
    local refused=0
    for ((n = 0; n < 200; n++)); do
        fifo=fifo$n.csv
        ((n % 4)) || fifo+=.gz
        ((n % 4 != 1)) || fifo+=.zst
        mkfifo "$fifo"
        rm -f out.csv
        dcat --threads $((1 + n % 3)) -o "$fifo" in.csv 3>&- &
        producer=$!
        exec 5<"$fifo" # it returns once the producer has the FIFO open
        ln -s /dev/stdin "link$fifo"
        # Unlike a FIFO, a pipe can be opened after its writer has gone.
        cat <&5 3>&- | dcat --rejects rejects -o out.csv "link$fifo" 2>said 3>&- &
        exec 5<&-
        sleep "0.0$((RANDOM % 8 + 2))"
        kill -TERM $producer || true
        if wait $!; then
            cmp in.csv out.csv
        else
            grep 'the program writing this input failed' said
            refused=$((refused + 1))
        fi
        wait $producer || true
    done
    ((refused > 0))
}
