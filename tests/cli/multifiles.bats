#!/usr/bin/env bats
# shellcheck disable=SC2016 # ${VAR} and $(...) are for the catalog, or must stay text
load common

setup() {
    common_setup
    lines k v >t.cfg
    mkdir d
}

@test "a pattern reads its matches in byte order, whatever their compression, and glues nothing" {
    echo 't:|:10::t.cfg:d/%p.dat*' >dfile.cfg
    printf 'a|1' >d/a.dat
    printf '\xef\xbb\xbfB|2\r\nB|3' | gzip >d/B.dat.gz
    : >d/c.dat
    echo '10|4' | xz >d/10.dat.xz
    dcat -t '%p=*' t >got
    holds got '10|4' 'B|2' 'B|3' 'a|1'
    fails 'dfile t: no file matches d/z' dcat -t '%p=z' t
    lines 'd|5' bad >d/d.dat
    fails 'd/d.dat: record 2' dcat -t '%p=?' t
}

@test "a file whose own name holds a bracket or a percent sign is that file" {
    lines k,v 1,2 >'d/a[1]%b.csv'
    quietly dcat 'd/a[1]%b.csv'
    fails 'an output is one file' dcat -o 'd/*.csv' 'd/a[1]%b.csv'
}

@test "members with headers may differ in column order" {
    : >d/0.csv
    lines k,v a,1 >d/1.csv
    lines V,K 2,b >d/2.csv
    printf k,v >d/3.csv
    dcat -h 'd/*.csv' >got
    holds got 'k|v' 'a|1' 'b|2'
    lines k,v,w c,3,4 >d/4.csv
    dcat -h 'd/*.csv' | prints 'k|v|w' 'a|1|' 'b|2|' 'c|3|4'
}

@test "a list comes from a variable, and all of it is checked before any is read" {
    echo 't:|:10::t.cfg:${DELTAS}:list' >dfile.cfg
    echo 'a|1' >d/a
    echo 'b|2' >d/b
    DELTAS=' d/b  d/[a] d/b' dcat t >got
    holds got 'b|2' 'a|1' 'b|2'
    DELTAS='d/a d/gone' fails 'd/gone: cannot open' dcat t
    [[ -z $output ]]
    DELTAS=' ' fails 'names no file' dcat t
    DELTAS=d/a fails 'cannot be written' dcat -o t t
}

@test "a command prints the members, and a failing one is an error" {
    lines 't:|:10::t.cfg:ls ${DIR}/sales_* | grep -v FULL:command' \
        'broken:|:10::t.cfg:echo d/sales_1; echo oops >&2; exit 3:command' >dfile.cfg
    echo 'a|1' >d/sales_1
    echo 'b|2' >'d/sales_2 x'
    echo 'c|3' >d/sales_FULL
    DIR=d dcat t >got
    holds got 'a|1' 'b|2'
    fails 'the variable ${DIR} is not set' dcat t
    fails 'dfile broken: sh failed with exit code 3: oops' dcat broken
}

@test "a tag reaches a command as data, in any quotes" {
    name='$(touch ran) `touch ran`; "it'\''s" *'
    echo 'a|1' >"d/$name"
    for word in 'd/%p' '"d/%p"' "'d/%p'"; do
        lines "t:|:10::t.cfg:printf '%%s\\n' $word:command" >dfile.cfg
        quietly dcat -t "%p=$name" t
        [[ $output == 'a|1' ]]
    done
    [[ ! -e ran ]]
}

@test "10,000 members are read under ulimit -n 64" {
    echo 't:|:10::t.cfg:d/*' >dfile.cfg
    seq -f '%05.0f|x' 10000 | tee expected | split -l 1 -a 5 -d - d/
    (ulimit -n 64 && dcat --threads 64 t) | cmp - expected
}

@test "a member of a tar archive is read, itself compressed or not" {
    echo 't::::t.cfg:feed.tar:unload,member=%m' >dfile.cfg
    echo 'a|1|' >d/one.unl
    seq -f 'b|%.0f|' 100 | compress >d/two.unl.Z
    echo 'c|3|' | gzip >'d/-th*ree.unl.gz'
    tar -cf feed.tar -C d .
    quietly dcat -t %m=one.unl t
    [[ $output == 'a|1' ]]
    dcat -t %m=two.unl.Z t | cmp - <(seq -f 'b|%.0f' 100)
    dcat -t %m=two.unl t | cmp - <(seq -f 'b|%.0f' 100)
    quietly dcat -t '%m=-th*ree.unl' t
    [[ $output == 'c|3' ]]
    fails "feed.tar(on.unl): unknown archive member 'on.unl'*one.unl" dcat -t %m=on.unl t
    tar -rf feed.tar -C d one.unl
    fails 'holds both' dcat -t %m=one.unl t
    seq -f 'b|%.0f|' 9000 >big.unl
    tar -cf - big.unl | head -c 20000 >feed.tar
    fails 'tar failed' dcat -t %m=big.unl t
}
