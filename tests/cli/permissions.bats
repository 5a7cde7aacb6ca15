#!/usr/bin/env bats
# Permissions, attributes, and file systems that lack them.
# shellcheck disable=SC2016 # dollars in quotes are for the programs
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
