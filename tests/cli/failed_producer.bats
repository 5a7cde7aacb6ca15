#!/usr/bin/env bats
# A tool that fails ends its output pipes with a mark, and whatever reads them fails too.
# shellcheck disable=SC2016 # $fields are the filter's
load common

FAILED='the program writing this input failed'

setup() {
    common_setup
    { echo k,v && seq 60000 | sed 's/$/,"some, text"/'; } >good.csv
    { cat good.csv && echo 1,2,3; } >bad.csv
    echo old >history.csv
}

# refused DFILE: a sort of it fails, even with --rejects, and replaces nothing.
refused() {
    fails "$FAILED" timeout 20 dfile_sort --rejects rejects -k k -i "$1" -o history.csv
    holds history.csv old
}

@test "every format on standard output is refused, early or late" {
    lines k v >kv.cfg
    lines 'plain:|:10::kv.cfg:-' 'escaped:|:10:\:kv.cfg:-' 'packed::::kv.cfg:-' >dfile.cfg
    for stream in - -:unload -:encoding=UTF-16 "-:encoding=$EBCDIC" plain escaped packed; do
        refused "$stream" < <(dcat -o "$stream" bad.csv)
        refused "$stream" < <(dcat -o "$stream" missing.csv)
    done
    refused plain < <(dcat bad.csv)
    refused - < <(dfile_sort --no-such-option -k k -i good.csv -o -)
    refused - < <(dcat --strict -x '( where ( > $v 1 ) )' -o - good.csv)
    refused - < <(dcat -o - bad.csv | dcat -o - - | dfile_transform -c /dev/null -i - -o -)

    refused - < <(dfile_flow -i missing.csv '( limit 1 )')

    lines k:1:6:R v:7:12:R >fixed.ctl
    fails "$FAILED" fixed2dfile -c fixed.ctl -i - -o history.csv \
        < <(dfile2fixed -c fixed.ctl -i bad.csv -o -)
    fails "$FAILED" nsplit -n 2 -i - -o 'piece%d' < <(dcat -o - bad.csv)
}

@test "the pipes that a control file or a flow names are marked, and no others" {
    control='( ( order-by ( k ) ) ( sort ( dfile missing.csv ) ) ( output ( dfile %s ) ) )'
    flow='( read missing.csv ) ( divert ( = $k 1 ) %s ) ( write out.csv )'
    mkfifo fifo.csv
    # shellcheck disable=SC2059 # they are formats
    for target in fifo.csv out2.csv -; do
        printf "$control" "$target" >sort.ctl
        printf "$flow" "$target" >flow.ctl
        for command in 'dfile_sort -c sort.ctl' 'dfile_flow -c flow.ctl'; do
            case $target in
            -) refused - < <($command) ;;
            out2.csv) [[ -z $($command || true) ]] ;;
            *) refused fifo.csv < <($command) ;;
            esac
        done
    done
}

@test "a compressed FIFO is refused, by us and by its decompressor" {
    for pair in csv:cat csv.gz:gzip csv.zst:zstd csv.xz:xz csv.bz2:bzip2; do
        fifo=fifo.${pair%:*}
        mkfifo "$fifo"
        for input in bad.csv missing.csv; do
            dcat -o "$fifo" "$input" 3>&- &
            refused "$fifo"
            wait $! || true
        done
        dcat -o "$fifo" good.csv 3>&- &
        dcat -o - "$fifo" | cmp - good.csv
        [[ $pair != *:cat ]] || continue
        dcat -o "$fifo" bad.csv 3>&- &
        run ! "${pair#*:}" -t <"$fifo"
        wait $! || true
    done
}

@test "the mark is found amid a stream, in a saved one, and under another compressor" {
    refused - < <(dcat -o - bad.csv || tail -n +2 good.csv)
    dcat -o - bad.csv | tee saved.csv | gzip >saved.csv.gz
    refused saved.csv
    refused saved.csv.gz
    refused - < <(head -c -20 saved.csv && sleep 0.1 && tail -c 20 saved.csv)
    lines k "\"dfile: $FAILED\"" >mention.csv
    quietly dcat - < <(cat mention.csv)
}

# unclosed: the CSV on standard input ends within quotes, however forgiving its reader.
unclosed() {
    python3 -c '
import csv, io, sys
text = sys.stdin.read()
assert list(csv.reader(io.StringIO(text + "\nafter\n")))[-1] != ["after"]'
}

@test "a signal leaves the mark, even in a full pipe that nobody reads" {
    mkfifo fifo.csv slow.csv
    for threads in 1 4; do
        dcat --threads $threads -o fifo.csv good.csv 3>&- &
        exec 5<fifo.csv
        head -c 100 <&5 >saved.csv
        kill -TERM $!
        wait $! || (($? == 143))
        cat <&5 >>saved.csv
        exec 5<&-
        refused saved.csv
        unclosed <saved.csv
    done

    # It is still waiting for its input's header.
    dcat -o - slow.csv >fifo.csv 3>&- &
    exec 5<fifo.csv 6>slow.csv
    kill -TERM $!
    refused - <&5
    dcat -o - bad.csv | unclosed
}

@test "no mark goes where the tool was not writing, or after a success" {
    [[ -z $(dcat -o out.csv bad.csv || true) ]]
    run ! sh -c 'dcat -o - missing.csv >file'
    holds file
    [[ $(dcat --version) == 'dcat (DFILE Tools) '*'vector instructions: '+([a-z0-9]) ]]
    dcat -o - good.csv | cmp - good.csv
}
