#!/usr/bin/env bats
# All-or-nothing output and append.
# shellcheck disable=SC2016 # dollars in quotes are for the programs
load common

setup() {
    common_setup
    lines k,v a,1 >in.csv
}

# append INPUT OUTPUT
append() {
    echo "( ( order-by ( k ) ) ( sort ( dfile $1 ) ) ( output ( dfile $2 ( open-mode append ) ) ) )" |
        dfile_sort -c /dev/stdin
}

@test "a failure late in the input leaves the old output, and makes no directory" {
    { echo k,v; seq -f '%.0f,x' 200000; echo bad; } >in.csv
    echo old >out.csv
    fails 'record 200001' dcat -o out.csv in.csv
    fails 'record 200001' dcat -o new/deep/out.csv in.csv
    holds out.csv old
    [[ ! -e new ]]
    no_temporary_files
}

@test "a signal leaves the old output and no temporary file" {
    echo old >out.csv
    mkfifo pipe.csv
    for signal in TERM HUP KILL; do
        dcat -o out.csv pipe.csv 3>&- &
        exec 5>pipe.csv
        { echo k; seq 300000; } >&5
        kill -"$signal" $!
        status=0
        wait $! || status=$?
        exec 5>&-
        ((status == 128 + $(kill -l "$signal")))
        holds out.csv old
        no_temporary_files
    done
}

@test "unfinished outputs and spilled records are private, whatever the umask" {
    mkdir spill out
    mkfifo pipe.csv
    (umask 0 && TMPDIR=spill exec dfile_sort --memory 100K -k k -i pipe.csv -o out/sorted.csv) 3>&- &
    exec 5>pipe.csv
    { echo k; seq 2000000; } >&5
    for directory in spill out; do
        find "/proc/$!/fd" -lname "*/$directory/*" -exec stat -L -c %a {} + | sort -u >modes
        holds modes 600
    done
    exec 5>&-
    wait $!
    [[ $(stat -c %a out/sorted.csv) == 666 ]]
}

@test "missing directories are made, and a new file has the umask's mode" {
    (umask 027 && dcat -o a/b/out.csv in.csv)
    cmp a/b/out.csv in.csv
    [[ $(stat -c %a a/b/out.csv) == 640 ]]
}

@test "symbolic links and modes are kept" {
    mkdir real links
    echo old >real/out
    chmod 604 real/out
    ln -s ../real/out links/first
    ln -s links/first out.csv
    ln -s real/unborn dangling.csv
    dcat -o out.csv in.csv
    dcat -o dangling.csv in.csv
    [[ -L out.csv && -L links/first && -L dangling.csv && $(stat -c %a real/out) == 604 ]]
    cmp real/out in.csv
    cmp real/unborn in.csv
}

@test "pipes and descriptors are written directly" {
    mkfifo pipe.csv
    cat pipe.csv >got 3>&- &
    dcat -o pipe.csv in.csv
    wait $!
    [[ -p pipe.csv ]]
    dcat -o /dev/stdout in.csv >>got
    dcat -o /dev/fd/7 in.csv 7>>got
    holds got k,v a,1 k,v a,1 k,v a,1
}

@test "an output that cannot be opened is refused before the input is read" {
    lines k,v bad >in.csv
    mkdir directory.csv
    fails 'directory.csv: cannot open for writing' dcat -o directory.csv in.csv
    fails 'in.csv/x: cannot open for writing' dcat -o in.csv/x in.csv
    fails 'lacks a file name' dcat -o new/ in.csv
}

@test "two outputs cannot be one file" {
    echo old >out.csv
    fails 'two outputs are this same file' dcat --rejects ./out.csv -o out.csv in.csv
    holds out.csv old
    no_temporary_files
}

@test "archive= keeps each file that is replaced, in order" {
    for n in 1 2 3; do
        lines k "$n" | dcat -o out.csv.gz:archive=save/old -
    done
    dcat 'save/old/out.csv.2*.gz' out.csv.gz >got
    holds got 1 2 3
}

@test "archive= copies to another file system" {
    elsewhere=$(mktemp -d -p /dev/shm)
    echo old >out.csv
    chmod 600 out.csv
    dcat -o "out.csv:archive=$elsewhere" in.csv
    mv "$elsewhere" moved
    holds moved/out.csv.* old
    [[ $(stat -c %a moved/out.csv.*) == 600 ]]
}

@test "append writes the header once, in every compression" {
    for suffix in '' .gz .zst .xz .bz2; do
        append in.csv "out.csv$suffix"
        append in.csv "out.csv$suffix"
        dcat -o - "out.csv$suffix" >got
        holds got k,v a,1 a,1
    done
}

@test "append follows the old header's order, and ends an unfinished last line" {
    printf 'V,K\n2,b' >out.csv
    append in.csv out.csv
    holds out.csv V,K 2,b 1,a
    printf k,v | gzip >out.csv.gz
    append in.csv out.csv.gz
    gzip -dc out.csv.gz | cmp - in.csv
    : >out.csv
    append in.csv out.csv
    cmp out.csv in.csv
}

@test "append refuses a file that the new records could not follow" {
    lines k,other >out.csv
    fails 'its header does not name the fields' append in.csv out.csv
    holds out.csv k,other
    echo 'packed::::t.cfg:packed' >dfile.cfg
    lines k v >t.cfg
    printf '\1a\5b' >packed
    fails 'cannot append: packed: record 1*cut off' append in.csv packed
    cmp packed <(printf '\1a\5b')
    fails 'encoding=UTF-16LE' append in.csv wide.csv:encoding=UTF-16
    no_temporary_files
}

@test "appenders at once lose nothing and do not interleave" {
    pids=()
    for n in 1 2 3 4 5 6; do
        { echo k,v; seq -f "$n,%.0f" 20000; } >"in$n.csv"
    done
    for n in 1 2 3 4 5 6; do
        append "in$n.csv" out.csv 3>&- &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    dcat -f k out.csv | uniq -c | awk '{ print $1, $2 }' | sort >got
    seq -f '20000 %.0f' 6 | cmp - got
}

@test "a suffix that promises another format is refused" {
    lines k x.zip >in.csv
    for name in o.xlsm o.XML o.zip o.xml.gz o.tar.gz; do
        fails 'files cannot be written' dcat -o "./$name" in.csv
        [[ ! -e $name ]]
    done
    fails 'files cannot be written' dfile_partition -f k -v -i in.csv -o 'p/%p.xls'
    fails 'promises a workbook' dcat -o o.xlsx:csv in.csv
    quietly dfile_partition -f k -v -i in.csv -o 'p/%p'
    holds p/x.zip k x.zip
}

@test "a shell's >> onto an input adds its records once" {
    seq 100000 >in.csv
    # shellcheck disable=SC2094 # that is the point
    (ulimit -f 10000 && dcat -o -:no-header in.csv:no-header >>in.csv)
    cmp in.csv <(seq 100000 && seq 100000)
}
