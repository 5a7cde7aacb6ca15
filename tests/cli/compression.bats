#!/usr/bin/env bats
load common

setup() {
    common_setup
    { echo n,square; seq 120000 | awk '{ print $1 "," ($1 * 7919 % 10007) }'; } >t.csv
}

@test "gzip files go both ways with gzip(1), the same at any thread count" {
    dcat --threads 1 -o one.csv.gz t.csv
    DFILE_BLOCK_SIZE=5000 dcat --threads 5 -o five.csv.gz t.csv
    cmp one.csv.gz five.csv.gz
    gzip -dc one.csv.gz | cmp - t.csv
    for threads in 1 5; do
        dcat --threads "$threads" -o - one.csv.gz | cmp - t.csv
    done
    DFILE_BLOCK_SIZE=777 dcat -o - one.csv.gz | cmp - t.csv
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

# Writes own.csv.gz, large enough to be inflated on many threads, and its members as m.0, m.1 and on.
write_members() {
    seq 200000 | awk 'BEGIN { print "n,noise" } { print $1 "," int(rand() * 1e6) }' >t.csv
    dcat -o own.csv.gz t.csv
    local offset=0 size
    for ((count = 0; offset < $(wc -c <own.csv.gz); count++, offset += size)); do
        starts[count]=$offset
        size=$(od -An -tu1 -j $((offset + 16)) -N3 own.csv.gz | awk '{ print $1 + 256 * ($2 + 256 * $3) }')
        dd if=own.csv.gz of="m.$count" iflag=skip_bytes,count_bytes skip="$offset" count="$size" status=none
    done
    ((count == 11))
}

@test "our gzip members mix with others', with appends and with padding, in a file or a pipe" {
    write_members
    tail -n +2 t.csv >records
    cp own.csv.gz mixed.csv.gz
    dfile_sort --append -k n.n -i t.csv -o mixed.csv.gz
    gzip -1 <records >>mixed.csv.gz
    dfile_sort --append -k n.n -i t.csv -o mixed.csv.gz
    head -c 5000 /dev/zero >>mixed.csv.gz
    cat t.csv records records records >expected
    dcat --threads 3 -o - mixed.csv.gz | cmp - expected
    ln -s /dev/stdin pipe.csv.gz
    dd if=mixed.csv.gz bs=1009 status=none | dcat -o - pipe.csv.gz | cmp - expected
    dcat --threads 3 -o - own.csv.gz own.csv.gz | cmp - <(cat t.csv records)
}

@test "a gzip member that is lost, moved, cut or untrue to its header is an error" {
    write_members
    for kept in 0 3 20 29 1000; do
        { cat m.[0-8]; head -c "$kept" m.9; } >t.csv.gz
        fails 't.csv.gz: the gzip data ends too soon' dcat -o out.csv t.csv.gz
    done
    gzip </dev/null >m.other
    head -c 512 /dev/zero >m.zeros
    for members in 'm.[1-9] m.10' 'm.[0-46-9] m.10' 'm.[0-4] m.6 m.5 m.[7-9] m.10' 'm.[0-9] m.9 m.10' \
        'm.[0-9] m.other' 'm.[0-9] m.zeros' 'm.[0-9] own.csv.gz'; do
        # shellcheck disable=SC2086
        cat $members >t.csv.gz
        fails 't.csv.gz: the gzip data is damaged (a member is missing' dcat -o out.csv t.csv.gz
    done
    # Each byte of the extra field, then the data, the checksum and the size after it.
    for member in 0 5; do
        start=${starts[member]} size=$(wc -c <"m.$member")
        for place in {12..28} 5000 $((size - 8)) $((size - 2)); do
            cp own.csv.gz t.csv.gz
            byte=$(od -An -tu1 -j $((start + place)) -N1 t.csv.gz)
            printf '%b' "\\$(printf %04o $((byte ^ 1)))" | dd of=t.csv.gz bs=1 seek=$((start + place)) conv=notrunc status=none
            fails 't.csv.gz: the gzip data' dcat --threads 3 -o out.csv t.csv.gz
        done
    done
    [[ ! -e out.csv ]]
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

@test "a gzip header with a reserved flag is refused, in any member" {
    local flags
    lines a 1 | gzip -n >good.gz
    for flags in '\x20' '\x40' '\x80'; do
        { head -c 3 good.gz; printf %b "$flags"; tail -c +5 good.gz; } >t.csv.gz
        fails 'unknown header flags' dcat t.csv.gz
        cat good.gz t.csv.gz >two.csv.gz
        fails 'unknown header flags' dcat two.csv.gz
    done
}
