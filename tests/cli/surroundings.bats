#!/usr/bin/env bats
# What surrounds the data: outside programs, permissions, file systems and limits.
# shellcheck disable=SC2016 # the commands in catalogs are for sh
load common

# as_other COMMAND...: runs it as a user who owns nothing. The programs are copied to where that
# user can reach them.
as_other() {
    setpriv --reuid=54321 --regid=54321 --clear-groups "./$1" "${@:2}"
}

need_other_user() {
    ((EUID == 0)) || skip "it needs root, to be another user"
    skip_if_emulated
    cp "$(command -v dcat)" "$(command -v dfile_partition)" .
    chmod 777 .
}

@test "a suffix that promises another format is refused" {
    lines k x.zip >in.csv
    for name in o.xlsx o.XML o.zip o.xml.gz o.tar.gz; do
        fails 'files cannot be written' dcat -o "./$name" in.csv
        [[ ! -e $name ]]
    done
    fails 'files cannot be written' dfile_partition -f k -v -i in.csv -o 'p/%p.xlsx'
    quietly dfile_partition -f k -v -i in.csv -o 'p/%p'
    holds p/x.zip k x.zip
}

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

@test "a tag is one word wherever it stands in a command" {
    mkdir 'my  dir'
    lines k 1 >'my  dir/a.csv'
    for command in 'ls %x/*.csv' 'ls "%x"/*.csv' "ls '%x'/*.csv" 'echo "$(ls %x/*.csv)"' \
        'echo "$(ls "%x"/*.csv)"' "echo \"\$(ls '%x'/*.csv)\"" 'echo "`ls %x/*.csv`"' \
        'echo "$( (ls %x/a.csv) | head -n $((%n + 0)) )"' 'echo "$(echo %x)/a.csv"'; do
        echo "t:,:10:::$command:header,command" >dfile.cfg
        dcat -t '%x=my  dir' -t %n=1 t | diff - <(echo 1)
    done
    echo 't:,:10:::echo $((%n)):header,command' >dfile.cfg
    fails 'whole number' dcat -t %n=x t
}

@test "a catalog that merely lies here runs no command by surprise" {
    lines k 1 >people.csv
    for name in people.csv feed; do
        echo "$name:,:10:::touch ran; echo people.csv:header,command"
    done >dfile.cfg
    fails 'set CFGPATH=.' env -u CFGPATH dcat people.csv
    [[ ! -e ran ]]
    quietly dcat people.csv
    quietly env -u CFGPATH dcat feed
    ((EUID == 0)) || return 0
    rm ran
    chown 54321 dfile.cfg
    fails 'another user' env -u CFGPATH dcat feed
    [[ ! -e ran ]]
    quietly dcat feed
}

@test "a directory that may not be entered is an error, and a sticky one is left clean" {
    need_other_user
    mkdir -p h/1/d h/2/d
    lines k a b c | tee h/{1,2}/{,d/}x.csv >in.csv
    for mode in 700 744; do
        chmod $mode h/2
        for pattern in 'h/*/x.csv' 'h/*/*.csv' 'h/*/*/x.csv'; do
            fails 'h/2' as_other dcat "$pattern"
        done
    done

    mkdir -m 1777 st
    install -m 666 /dev/null st/a.csv
    fails 'sticky' as_other dfile_partition -f k -v -i in.csv -o 'st/%p.csv'
    [[ $(ls -A st) == a.csv ]]

    # The new file cannot have the old one's group, so its group may do only what all could.
    install -m 660 -o 54321 -g 0 /dev/null shared.csv
    as_other dcat -o shared.csv in.csv
    [[ $(stat -c %a shared.csv) == 600 ]]
}

@test "an ACL and extended attributes carry over, and the directory's ACL does not return" {
    lines k 1 | tee in.csv bare.csv >out.csv
    chmod 600 out.csv
    # The owner and user 54321 may read and write.
    python3 -c '
import os, struct
entries = (1, 6, -1), (2, 6, 54321), (4, 0, -1), (16, 6, -1), (32, 0, -1)
acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("out.csv", "system.posix_acl_access", acl)
os.setxattr("out.csv", "user.note", b"kept")
os.setxattr(".", "system.posix_acl_default", acl)' || skip "this file system has no ACLs"
    show='
import os
for file in "out.csv", "bare.csv":
    print(os.stat(file).st_mode, sorted((n, os.getxattr(file, n)) for n in os.listxattr(file)))'
    before=$(python3 -c "$show")
    dcat -o out.csv in.csv
    dcat -o bare.csv in.csv
    [[ $(python3 -c "$show") == "$before" ]]
}

@test "outputs need no hard links or chmod, and an append can read under a mandatory lock" {
    skip_if_sanitized
    skip_if_emulated
    cc -D_GNU_SOURCE -shared -fPIC -o feeble.so "$ROOT/tests/fault/feeble.c"
    lines k a b >in.csv
    echo 'log:,:10:::log.csv:header,archive=old' >dfile.cfg
    echo '( ( order-by ( k ) ) ( sort ( dfile in.csv ) ) ( output ( dfile log ( open-mode append ) ) ) )' >append.ctl
    install -m 600 /dev/null private.csv
    for _ in 1 2; do
        LD_PRELOAD=$PWD/feeble.so dfile_partition -f k -v -i in.csv -o 'p/%p.csv'
        LD_PRELOAD=$PWD/feeble.so dfile_sort -c append.ctl
        LD_PRELOAD=$PWD/feeble.so dcat -o private.csv in.csv
    done
    holds p/b.csv k b
    holds log.csv k a b a b
    holds old/log.csv.* k a b
    [[ $(stat -c %a private.csv) == 600 ]]
    no_temporary_files
}

@test "sixteen threads run in 512 MiB of address space" {
    skip_if_sanitized
    skip_if_emulated
    { echo k,v && seq 2000000 | sed 's/$/,text/'; } >in.csv
    (ulimit -v 524288 && dcat --threads 16 -x '( where ( > $k 0 ) )' -o out.csv in.csv)
    cmp in.csv out.csv
}

@test "a cache may have a column with no name" {
    lines ,k,v 0,1,x >table.csv
    lines k 1 >in.csv
    key=$(printf 0x%x $((0x5a000000 + $$)))
    dfile_cache_create -a "$key" -i table.csv
    run dfile_join -a "$key" -k k -f v -i in.csv -o -
    dfile_cache_create -d -a "$key"
    [[ $output == $'k,v\n1,x' ]]
}

@test "a shell's >> onto an input adds its records once" {
    seq 100000 >in.csv
    # shellcheck disable=SC2094 # that is the point
    (ulimit -f 10000 && dcat -o - in.csv >>in.csv)
    cmp in.csv <(seq 100000 && seq 100000)
}
