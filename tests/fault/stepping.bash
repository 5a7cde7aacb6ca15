# What the proofs of transactions start from: an empty folder, syncing on, the stepper and the shim.
load ../cli/common

setup_file() {
    export STEPPER=$BATS_FILE_TMPDIR/stepper SHIM=$BATS_FILE_TMPDIR/shim.so
    cc -O1 -D_GNU_SOURCE -o "$STEPPER" "$ROOT/tests/fault/stepper.c"
    cc -O1 -D_GNU_SOURCE -shared -fPIC -o "$SHIM" "$ROOT/tests/fault/shim.c" -ldl
}

setup() {
    skip_if_sanitized
    skip_if_emulated
    skip_if_musl "the stepper knows where glibc's loader ends"
    common_setup
    export PATH=$PATH:$ROOT/tests/fault PYTHONDONTWRITEBYTECODE=1 DFILE_SYNC=1
}

teardown() {
    [[ -z ${IN_MEMORY:-} ]] || rm -rf "$IN_MEMORY"
}

# The stepper does no real syncs, so a folder in memory serves as well, and takes half the time.
work_in_memory() {
    [[ -w /dev/shm ]] || return 0
    IN_MEMORY=$(mktemp -d /dev/shm/dfile-test.XXXXXX)
    cd "$IN_MEMORY" || return
}
