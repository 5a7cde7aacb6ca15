#!/usr/bin/env bats
# shellcheck disable=SC2016 # for awk and the units' shells
# shellcheck disable=SC2154 # bats sets stderr
load common

# The frozen log has two runs. "mon" succeeded, and its last step was then run again. In "tue" the
# runner was killed twice, the second time while it wrote the end of the unit "jun".
setup() {
    common_setup
    export TZ=UTC0
    cat "$ROOT/tests/frozen/job.log" >frozen.log
}

teardown() {
    touch go # ends any unit that is held
}

HEADING='#DATE,TIME,JOB NAME,STEP NAME,PARTITION,PID,ACTION,EXIT CODE,SIGNAL'
ODD='feb, "<late>" & 5%'

# counts LOG: each step's name, and its units done, failed, running and lost.
counts() {
    exec_log -s "$1" | awk 'NR > 1 { print $2, $3, $4, $5, $6 }'
}

@test "a job's log as CSV" {
    lines cfg data >directories
    cat >job.ctl <<'END'
( job usage
    ( step 10.ls ( exec sh -c "echo $$ >pid" ) )
    ( step 30.du ( exec test %s = cfg ) ( partition directories ) ) )
END
    run -1 dfile_exec -c job.ctl -l job.log
    exec_log job.log >out
    grep -qE "^[0-9]{4}/[0-9]{2}/[0-9]{2},([0-9]{2}[:,]){3}usage,10.ls,,$(cat pid),START,,$" out
    [[ $(head -n 1 out) == "$HEADING" ]]
    tail -n +2 out | cut -d , -f 3-5,7- >rest
    holds rest usage,10.ls,,START,, usage,10.ls,,END,0, usage,30.du,cfg,START,, \
        usage,30.du,cfg,END,0, usage,30.du,data,START,, usage,30.du,data,END,1,
}

@test "the frozen log as CSV: quoting, signals, local time and a torn last line" {
    quietly exec_log frozen.log
    [[ ${lines[1]} == '2026/12/25,17:46:03,billing,10.split,,18088,START,,' ]]
    [[ ${lines[4]} == *',20.load,"feb, ""<late>"" & 5%",18161,START,,' ]]
    [[ ${lines[-1]} == '2026/12/25,17:46:10,billing,20.load,mar,19944,END,,15' ]]
    [[ ${#lines[@]} == $(grep -cE '^(START|END)' frozen.log) ]] # a heading more, a torn line less
    TZ=JST-9 quietly exec_log frozen.log
    [[ ${lines[1]} == 2026/12/26,02:46:03,* ]]
}

@test "-s counts each unit by its last attempt" {
    exec_log -s frozen.log >out
    holds out \
        'RUN  JOB      STEP        DONE  FAILED  RUNNING  LOST    ELAPSED    SLOWEST  UNIT' \
        'mon  billing  10.split       1       0        0     0      201ms      201ms' \
        'mon  billing  20.load        6       0        0     0      1.40s      1.20s  mar' \
        'mon  billing  30.total       1       0        0     0      201ms      201ms' \
        'tue  billing  10.split       1       0        0     0      202ms      202ms' \
        'tue  billing  20.load        2       3        0     1      2.61s      2.00s  mar'
}

@test "dfile_exec restarts from the frozen log" {
    lines jan "$ODD" mar apr may jun >months
    cat >job.ctl <<'END'
( job billing
    ( step 10.split ( exec sh -c "echo split >>ran" ) )
    ( step 20.load ( exec sh -c "echo \"$0\" >>ran" %s ) ( partition months ) )
    ( step 30.total ( exec sh -c "echo total >>ran" ) ) )
END
    dfile_exec -c job.ctl -l frozen.log -r mon
    [[ ! -e ran ]]
    dfile_exec -c job.ctl -l frozen.log -r tue
    holds ran "$ODD" mar apr jun total
    quietly exec_log -s -r tue frozen.log
    [[ ${#lines[@]} == 4 && ${lines[2]} =~ 20.load\ +6\ +0\ +0\ +0\  ]]
}

@test "a unit is running while it lives, even without its runner, and then lost" {
    cat >job.ctl <<'END'
( job j ( step s ( exec sh -c "touch held; until [ -e go ] || [ ! -e held ]; do sleep 0.02; done" ) ) )
END
    dfile_exec -c job.ctl -l job.log 3>&- &
    timeout 20 sh -c 'until [ -e held ] && grep -q START job.log; do sleep 0.02; done'
    [[ $(counts job.log) == 's 0 0 1 0' ]]
    kill -KILL $!
    wait $! || true
    [[ $(counts job.log) == 's 0 0 1 0' ]]
    touch go
    timeout 20 sh -c 'while exec_log -H job.log | grep -q "1 unit running"; do sleep 0.02; done'
    [[ $(counts job.log) == 's 0 0 0 1' ]]
}

@test "a step that is run afresh forgets its earlier units" {
    echo '( job j ( step s ( exec true ) ( partition list ) ) )' >job.ctl
    lines a b c >list
    dfile_exec -c job.ctl -l job.log
    lines d >list
    dfile_exec -c job.ctl -l job.log -f s
    [[ $(counts job.log) == 's 1 0 0 0' ]]
}

@test "a damaged line draws a warning, and its unit is known from its other line" {
    sed '2s/18088/18089/' frozen.log >damaged.log
    exits 0 'damaged.log:2: the line is damaged' exec_log -s damaged.log
    [[ $output == "$(exec_log -s frozen.log)" ]]
}

@test "-H has a bar for each attempt, lists what is not done, and needs nothing else" {
    exec_log -H frozen.log >page
    [[ $(grep -c ' title="' page) == $(grep -c ^START frozen.log) ]]
    grep -q '3 units failed' page
    for result in 'failed with exit code 3' 'killed by signal 10' 'timed out' lost; do
        grep -q "<td class=\"[a-z]*\">$result<" page
    done
    run -1 grep -iE '<script|<link|src=|href=|url\(|@import|nan|inf%' page
}

@test "-H puts units that ran together in rows of their own" {
    exec_log -H -r mon frozen.log >page
    sed -n 's/.*top:\([0-9]*\).* title="\([a-z]\{3\}\)[:,] [d&].*/\2 \1/p' page >rows
    holds rows 'jan 0' 'feb 22' 'mar 0' 'apr 22' 'may 22' 'jun 22'
}

@test "names stay text in the page and in the table" {
    lines $'"><x>\e[2J&' >list
    echo '( job <x>j ( step <x>s ( exec false ) ( partition list ) ) )' >job.ctl
    run -1 dfile_exec -c job.ctl -l '<x>.log' -r '<x>r'
    exec_log -H '<x>.log' >page
    run -1 grep '<x' page
    for name in j s r .log; do grep -qF "&lt;x&gt;$name" page; done
    grep -qF 'title="&quot;&gt;&lt;x&gt;\x1b[2J&amp;: failed' page
    [[ $(exec_log -s '<x>.log') == *'  "><x>\x1b[2J&' ]]
}

# json EXPRESSION LOG: its value, where d is the document and s the last job's steps by name.
json() {
    exec_log --json "$2" | python3 -c 'import json, sys
d = json.loads(sys.stdin.buffer.read().decode())
s = {step["step"]: step for job in d["jobs"][-1:] for step in job["steps"]}
print(ascii(eval(sys.argv[1])))' "$1"
}

@test "a failed unit's last lines are kept, wherever its stderr goes, and stay text" {
    printf '#!/bin/sh\nseq "$1" 30 >&2; printf "</pre><x>\\t\\033[2J\\377\\0\\"%%s\\n" "$1" >&2; exit 1' >unit
    chmod +x unit
    for clauses in '' '( stderr %s.err )' '( stderr all )' '( stderr all ) ( stdout all )'; do
        rm -f job.log
        echo "( job j ( step s ( exec ./unit 2%s ) ( partition 2 ) ( keep-going ) $clauses ) )" >job.ctl
        run -1 dfile_exec -c job.ctl -l job.log
        [[ $(cat - ./*.err all 2>/dev/null <<<"$output") == *29* ]]
        rm -f ./*.err all
        [[ $(json '[u["stderr"].split("\n")[::10] for u in s["s"]["units"]][1]' job.log) == \
            "['21', '</pre><x>\\t\\x1b[2J\\ufffd?\"21']" ]]
    done
    exec_log -s job.log | grep -qxF $'    </pre><x>\t\\x1b[2J\\xff?"20'
    exec_log -H job.log | grep -qF '&lt;/pre&gt;&lt;x&gt;'

    echo '( job k ( step s ( exec sh -c "seq 100000 >&2; exit 1" ) ) )' >job.ctl
    dfile_exec -c job.ctl -l job.log 2>err || true
    seq 100000 | cmp - <(sed '$d' err)
    [[ $(json 's["s"]["units"][0]["stderr"].split()[::19]' job.log) == "['99981', '100000']" ]]
}

@test "the counts of a unit's tools reach the log, from any depth and directory" {
    lines k 1 2 3 >a.csv
    mkdir sub
    cat >job.ctl <<'END'
( job j ( step s ( partition 2 )
    ( exec sh -c "cd sub; dcat -x '( where ( > $k %s ) )' -o - ../a.csv" )
    ( pipe dfile_sort -k k -i - -o %s.csv ) ) )
END
    quietly dfile_exec -c job.ctl -l logs/job.log
    holds <(ls -A logs) job.log
    holds <(exec_log -s logs/job.log | awk '$3 ~ /^d/ { $1 = $2 = ""; print }' | sort) \
        '  dcat - 0 - 5 -' '  dcat 6 1 0 - ../a.csv' \
        '  dfile_sort - 0 - 5 0.csv and 1 more' '  dfile_sort 5 0 0 - -'
    [[ $(json 'sorted(c.get("written", 0) for c in s["s"]["units"][1]["counts"])' logs/job.log) == \
        '[0, 0, 2, 2]' ]]
}

@test "a frozen log with dependencies, counts, stderr and a fingerprint" {
    cat "$ROOT/tests/frozen/job-details.log" >job.log
    [[ $(json '[(n, s[n]["after"], s[n]["critical"]) for n in s]' job.log) == \
        "[('slow', [], True), ('copy', [], False), ('last', ['slow', 'copy'], True)]" ]]
    exec_log -H job.log >page
    for text in '<b>slow &rarr; last</b>' 'after slow, copy' 'no rates' 'b.0.csv<small> and 1 more'; do
        grep -qF "$text" page
    done
    echo '( job j ( step slow ( exec sleep 0.3 ) ( reads absent ) ) )' >job.ctl
    exits 0 'already done' dfile_exec -c job.ctl -l job.log
}

@test "a daemon's stderr outlasts its unit and the runner" {
    echo '( job j ( step s ( exec sh -c "(until [ -e go ]; do sleep 0.02; done; echo late >&2) &" ) ) )' \
        >job.ctl
    timeout 20 dfile_exec -c job.ctl -l job.log >/dev/null 2>err 3>&-
    touch go
    timeout 20 sh -c 'until grep -q late err; do sleep 0.02; done'
}

@test "--check passes only when the latest run has reached its end" {
    echo '( job j ( step a ( exec true ) ) ( step b ( exec test -e ready ) ) )' >job.ctl
    run -1 dfile_exec -c job.ctl -l job.log -r mon
    fails "job.log: job 'j' of run 'mon' has failed: step b failed with exit code 1" \
        exec_log --check job.log
    touch ready
    dfile_exec -c job.ctl -l job.log -r tue
    quietly exec_log --check job.log
    [[ -z $output ]]
    run -1 exec_log --check -s -r mon job.log
    [[ $output == *FAILED* && $(json '[j["state"] for j in d["jobs"]]' job.log) == "['failed', 'complete']" ]]

    # A runner that is killed between two steps leaves only successes.
    awk '{ print } /^END.*\ttue\t/ { exit }' job.log >cut.log
    fails 'is incomplete' exec_log --check cut.log
    [[ $(json 'd["complete"], d["latest_run"]' cut.log) == "(False, 'tue')" ]]
    fails "'tue' has failed" exec_log --check frozen.log
    quietly exec_log --check -r mon frozen.log
    echo "( job j ( step s ( exec exec_log --check self.log ) ( stderr err ) ) )" >job.ctl
    run -1 dfile_exec -c job.ctl -l self.log
    grep -q 'is still running' err
}

@test "a log without events" {
    head -n 1 frozen.log >new.log
    [[ $(exec_log new.log) == "$HEADING" && -z $(counts new.log) ]]
    exec_log -H new.log | grep -q 'No unit has started'
    fails 'no job has begun' exec_log --check new.log
    [[ $(json 'd["jobs"]' new.log) == '[]' ]]
}

@test "wrong command lines and files" {
    misused 'one LOG is required' exec_log
    misused 'cannot be used together' exec_log -s -H frozen.log
    fails 'missing.log: cannot open' exec_log missing.log
    lines a,b >other
    fails 'other: *not a job log' exec_log other
    fails "no run 'wed'" exec_log -s -r wed frozen.log
    fails 'standard output: cannot write' sh -c 'exec_log -H frozen.log >/dev/full'
}
