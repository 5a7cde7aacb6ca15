#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # ${VARIABLES} are the catalog's; bats sets stderr
load common
load pages

setup() {
    common_setup
    mkdir site
    lines a B >site/ab.cfg
    lines 'part::::ab.cfg:%d/%p.dat' 'tabbed:9:30:~:ab.cfg:t.dat:skip=2,decimal-comma' >dfile.cfg
    lines '# shared' 'part:|:10::ab.cfg:hidden' 'feed:::::in/*.csv:csv,header,encoding=latin1' >site/dfile.cfg
    export CFGPATH=.:site
}

@test "it lists the entries in force" {
    dfile_info >got
    holds got 'part    packed     %d/%p.dat' 'tabbed  escaped    t.dat' 'feed    csv        in/*.csv'
    dfile_info -n >got
    holds got part tabbed feed
}

@test "a name shows its origin, format, fields and files" {
    mkdir x y
    touch x/{1,2}.dat y/1.dat
    dfile_info -t %d=x part tabbed >got
    holds got 'name      part' 'entry     dfile.cfg:1' 'format    packed' 'layout    site/ab.cfg' \
        'fields    a' '          B' 'path      %d/%p.dat' 'files     x/1.dat' '          x/2.dat' '' \
        'name      tabbed' 'entry     dfile.cfg:2' \
        "format    escaped, separator '\\t', terminator '\\x1e', escape '~', skip=2, decimal-comma" \
        'layout    site/ab.cfg' 'fields    a' '          B' 'path      t.dat' \
        'files     (dfile tabbed: t.dat: cannot open: No such file or directory)'
}

@test "fields come from a header, but never from a stream" {
    quietly dfile_info feed
    [[ $output == *'site/dfile.cfg:3'*'fields    (dfile feed: no file matches in/*.csv)'* ]]
    fails 'no file matches' dfile_info -f feed
    mkdir in
    lines $'caf\xe9, n' >in/1.csv
    dfile_info -f feed part >got
    holds got café n a B
    mkfifo pipe.csv
    fails 'using up a stream' timeout 20 dfile_info -f pipe.csv
    quietly dfile_info - </dev/null
    [[ $output == *'known only once it is read'* ]]
}

@test "a command lists its files, and gets no invented tag" {
    echo 'listed:|:10::ab.cfg:echo %f:command' >>dfile.cfg
    quietly dfile_info -t %f=dfile.cfg listed
    [[ $output == *'command   echo %f'*'files     dfile.cfg' ]]
    quietly dfile_info listed
    [[ $output == *'the tag %f has no value'* ]]
}

@test "-c is silent on a sound catalog, and otherwise reports every fault" {
    quietly dfile_info -c
    [[ -z $output ]]
    lines x X >twice.cfg
    lines 'short:|:10' 'lost::::none.cfg:x' '' 'part::::twice.cfg:x' ':|:10::ab.cfg:x' >>dfile.cfg
    lines 'tabbed::::ab.cfg:x:haeder' 'far:|:::ab.cfg:${NO_SUCH}/x:encoding=none,archive=${NOR_THIS}' \
        'idle:|:::ab.cfg:touch ran:command' >>site/dfile.cfg
    run --separate-stderr dfile_info -c
    [[ $status == 1 && ! -e ran ]]
    expected=('dfile.cfg:3: short: *3 columns' 'dfile.cfg:4: lost: *none.cfg' 'dfile.cfg:6: part: line 1 '
        'dfile.cfg:6: part: twice.cfg:2: *twice' 'dfile.cfg:7: *name column' 'site/dfile.cfg:4: tabbed: *header'
        'site/dfile.cfg:5: far: *NO_SUCH' 'site/dfile.cfg:5: far: *NOR_THIS' 'site/dfile.cfg:5: far: unknown encoding')
    echo "$stderr"
    [[ ${#stderr_lines[@]} == "${#expected[@]}" ]]
    for i in "${!expected[@]}"; do
        [[ ${stderr_lines[i]} == "dfile_info: "${expected[i]}* ]]
    done
}

@test "a listing goes on past a faulty entry, and fails" {
    echo 'short:|:10' >>dfile.cfg
    fails 'dfile.cfg:3: short' dfile_info
    [[ ${lines[2]} == feed* ]]
}

@test "unknown names, a missing catalog and a wrong command line are refused" {
    fails 'did you mean part?' dfile_info prat
    CFGPATH=nowhere fails 'CFGPATH (nowhere)' dfile_info
    CFGPATH=nowhere fails 'CFGPATH (nowhere)' dfile_info -c
    fails 'cannot write' bash -c 'dfile_info >/dev/full'
    misused 'only one of' dfile_info -c part
    misused '-f needs' dfile_info -f
    misused '%x=VALUE' dfile_info -t p=1 part
    misused '%x=VALUE' dfile_info -t %p part
}

@test "the page's examples print what it shows" {
    CFGPATH=. check_example "$ROOT/man/dfile_info.1"
}
