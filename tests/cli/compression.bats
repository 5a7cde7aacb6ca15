#!/usr/bin/env bats
load common

setup() {
    common_setup
    { echo n,square; seq 120000 | awk '{ print $1 "," ($1 * 7919 % 10007) }'; } >t.csv
}

@test "gzip files go both ways with gzip(1), as one member, the same at any thread count" {
    dcat --threads 1 -o one.csv.gz t.csv
    DFILE_BLOCK_SIZE=5000 dcat --threads 5 -o five.csv.gz t.csv
    cmp one.csv.gz five.csv.gz
    gzip -dc one.csv.gz | cmp - t.csv
    [[ $(gzip -l one.csv.gz | awk 'NR == 2 { print $2 }') == $(wc -c <t.csv) ]]
    gzip -9 -k t.csv
    DFILE_BLOCK_SIZE=777 dcat -o - t.csv.gz | cmp - t.csv
}

@test "empty and incompressible data are written too" {
    lines 'bytes::::b.cfg:bytes' 'zipped::::b.cfg:bytes.gz' >dfile.cfg
    echo b >b.cfg
    : >bytes
    dcat -o zipped bytes
    gzip -dc bytes.gz | cmp - bytes
    quietly dcat zipped
    awk 'BEGIN { srand(1); for (i = 0; i < 600064; i++) printf "%c", i % 256 ? 1 + int(rand() * 255) : 255 }' >bytes
    dcat -o zipped bytes
    gzip -dc bytes.gz | cmp - bytes
}

@test "several gzip members read as one, empty ones too" {
    { head -c 1000 t.csv | gzip; gzip </dev/null; tail -c +1001 t.csv | gzip; gzip </dev/null; } >t.csv.gz
    dcat -o - t.csv.gz | cmp - t.csv
}

@test "a cut or damaged gzip file is an error, and changes no output" {
    gzip <t.csv >whole.gz
    echo old >out.csv
    for cut in 1 4 8 12 5000 $(($(wc -c <whole.gz) - 3)) "$(wc -c <whole.gz)"; do
        head -c "-$cut" whole.gz >t.csv.gz
        fails 't.csv.gz: the gzip data ends too soon' dcat -o out.csv t.csv.gz
    done
    { head -c -8 whole.gz; printf 'XXXX'; tail -c 4 whole.gz; } >t.csv.gz
    fails 't.csv.gz: the gzip data is damaged' dcat -o out.csv t.csv.gz
    for junk in x 'more junk than a header is long'; do
        { cat whole.gz; printf %s "$junk"; } >t.csv.gz
        fails 't.csv.gz: the gzip data' dcat -o out.csv t.csv.gz
    done
    cp t.csv t.csv.gz
    fails 't.csv.gz: the gzip data is damaged' dcat -o out.csv t.csv.gz
    holds out.csv old
}

@test "zstd, xz and bzip2 go through their programs, whose failures are errors" {
    head -n 20000 t.csv >small.csv
    for pair in zst:zstd xz:xz bz2:bzip2; do
        file=t.csv.${pair%:*} program=${pair#*:}
        dcat -o "$file" small.csv
        "$program" -dc "$file" | cmp - small.csv
        dcat -o - "$file" | cmp - small.csv
        head -c -5 "$file" >"cut.$file"
        fails "cut.$file: $program failed with exit code" dcat -o out.csv "cut.$file"
        ln -s /dev/full "full.$file"
        fails "full.$file: $program failed" dcat -o "full.$file" t.csv
    done
    [[ ! -e out.csv ]]
    skip_if_emulated
    fails 'cannot run xz' env PATH=/nowhere "$(command -v dcat)" t.csv.xz
}

@test ".Z files are read, and must end their last record" {
    compress <t.csv >t.csv.Z
    dcat -o - t.csv.Z | cmp - t.csv
    head -c -2 t.csv | compress >t.csv.Z
    fails 'record 120000*cut off' dcat -o out.csv t.csv.Z
    fails 'can be read but not written' dcat -o out.csv.Z t.csv
}
