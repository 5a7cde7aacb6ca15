#!/usr/bin/env bats
# Control files and what units see. Failure and restart have files of their own.
# shellcheck disable=SC2016,SC2154 # dollars are for dfile_exec; bats sets stderr
load common
load jobs

TIMES='[0-9]{2}/[0-9]{2}/[0-9]{2} [0-9:]{8} real 0h00m[0-9]{2}s, user 0h00m00s, system 0h00m00s, '

# said: the last run's stdout, with each timing line cut down to its step's name.
said() {
    sed -E "s|^$TIMES||" <<<"$output"
}

@test "steps run in order, with their files, and each prints its times" {
    lines staff:x:50: ops:x:7: idle:x:9: >group
    lines ann:x:1:7 bob:x:2:50 cy:x:3:7 >passwd
    cat >job.ctl <<'CTL'
( job members
    ( step 1.names ( exec awk -F: "{ print $3, $1 }" ) ( stdin group ) ( stdout 1.out )
        ( stderr 1.err ) )
    ( step 2.sort ( exec sort ) ( stdin 1.out ) ( stdout 2.out ) )
    ( step 3.count
        ( exec awk -F: "
            { ++members[ $4 ] }
            END { for ( id in members ) print id, members[ id ] }" )
        ( stdin passwd ) ( stdout 3.out ) )
    ( STEP 4.sort ( StdOut 4.out ) ( STDIN 3.out ) ( Exec sort ) )
    ( step 5.join ( exec join 2.out 4.out ) ( stdout new/5.out ) ) )
CTL
    quietly go
    holds <(said) 1.names 2.sort 3.count 4.sort 5.join
    holds new/5.out '50 staff 1' '7 ops 2'
    holds 1.err
    [[ $(ends | grep -c ',,0,,succeeded$') == 5 ]]
}

@test "an earlier step may write the partition file" {
    mkdir -p cfg data tmp
    job '( step 1 ( exec ls -l ) ( stdout ls.out ) )
         ( step 2 ( exec awk "/^d/ { print $NF }" ) ( stdin ls.out ) ( stdout directories ) )
         ( step 3 ( exec du -k -s %s ) ( partition directories ) ( max-processes 3 )
             ( stdout du.%s.out ) ( stderr du.%n.err ) )
         ( step 4 ( exec bash -c "sort -k2 du.*.out" ) ( stdout all ) )'
    quietly go
    du -k -s cfg data tmp | diff - all
    holds du.2.err
}

@test "a whole number makes that many partitions, one at a time unless told" {
    step '( exec echo partition unit %s ) ( partition 3 )'
    quietly go
    holds <(said) 'partition unit 0' 'partition unit 1' 'partition unit 2' s
    holds <(attempts) START END START END START END
    step '( exec echo %s %n ) ( partition 2 ) ( partition_width 3 )'
    quietly dfile_exec -c job.ctl
    holds <(said) '000 000' '001 001' s
}

@test "nested jobs pass partitions down in variables" {
    lines calls texts >tables
    step '( exec dfile_exec -c inner.ctl ) ( setenv ( table %s ) ) ( partition tables )'
    echo '( job inner ( setenv ( COUNT 2 ) ) ( step s ( exec echo "${table}, part %s" )
        ( partition ${COUNT} ) ( stdout ${table}.%s.out ) ) )' >inner.ctl
    quietly go
    holds <(cat ./*.out) 'calls, part 0' 'calls, part 1' 'texts, part 0' 'texts, part 1'
}

@test "tokens expand only in partitioned steps, and nothing expands twice" {
    lines '%n${A}' >list
    job '( setenv ( A 1 ) ( B ${A}2 ) )
         ( step a ( exec echo +%s %n %% $3 $B ${B} ${RAW} ${DFILE_RUN_ID} ) )
         ( step b ( exec echo %s %n %%s %p=%s 9% ${B} ) ( partition list ) ( setenv ( B ${B}%s ) ) )
         ( step c ( exec printenv B ) )'
    RAW='${A}%s' quietly go -r r1
    holds <(said) '+%s %n %% $3 $B 12 ${A}%s r1' a '%n${A} 0 %s %p=%n${A} 9% 12%n${A}' b 12 c
}

@test "odd partition values stay text, and are known again on restart" {
    local values=('two words' 'a,b' '"q" it'\''s' '$(touch hit)' '`touch hit`; *' $'tab\there'
        '%41' A '#1' ' padded ' 'back\slash~' $'\xff\x01' -n)
    lines "${values[@]}" >list
    step '( exec printf "[%%s]\n" %s ) ( partition list ) ( stdout out )'
    quietly go
    printf '[%s]\n' "${values[@]}" | cmp - out
    exits 0 'already done' go
    [[ ! -e hit ]]
}

@test "a partition value does not become part of a shell's script" {
    lines plain 'R&D' >list
    step '( exec env bash -eo pipefail -c "echo ${V}" ) ( setenv ( V %s ) ) ( partition list ) ( stdout out )'
    fails "step s: the shell would read the '&' in 'R&D'*as an argument" go
    [[ ! -e out ]]
    for command in 'sh -c "echo \"%s\""' 'sh -c "echo \"$1\"" sh %s'; do
        step "( exec $command ) ( partition list ) ( stdout out )"
        quietly dfile_exec -c job.ctl
        holds out plain 'R&D'
    done
    lines 'echo a && echo b' >list
    step '( exec sh -c %s ) ( partition list ) ( stdout out )'
    quietly dfile_exec -c job.ctl
    holds out a b
}

@test "a partition file may have a BOM, CRLF, blank lines and repeats, or nothing" {
    printf '\xef\xbb\xbfa\r\n\r\nb\r\na\r\nc' >list
    step '( exec echo %n %s ) ( partition list ) ( stdout out )'
    quietly go
    holds out '0 a' '1 b' '2 c'
    : >list
    quietly dfile_exec -c job.ctl
    rm list
    fails 'step s: list: cannot open' go
}

@test "a partition value cannot lead an output out of its directory" {
    step '( exec true ) ( partition list ) ( setenv ( P %s ) ) ( stdout ${P}/out )'
    for value in ../x a/../../x .. "$PWD/x"; do
        lines fine "$value" >list
        fails 'outside its directory*use %n' go
    done
    [[ ! -e fine && ! -e x && ! -e ../x ]]
    lines "$PWD/list" >list
    step '( exec cat ) ( partition list ) ( stdin %s ) ( stdout ../%n.out )'
    quietly go
    cmp list ../0.out
}

@test "units that share an output all add to it, and stdout and stderr may be one file" {
    echo stale >out
    step '( exec sh -c "echo a%s; echo b%s >&2" ) ( partition 2 ) ( stdout out ) ( stderr out )'
    quietly go
    holds out a0 b0 a1 b1
}

@test "an output that is the unit's stdin is refused before it is emptied" {
    echo precious >data
    for more in '' '( partition 2 )'; do
        step "( exec sort ) ( stdin data ) ( stdout ./data ) $more"
        fails 'both stdin and an output' go
        holds data precious
    done
}

@test "a command is looked for in the PATH that setenv gives it" {
    mkdir own
    script own/hello <<<'echo hello'
    step '( exec hello ) ( setenv ( PATH own:${PATH} ) ) ( stdout out )'
    quietly go
    holds out hello
}

@test "pipe joins commands, and stdin is the runner's unless it is a terminal" {
    step '( exec sort ) ( pipe uniq -c ) ( pipe awk "{ print $2, $1 }" ) ( stdout out )'
    lines b a b | go
    holds out 'a 1' 'b 2'
    command script -qec 'dfile_exec -c job.ctl' /dev/null </dev/null
    holds out
}

@test "max-processes is reached and never passed" {
    # Each unit waits until three have begun.
    step '( exec sh -c "touch %s.began; until [ -e 0.began -a -e 1.began -a -e 2.began ]
            do sleep 0.01; done" ) ( partition 9 ) ( max-processes 3 ) ( timeout 30 )'
    quietly go
    [[ $(awk '/^START/ && ++n > most { most = n } /^END/ { n-- } END { print most }' job.log) == 3 ]]
}

@test "concurrent units share the threads and the memory" {
    local show='( exec sh -c "echo $DFILE_THREADS $DFILE_MEMORY" )'
    job "( step a $show ) ( step b $show ( partition 2 ) ( max-processes 4 ) )
         ( step c $show ( partition 7 ) ( max-processes auto ) ( stdout c ) )
         ( step d $show ( setenv ( DFILE_THREADS 9 ) ) )"
    DFILE_THREADS=6 quietly go --memory 6G
    holds <(said) '6 6442450944' a '3 3221225472' '3 3221225472' b c '9 6442450944' d
    holds <(uniq c) '1 1073741824'
}

@test "many units at once need few descriptors" {
    step '( exec true ) ( pipe true ) ( partition 80 ) ( max-processes 80 ) ( stdout %s.out )'
    (ulimit -n 32 && go)
    [[ $(ends | grep -c succeeded) == 80 ]]
}

@test "-n prints what would run, and touches nothing" {
    job '( step a ( exec echo "it'\''s" ) ( pipe wc ) ( stdin job.ctl ) ( stdout list ) )
         ( step b ( exec false %s ) ( partition 2 ) ( stderr b.%n ) )
         ( step c ( exec cat %s ) ( partition list ) ( launcher slurm ) )'
    quietly go -n
    holds <(said) "a: echo 'it'\\''s' <job.ctl | wc >list" 'b 0: false 0 2>b.0' \
        'b 1: false 1 2>b.1' 'c (each line of list) (slurm): cat %s'
    holds <(ls) job.ctl
    job '( step a ( exec true ) ) ( step b ( exec test %s = 0 ) ( partition 2 ) )'
    fails 'step b' go
    cp job.log before
    quietly go -n
    holds <(said) 'b 1: test 1 = 0'
    quietly go -n -f b
    holds <(said) 'b 0: test 0 = 0' 'b 1: test 1 = 0'
    cmp before job.log
}

@test "--progress counts the units" {
    step '( exec true ) ( partition 3 )'
    run --separate-stderr go --progress
    [[ $status == 0 && $stderr == 'dfile_exec: step s: 0 of 3 done, 1 running, 0 failed'* ]]
}

@test "a terminal is shown progress unasked, and the line is wiped at the end" {
    script unit <<'SH'
until grep -q '0 of 1 done, 1 running' screen; do sleep 0.05; done
SH
    step '( exec ./unit ) ( timeout 30 )'
    command script -qec 'dfile_exec -c job.ctl >/dev/null' /dev/null >screen
    [[ $(<screen) == *'step s: 0 of 1 done'*$'\r\e[K' ]]
}

@test "a fault anywhere in the control file is found before anything runs" {
    while IFS='|' read -r clauses message; do
        job "( step first ( exec touch ran ) ) $clauses"
        fails "job.ctl:1:*$message" go
    done <<'CASES'
( step s ( exec true ) ( stdot x ) )|unknown clause 'stdot'*stdout
( step s ( stdout x ) )|lacks ( exec
( step ( exec true ) )|expected a name
( step first ( exec true ) )|two steps named first
( step s ( exec true ) ( exec true ) )|only one
( step s ( exec echo ${NOT_SET} ) )|NOT_SET is not set
( on-failure echo ${NOT_SET} )|NOT_SET is not set
( step s ( exec true ) ( setenv A 1 ) )|expected ( NAME VALUE )
( setenv ( A=B 1 ) )|cannot be the name
( step s ( exec true ) ( partition 0 ) )|whole number from 1
( step s ( exec true ) ( partition 99999999999 ) )|whole number from 1
( step s ( exec true ) ( max-processes many ) )|'many'
( step s ( exec true ) ( successful-exit 256 ) )|0 to 255
( step s ( exec true ) ( timeout 5m ) )|number of seconds
( step s ( exec true ) ( timeout 0 ) )|above 0
( step s ( exec true ) ( retry 1 -1 ) )|number of seconds
( launcher pbs )|unknown launcher
( launcher slurm : )|lone colon
CASES
    holds <(ls) job.ctl
}

@test "a wrong command line exits 2" {
    step '( exec true )'
    misused '-c FILE is required' dfile_exec
    misused 'unexpected argument' go extra
    misused "unknown step 'z'" go -f z
    misused 'run id is empty' go -r ''
}
