# Loaded by every test file. Each test runs in an empty directory of its own, with the programs in
# DFILE_BIN (default: bin/) first in PATH.
# shellcheck disable=SC2154 # bats sets status, output and stderr
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)

# musl has only one EBCDIC code page. The two agree on letters and digits.
export EBCDIC=IBM037
[[ -z ${DFILE_MUSL:-} ]] || EBCDIC=IBM1047

common_setup() {
    export PATH=${DFILE_BIN:-$ROOT/bin}:$PATH LC_ALL=C CFGPATH=. DFILE_SYNC=0
    unset DFILE_THREADS DFILE_MEMORY DFILE_STRICT
    mkdir "$BATS_TEST_TMPDIR/work" "$BATS_TEST_TMPDIR/tmp"
    export TMPDIR=$BATS_TEST_TMPDIR/tmp
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    common_setup
}

# plain NAME FIELD...: adds a pipe-separated dfile, kept in NAME.dat, to the catalog.
plain() {
    echo "$1:|:10::$1.cfg:$1.dat" >>dfile.cfg
    printf '%s\n' "${@:2}" >"$1.cfg"
}

# lines LINE...: prints each on a line.
lines() {
    printf '%s\n' "$@"
}

# holds FILE LINE...: the file is exactly these lines.
holds() {
    if (($# == 1)); then
        diff -u /dev/null "$1"
    else
        lines "${@:2}" | diff -u - "$1"
    fi
}

# prints LINE...: standard input is exactly these lines.
prints() {
    diff -u <(lines "$@") -
}

# exits CODE PATTERN COMMAND...: it exits so, with one line on stderr in which the glob is found.
exits() {
    run --separate-stderr "${@:3}"
    echo "exit $status: $stderr"
    # shellcheck disable=SC2053 # the pattern is a glob
    [[ $status == "$1" && $stderr == *$2* && $stderr != *$'\n'* ]]
}

fails() { exits 1 "$@"; }
misused() { exits 2 "$@"; }

# quietly COMMAND...: it succeeds and says nothing on stderr. Its stdout is left in $output.
quietly() {
    run --separate-stderr "$@"
    echo "exit $status: $stderr"
    [[ $status == 0 && -z $stderr ]]
}

no_temporary_files() {
    [[ -z $(find . "$TMPDIR" -name '.dfile-*') && -z $(ls -A "$TMPDIR") ]]
}

# repeats QUICK FULL: prints how often to try something. make check-long asks for the full count.
repeats() {
    if [[ -n ${DFILE_TEST_LONG:-} ]]; then echo "$2"; else echo "$1"; fi
}

# seeds COUNT: the same, for seeded cases that the plain build gets in full in any case.
seeds() {
    if [[ -n ${DFILE_SANITIZED:-} ]]; then repeats $((($1 + 3) / 4)) "$1"; else echo "$1"; fi
}

# Sanitizers reserve terabytes of address space, so ulimit -v cannot be used with them.
skip_if_sanitized() {
    [[ -z ${DFILE_SANITIZED:-} ]] || skip "not under a sanitizer"
}

# Under qemu-user, posix_spawn cannot say why a program did not start, and signals that were ignored
# do not stay so.
skip_if_emulated() {
    [[ -z ${DFILE_EMULATED:-} ]] || skip "not under qemu"
}

on_musl() {
    [[ -n ${DFILE_MUSL:-} ]]
}

# skip_if_musl REASON: for what musl itself lacks.
skip_if_musl() {
    ! on_musl || skip "not with musl: $1"
}

# lacking WHAT: skips the test; or fails it, where the neighbours are known to be installed.
lacking() {
    [[ -z ${DFILE_NEIGHBOURS_REQUIRED:-} ]] || return
    skip "$1 is not installed; scripts/check installs it"
}

need_duckdb() {
    PATH=$PATH:$ROOT/build/duckdb/bin
    command -v duckdb >/dev/null || lacking duckdb
}

sql() {
    duckdb -init /dev/null -batch -bail -noheader -list -c "$1"
}
