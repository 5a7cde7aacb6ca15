# What the tests of transactions share: a ledger and a balance in two folders, a flow that posts to
# both, and ways to stop a run at a chosen point (see tests/fault/halt.c).
load common

setup_file() {
    export HALTER=$BATS_FILE_TMPDIR/halt.so
    cc -O1 -D_GNU_SOURCE -shared -fPIC -o "$HALTER" "$ROOT/tests/fault/halt.c"
}

setup() {
    common_setup
    mkdir a b
    lines k,v 1,old | tee a/ledger.csv >b/balance.csv
    lines k,v 2,new >in.csv
    # shellcheck disable=SC2034 # the tests use it
    POST=(dfile_flow -i in.csv '( write a/ledger.csv ( append ) ) ( write b/balance.csv )')
    STOPPED=
}

teardown() {
    [[ -z $STOPPED ]] || kill -KILL "$STOPPED" 2>/dev/null || true
}

needs_halting() {
    skip_if_sanitized
    skip_if_emulated
}

# halted 'CALL NAME SIGNAL' COMMAND...
halted() {
    LD_PRELOAD=$HALTER HALT=$1 "${@:2}"
}

# killed 'CALL NAME' COMMAND...: it dies of SIGKILL there.
killed() {
    local status=0
    halted "$1 9" "${@:2}" 2>/dev/null || status=$?
    ((status == 137))
}

# The folders go in the order of their inodes, so which file is renamed last is not known.
last_target() {
    if (($(stat -c %i a) < $(stat -c %i b))); then echo b/balance.csv; else echo a/ledger.csv; fi
}

first_target() {
    if [[ $(last_target) == a/* ]]; then echo b/balance.csv; else echo a/ledger.csv; fi
}

# half_post [OPTION...]: kills the posting between its two renames.
half_post() {
    killed "rename $(last_target)" "${POST[@]}" "$@"
    grep -q new "$(first_target)"
    holds "$(last_target)" k,v 1,old
}

# await COMMAND...: until it succeeds, for half a minute at most.
await() {
    for _ in {1..1500}; do
        "$@" && return
        sleep 0.02
    done
    false
}

is_stopped() {
    [[ $(cut -d ' ' -f 3 "/proc/$1/stat") == T ]]
}

# pause 'CALL NAME' COMMAND...: starts it, and returns once it has stopped there.
pause() {
    LD_PRELOAD=$HALTER HALT="$1 $(kill -l STOP)" "${@:2}" 3>&- &
    STOPPED=$!
    await is_stopped "$STOPPED"
}

resume() {
    kill -CONT "$STOPPED"
    wait "$STOPPED"
    STOPPED=
}

is_old() {
    holds a/ledger.csv k,v 1,old && holds b/balance.csv k,v 1,old
}

is_posted_once() {
    holds a/ledger.csv k,v 1,old 2,new && holds b/balance.csv k,v 2,new
}

# Nothing hidden is left but receipts.
is_clean() {
    diff -u /dev/null <(find "${@:-.}" -name '*.dfile-*' ! -name '*.dfile-receipt')
}

# at_once COUNT COMMAND...: all succeed. The command finds its number in N.
at_once() {
    local pids=() pid number
    for ((number = 1; number <= $1; number++)); do
        N=$number "${@:2}" 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || return; done
}
