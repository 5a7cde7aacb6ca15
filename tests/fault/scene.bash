# What the fault and kill tests start from: small inputs that take several blocks, and old outputs.
load ../cli/common

setup_file() {
    export SHIM=$BATS_FILE_TMPDIR/shim.so
    cc -O1 -D_GNU_SOURCE -shared -fPIC -o "$SHIM" "$ROOT/tests/fault/shim.c" -ldl
}

setup() {
    skip_if_sanitized
    common_setup
    export PATH=$PATH:$ROOT/tests/fault PYTHONDONTWRITEBYTECODE=1 DFILE_THREADS=2 DFILE_BLOCK_SIZE=256
    export DFILE_SYNC=1 # or there would be no sync to fail
    awk 'BEGIN { print "k,v"; for (i = 0; i < 60; i++) printf "%02d,%d.5\n", i * 7 % 20, i }' >in.csv
    { echo k,v && tail -n +2 in.csv | sort; } >sorted.csv
    printf -v CACHE_KEY 0x7b%06x $$
    export CACHE_KEY
    mkdir out
    lines k,v 99,old | tee old.csv out/{0,1,a,b}.csv | gzip >out/a.csv.gz
    chmod 600 out/0.csv out/a.csv
}

teardown() {
    ipcrm -M "${CACHE_KEY:-}" 2>/dev/null || true
}

# faulty FAULT COMMAND...: runs it under the shim.
faulty() {
    LD_PRELOAD=$SHIM FAULT=$1 FAULT_FD=9 "${@:2}" 9>/dev/null
}
