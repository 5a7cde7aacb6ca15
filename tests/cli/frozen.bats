#!/usr/bin/env bats
# Stored data outlives the release that wrote it. The other samples in tests/frozen are read by the
# tests of exec_log, dfile_exec, dfile_each and dfile_cache_create.
load common

setup() {
    common_setup
    export CFGPATH=$ROOT/tests/frozen/data
    printf '%s\1%s\1%s\n' 0012 'Zoë' plain 2 '' '' 3 'a|b,c' 'say "hi"' 4 $'two\nlines' 'back\slash' \
        5 ' spaces ' $'\xff\r' >expected
}

read_frozen() {
    (cd "$CFGPATH" && dcat "$@")
}

@test "each frozen format is read" {
    for name in packed plain escaped csv unload gzip; do
        read_frozen -F $'\1' "$name" | cmp - expected
    done
}

@test "a frozen gzip file that was appended to is read, and can be appended to again" {
    read_frozen -F $'\1' appended | cmp - <(cat expected expected)
    cp "$CFGPATH"/{appended.csv.gz,header.csv} .
    dfile_sort --append -k id -i csv -o appended
    dcat -F $'\1' appended | cmp - <(cat expected expected expected)
}

@test "a frozen series of sized gzip members is read" {
    read_frozen -F $'\1' series | cmp - <(yes "$(<expected)" | head -n 60000)
}

@test "each format is still written as it was frozen" {
    cp "$CFGPATH/packed.dat.gz" .
    for name in packed plain escaped csv unload; do
        dcat -o "$name" gzip
    done
    for file in packed.dat plain.dat escaped.dat header.csv unload.unl; do
        cmp "$file" "$CFGPATH/$file"
    done
}
