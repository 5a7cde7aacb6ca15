#!/usr/bin/env bats
# shellcheck disable=SC2016 # the commands' own shells expand these
# shellcheck disable=SC2154 # bats sets stderr
load common

teardown() {
    touch go # ends any command that is held
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
    for _ in {1..1000}; do
        if "$@"; then return; fi
        sleep 0.02
    done
    false
}

# A command that notes its item, and holds the one named "slow" until the file "go" exists.
HELD=(sh -c 'echo "$1" >>ran; [ "$1" = slow ] || exit 0
    echo $$ >pid; until [ -e go ] || [ ! -e pid ]; do sleep 0.02; done' -)
EXIT=(sh -c 'echo "$1" >>ran; exit "$1"' -)

start_held() {
    dfile_each "$@" in "${HELD[@]}" 3>&- &
    instance=$!
    eventually test -s pid
}

# takes_over FILE: a run of `true` leaves no item in progress.
takes_over() {
    dfile_each "$1" true && ! grep -qF ... "$1.uniproc"
}

@test "each line's fields follow the arguments, and its status is recorded" {
    lines $'a\tb c' $'\td\t' '' '$(touch x) *' >in
    quietly dfile_each in printf '[%s]' first
    [[ $output == '[first][a][b c][first][][d][][first][][first][$(touch x) *]' ]]
    holds in.uniproc '  0' '  0' '  0' '  0'
    [[ $(echo *) == 'in in.uniproc' ]]
}

@test "placeholders" {
    expands() {
        rm -f in.uniproc
        quietly dfile_each in printf '[%s]' "${@:2}"
        [[ $output == "$1" ]]
    }
    lines $'a\t{1}\tc d' >in
    expands $'[<a\t{1}\tc d>]' '<{}>'
    expands '[c d/a.{1}]' '{3}/{1}.{2}'
    expands '[a][{1}][c d][end]' '{@}' end
    expands '[c d][a][][a]' '{3,1,9,1}'
    expands '[][][]' '{4}' '{0}' '{99999999999999999999999}'
    expands '[{a}]' '{{1}}'
    expands '[x{@}][x{1,2}][{1,}][{x}][{][a][{1}][c d]' 'x{@}' 'x{1,2}' '{1,}' '{x}' '{'
}

@test "the command may come from the data, and one that is not found fails its item" {
    skip_if_emulated
    lines $'echo\thello' no-such-program false >in
    run -1 --separate-stderr dfile_each in '{@}'
    [[ $output == hello && $stderr == *'in:2: cannot run no-such-program'* ]]
    holds in.uniproc '  0' 127 '  1'
}

@test "a mistyped command uses up no item" {
    skip_if_emulated
    lines a b >in
    fails 'cannot run no-such-program' dfile_each in no-such-program
    quietly dfile_each in echo
    [[ $output == $'a\nb' ]]
}

@test "the environment gives the item's numbers" {
    lines a b >in
    dfile_each in sh -c 'echo $UNIPROC_DATANUM $UNIPROC_DATANUM_1INDEX $UNIPROC_TOTALNUM "$@" |
        tee output-$UNIPROC_DATANUM' -- >out
    holds out '0 1 2 a' '1 2 2 b'
    holds output-1 '1 2 2 b'
}

@test "CRLF, a BOM and a missing last newline" {
    printf '\xef\xbb\xbfa\r\nb\r\nc' >in
    touch -t 202001010000 in
    quietly dfile_each in printf '[%s]'
    [[ $output == '[a][b][c]' ]]
    printf '\nd\n' >>in
    quietly dfile_each in printf '[%s]'
    [[ $output == '[d]' ]]
}

@test "exit codes and signals are recorded, and a failure does not stop the rest" {
    lines 'exit 0' 'exit 3' 'exit 255' 'kill -TERM $$' 'exit 42' >in
    fails 'in:2: *status 3 (4 of 5 items failed); --retry' dfile_each in sh -c
    holds in.uniproc '  0' '  3' 255 '!0f' ' 42'
}

@test "it exits 1 while any item has failed, on a later run too" {
    lines 0 3 >in
    run -1 dfile_each in "${EXIT[@]}"
    fails 'in: 1 item failed in another run; --retry' dfile_each in "${EXIT[@]}"
    echo 0 >>in
    fails '1 item failed' dfile_each --errexit in "${EXIT[@]}"
    holds ran 0 3 0
    quietly dfile_each --retry in true
    quietly dfile_each in false
}

@test "the frozen state file: a plain run, --retry and --failed" {
    takes() {
        cp "$ROOT"/tests/frozen/each-items* .
        chmod u+w each-items.uniproc
        local code=0
        dfile_each "${@:2}" each-items echo >out || code=$?
        ((code == $1))
    }
    takes 1
    holds out interrupted untouched 'past the end'
    holds each-items.uniproc '  0' '  3' '!0f' '  0' '  0' 255 '  0'
    takes 0 --retry
    holds out failed killed interrupted untouched 'failed with 255' 'past the end'
    takes 0 --failed
    holds out failed killed interrupted 'failed with 255'
    takes 1 -n 0 --summary 2>err
    holds <(head -n 1 err) 'total: 7, completed: 1, in-progress: 1, failed: 3, pending: 2'
}

@test "--retry tries once, and leaves alone what failed after it began" {
    lines 1 2 >in
    run -1 dfile_each in "${EXIT[@]}"
    run -1 dfile_each --retry in "${EXIT[@]}"
    holds ran 1 2 1 2

    rm ran in.uniproc
    lines slow other >in
    start_held --retry
    run -1 dfile_each in false
    touch go
    wait "$instance" || (($? == 1))
    holds ran slow
}

@test "an item that runs twice appends once, given an id as the manual says" {
    lines n 1 | tee a.csv >b.csv
    lines a.csv b.csv >in
    for state in '' '...'; do
        echo -n "$state" >in.uniproc
        dfile_each in dfile_sort --append --once {} -k n -i {} -o ledger.csv
    done
    holds ledger.csv n 1 1
}

@test "-1 and -n" {
    seq 6 >in
    [[ $(dfile_each -1 in echo) == 1 ]]
    [[ $(dfile_each -n 2 in echo) == $'2\n3' ]]
    [[ $(dfile_each -j 8 -n 2 in echo | sort) == $'4\n5' ]]
    holds in.uniproc '  0' '  0' '  0' '  0' '  0'
}

@test "--errexit stops with the command's code" {
    lines 'exit 0' 'exit 7' 'kill -KILL $$' 'exit 0' >in
    exits 7 'in:2: ' dfile_each --errexit in sh -c
    exits 137 'in:3: ' dfile_each --errexit in sh -c
    holds in.uniproc '  0' '  7' '!09'
}

@test "--verbose, its halves and --debug write to stderr" {
    lines a b c d >in
    for option in --verbose --show-progress --show-data --debug; do
        dfile_each -1 "$option" in true 2>>err
    done
    holds err 'dfile_each: item 1 of 4: a' 'dfile_each: item 2 of 4' 'dfile_each: c' \
        'dfile_each: in:4: taken'
}

@test "-j runs that many at once, and no more" {
    seq 5 >in
    dfile_each -j 3 in sh -c 'until [ -e go ]; do sleep 0.02; done' 3>&- &
    eventually test -s in.uniproc.2
    sleep 0.2
    holds in.uniproc ... ... ...
    touch go
    wait $!
    holds in.uniproc '  0' '  0' '  0' '  0' '  0'
}

@test "several instances run each line once, with either kind of lock" {
    seq 150 >in
    for option in --retry --quasilock; do
        rm -f in.uniproc
        instances=()
        for jobs in 1 2 3; do
            dfile_each -j "$jobs" "$option" in echo >>"ran$option" 3>&- &
            instances+=($!)
        done
        for pid in "${instances[@]}"; do wait "$pid"; done
        sort -n "ran$option" | cmp - in
        [[ $(echo in*) == 'in in.uniproc' ]]
    done
}

@test "lines added during the run are run, but half a line is not" {
    lines slow >in
    start_held 2>err
    printf 'b\nha' >>in
    touch go
    wait "$instance"
    holds ran slow b
    grep -q 'in:3: the line was added without a newline' err
    echo lf >>in
    [[ $(dfile_each in echo) == half ]]
}

@test "a killed instance's item is run again, but not beside its command" {
    lines slow b >in
    start_held
    kill -KILL "$instance"
    wait "$instance" || true
    [[ $(dfile_each --retry in echo) == b ]]
    holds in.uniproc ... '  0'
    touch go
    eventually takes_over in
    [[ $(echo in*) == 'in in.uniproc' ]]
}

@test "nor beside a child of its command, nor a command that closed its descriptors" {
    wait='touch ready; until [ -e go ] || [ ! -e ready ]; do sleep 0.02; done'
    for script in "($wait) & wait" "exec 10>&- 11>&- 12>&-; $wait"; do
        rm -f go ready in.uniproc
        lines "$script" >in
        dfile_each in bash -c 3>&- &
        eventually test -e ready -a -s in.uniproc.0
        read -r command _ <in.uniproc.0
        kill -KILL $!
        wait $! || true
        if [[ $script == '('* ]]; then kill -KILL "$command"; else flock -n in.uniproc.0 true; fi
        [[ -z $(dfile_each in echo) ]]
        touch go
        eventually takes_over in
    done
}

@test "an instance goes back for an item that it had passed" {
    lines slow b >in
    start_held
    dfile_each in sh -c 'echo "$1" >>second; [ "$1" = slow ] && exit
        kill -KILL "$0" "$(cat pid)"; flock in.uniproc.0 sleep 0.1' "$instance"
    holds second b slow
    holds in.uniproc '  0' '  0'
}

@test "TERM reaches the command, whose item is run the next time" {
    lines a slow c >in
    start_held
    kill -TERM "$instance"
    wait "$instance" || code=$?
    [[ $code == 143 ]]
    run ! kill -0 "$(cat pid)"
    holds in.uniproc '  0' ...
    eventually takes_over in
}

@test "a signal reaches all that a command has started, but not a finished item's daemon" {
    ended() { ! grep -qs '^State:.[^Z]' "/proc/$(<"$1")/status"; }
    lines daemon held >in
    for signal in TERM INT; do
        rm -f in.uniproc ./*.pid
        # A background job is started with INT ignored.
        env --default-signal=INT dfile_each in sh -c '(sleep 600 & echo $! >"$1.pid")
            [ "$1" = daemon ] || { sh -c "sleep 600 & echo \$! >deep.pid; wait" & wait; }' - 3>&- &
        eventually test -s deep.pid
        kill "-$signal" $!
        wait $! || true
        eventually ended deep.pid
        eventually ended held.pid
        run ! ended daemon.pid
        kill "$(<daemon.pid)"
    done
}

@test "a list whose finished lines have changed is refused" {
    lines 0 1 00 >in
    run -1 dfile_each -n 2 in "${EXIT[@]}"
    cmp .in.uniproc.crc "$ROOT/tests/frozen/each-checksums"
    lines 2 0 1 00 >in
    fails 'in:1: this is not the line that was run*remove in.uniproc' dfile_each in "${EXIT[@]}"
    printf '\xef\xbb\xbf0\r\n000\r\n0000\r\n' >in
    fails 'in:2: *--retry' dfile_each in "${EXIT[@]}"
    quietly dfile_each --retry in "${EXIT[@]}"
    holds ran 0 1 000 0000

    rm .in.uniproc.crc
    chmod 660 in.uniproc
    quietly dfile_each in false
    [[ $(stat -c %a .in.uniproc.crc) == 660 ]]
    lines 0 000 5 >in
    fails 'in:3: this is not' dfile_each in true
    rm in.uniproc
    quietly dfile_each -1 in true
    quietly dfile_each in true
}

@test "uniproc's spellings are options only before the file" {
    lines a b >in
    dfile_each -j 1 -sp -sd -ss --show-summary --oneshot in echo -ss >out 2>err
    holds out '-ss a'
    holds err 'dfile_each: item 1 of 2: a' \
        'total: 2, completed: 1, in-progress: 0, failed: 0, pending: 1'
}

@test "signals that it was started to ignore are ignored, by its commands too" {
    skip_if_emulated
    lines a b >in
    (trap '' HUP INT && dfile_each in sh -c 'kill -HUP $PPID $$; kill -INT $PPID $$')
    holds in.uniproc '  0' '  0'
}

@test "a closed pipe ends the run quietly, and fails no item" {
    lines a b c >in
    dfile_each in yes 2>err | head -n 1 >out
    holds out a
    holds err
    holds in.uniproc ...
}

@test "--quasilock names the holder, and never breaks a lock" {
    lines slow b >in
    start_held --quasilock
    [[ $(cat in.uniproc.0) == "$instance "+([0-9])" $(uname -n)" ]]
    kill -KILL "$instance" "$(cat pid)"
    [[ $(dfile_each --quasilock in echo) == b ]]
    rm in.uniproc.0

    touch in.uniproc.lock
    dfile_each --quasilock in echo >out 3>&- &
    sleep 0.2
    holds out
    rm in.uniproc.lock
    wait $!
    holds out slow
}

@test "a line that cannot be an argument fails alone" {
    skip_if_emulated
    { printf 'a\0b\n' && head -c 3000000 /dev/zero | tr '\0' x && printf '\nc\n'; } >in
    run -1 --separate-stderr dfile_each in echo
    [[ $output == c && $stderr == *'in:1: a NUL'*'in:2: cannot run echo: Argument list'* ]]
    holds in.uniproc 126 126 '  0'
    head -c 5000000 /dev/zero >long
    echo >>long
    fails 'long:1: the line is longer than the limit' dfile_each long true
}

@test "a state file that is damaged or belongs to another input is refused" {
    lines a b c >in
    lines '  0' 0 '  0' >in.uniproc
    fails 'in.uniproc:2: *not a status' dfile_each in touch
    lines '   ' '  0' '  0' '  0' >in.uniproc
    fails 'more lines than in' dfile_each in touch
    [[ ! -e a ]]
    printf '  0' >in.uniproc
    quietly dfile_each in true
    holds in.uniproc '  0' '  0' '  0'
}

@test "an input that shrinks ends the run" {
    lines a b >in
    fails 'in: the file shrank' dfile_each in sh -c ': >in'
}

@test "wrong command lines and inputs" {
    misused 'INPUTFILE and COMMAND are required' dfile_each in
    misused 'options go before INPUTFILE' dfile_each in --retry true
    misused '-j: ' dfile_each -j 0 in true
    fails 'in: cannot open' dfile_each in true
    mkfifo pipe
    fails 'pipe: not a regular file' dfile_each pipe true
    printf '\xff\xfea\0\n\0' >wide
    fails 'wide: *UTF-16' dfile_each wide true
    [[ $(echo *) == 'pipe wide' ]]
    : >empty
    quietly dfile_each empty false
}

@test "an item does not become part of a shell's script" {
    lines 'two words' 'R&D' "O'Neil" '$12' >list
    # shows SCRIPT LINE...: the items that it runs print these, and the others fail.
    shows() {
        rm -f list.uniproc .list.uniproc.crc
        run --separate-stderr dfile_each list sh -c "$1"
        [[ $status == 1 && $stderr == *'the shell would read the'*'pass it as an argument'* ]]
        echo "$output" | prints "${@:2}"
    }
    shows 'echo {}' 'two words'
    shows 'echo "{}"' 'two words' 'R&D' "O'Neil"
    shows "echo '{1}'" 'two words' 'R&D' '$12'
    holds list.uniproc '  0' '  0' 126 '  0'
    dfile_each -f list sh -c 'echo "$1"' sh {} | prints "O'Neil"
    lines 'echo a && echo b' >commands
    dfile_each commands sh -c {} | prints a b
}
