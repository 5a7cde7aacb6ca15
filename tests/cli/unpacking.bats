#!/usr/bin/env bats
# Decompressors, archives and converters give all of the data, or an error.
load common

@test "no decompressor succeeds in part" {
    for pair in gz:gzip bz2:bzip2 xz:xz zst:zstd; do
        file=in.csv.${pair%:*}
        lines k 1 | "${pair#*:}" >first
        echo 2 | "${pair#*:}" >second
        cat first second >"$file"
        XZ_OPT=--single-stream XZ_DEFAULTS=--single-stream dcat "$file" | diff - <(lines 1 2)
        cat first <(echo junk) second >"$file"
        BZIP2=-q fails "$file" dcat -o out.csv "$file"
        cat first <(head -c -3 second) >"$file"
        fails "$file" dcat -o out.csv "$file"
        lines k 1 >"$file"
        fails "$file" dcat -o out.csv "$file"
    done
}

@test "gzip may be padded with zeros, but may not have a hole" {
    { lines k 1 | gzip && head -c 300000 /dev/zero; } >in.csv.gz
    dcat in.csv.gz | diff - <(echo 1)
    echo 2 | gzip >>in.csv.gz
    fails 'zero bytes' dcat -o out.csv in.csv.gz
}

@test "a converter gives up its last letter" {
    skip_if_musl "it lacks TCVN5712-1, and holds back no letter"
    printf 'a\nxa' >in.csv
    for encoding in CP1258 TCVN5712-1; do
        dcat "in.csv:encoding=$encoding" | diff - <(echo xa)
    done
}

@test "an archive's member is what tar would extract" {
    lines k 1 >x.csv
    ln x.csv 'y link.csv'
    ln -s x.csv soft.csv
    tar -cf a.tar x.csv 'y link.csv' soft.csv
    rm x.csv && lines k 2 >x.csv
    tar -rf a.tar x.csv
    TAR_OPTIONS='--exclude=*.csv' dcat ./a.tar:member=x.csv | diff - <(echo 2)
    dcat './a.tar:member=y link.csv' | diff - <(echo 1)
    fails 'symbolic link*x.csv' dcat ./a.tar:member=soft.csv

    odd=$'a\n\t"é\\1234.csv'
    lines k 3 >"$odd"
    ln "$odd" 'b link to x.csv'
    tar --no-unquote -rf a.tar "$odd" 'b link to x.csv'
    dcat './a.tar:member=b link to x.csv' | diff - <(echo 3)
}
