#!/usr/bin/env bats
# One table of commands, against each kind of trouble.
# shellcheck disable=SC2016 # $fields are the flow's
load common

# Each reads IN, and writes OUT with the fields k and v; %p is always 0. The text tools take the same
# files as plain lines.
RECORD_TOOLS=(
    'dcat -o OUT IN'
    'dfile_flow -c stream.flow -i IN -o OUT'
    'dfile_flow --memory 1M -c hold.flow -i IN -o OUT'
    'dfile_flow --memory 1M -c group.flow -i IN -o OUT'
    'dfile_sort -k k -i IN -o OUT'
    'dfile_sort --memory 1M -k k -i IN -o OUT'
    'dfile_sort -k k -m IN -o OUT'
    'dfile_join -k k -i IN -j keys -o OUT'
    'dfile_join -k k -i keys -j IN -f v -o OUT'
    'dfile_join -H -k k -i IN -j keys -o OUT'
    'dfile_join -H -k k -i keys -j IN -f v -o OUT'
    'dfile_join --memory 1M -H -k k -i keys -j IN -f v -o OUT'
    'dfile_flow --memory 1M -c join.flow -i IN -o OUT'
    'dfile_agfunc -k k -M v,v -i IN -o OUT'
    'dfile_agfunc -H -k k -M v,v -i IN -o OUT'
    'dfile_partition -f k -h 1 -i IN -o OUT'
    'dfile_unique -k k -i IN -o OUT'
    'dfile_transform -c rules -i IN -o OUT'
    'dfile_diff -k k -i none -j IN -a OUT'
    'dfile_apply -k k -i IN -n none -o OUT'
    'dfile_apply -k k -i none -n IN -o OUT'
)
FIXED_TOOLS=(
    'fixed2dfile -c read.ctl -i IN_PATH -o OUT'
    'dfile2fixed -c write.ctl -i IN -o OUT_PATH'
)
WRITERS=("${RECORD_TOOLS[@]}" "${FIXED_TOOLS[@]}" 'nsplit -n 1 -i IN_PATH -o OUT_PATTERN')
READERS=("${WRITERS[@]}" 'dfile_cache_create -a KEY -i IN')
PRINTERS=('dcat in' 'dcat -p in' 'dfile_info' 'dfile_info in' 'exec_log log' 'exec_log -s log' 'exec_log -H log'
    'dfile_exec -c job.ctl' 'dfile_exec -n -c job.ctl')

setup() {
    common_setup
    KEY=$(printf '0x7a%06x' $$)
    plain keys k
    plain none k v
    lines 'in:|:10::none.cfg:%i' 'out:|:10::none.cfg:%o%p' >>dfile.cfg
    seq -f %06.0f 40000 >keys.dat
    sed 's/$/|some_value/' keys.dat >in.dat
    : >none.dat
    echo '( where ( not ( empty $k ) ) ) ( compute ( v ( coalesce $v $k ) ) )' >stream.flow
    echo '( group ( by k ) ( v ( last $v ) ) ) ( window ( by k ) ( v ( first $v ) ) )' >group.flow
    echo '( unique k ) ( top 1 ( by k ) ( order v ) ) ( sort k ) ( last 99999 )' >hold.flow
    echo '( join keys ( as-of k k ) ( semi ) )' >join.flow
    echo 'v:S:absent:x:' >rules
    lines k:0:6: v:7:10: >read.ctl
    lines k:0:6: v:6:10: >write.ctl
    echo old >out0
}

teardown() {
    ipcrm -M "$KEY" 2>/dev/null || true
}

# tool COMMAND INPUT OUTPUT: runs a command of the table; its output's name is OUTPUT and then 0.
tool() {
    local words=${1/IN_PATH/$2}
    words=${words/OUT_PATH/${3}0} words=${words/OUT_PATTERN/$3%d}
    words=${words/IN/in} words=${words/OUT/out} words=${words/KEY/$KEY}
    [[ $words == nsplit* ]] || words+=" -t %i=$2 -t %o=$3"
    [[ $words == nsplit* || $words == dfile_partition* ]] || words+=' -t %p=0'
    read -ra words <<<"$words"
    "${words[@]}"
}

nothing_changed() {
    holds out0 old
    no_temporary_files
    [[ $(ipcs -m) != *"$KEY"* ]]
}

with_small_disk() {
    (ulimit -S -f 16 && "$@")
}

to_descriptor() {
    if [[ $1 == closed ]]; then "${@:2}" >&-; else "${@:2}" >"$1"; fi
}

prepare_printers() {
    sed -i 's/%i/in.dat/' dfile.cfg
    echo '( job j ( step s ( exec true ) ) )' >job.ctl
    dfile_exec -c job.ctl -l log >/dev/null
}

@test "the table's commands work, and all but one copy their input" {
    for command in "${WRITERS[@]}"; do
        quietly tool "$command" in.dat out
        [[ $command == dfile2fixed* ]] || cmp out0 in.dat
    done
}

@test "every tool has --help with an example, --version, a page, and exit 2 for a wrong option" {
    for program in "$ROOT"/utils/*; do
        program=${program##*/}
        [[ $program != common ]] || continue
        quietly "$program" --help
        [[ $output == "usage: $program"*example:*"$program"* ]]
        quietly "$program" --version
        [[ $output == "$program (DFILE Tools) "[0-9]* ]]
        misused "$program: unknown option" "$program" --no-such-option
        fails 'standard output' to_descriptor /dev/full "$program" --help
        [[ -s $ROOT/man/$program.1 ]]
    done
}

@test "a full disk" {
    ln -s /dev/full full0
    for command in "${WRITERS[@]}"; do
        fails 'File too large' with_small_disk tool "$command" in.dat out
        nothing_changed
        fails 'full0: *No space left' tool "$command" in.dat full
    done
    prepare_printers
    for command in "${PRINTERS[@]}"; do
        read -ra words <<<"$command"
        fails 'No space left' to_descriptor /dev/full "${words[@]}"
    done
}

@test "a closed pipe" {
    for command in "${WRITERS[@]}"; do
        { tool "$command" in.dat /dev/fd/ 0>&1 2>complaints || echo $? >status; } | true
        holds status 141
        holds complaints
        rm status
        no_temporary_files
    done
    prepare_printers
    mkfifo pipe
    for command in "${PRINTERS[@]}"; do
        read -ra words <<<"$command"
        # shellcheck disable=SC2094 # the reading end is opened only to be closed
        "${words[@]}" 5<>pipe >pipe 5<&- 2>complaints || echo $? >status
        holds status 141
        holds complaints
        rm status
    done
}

@test "a closed stdout" {
    for command in "${WRITERS[@]}"; do
        quietly to_descriptor closed tool "$command" in.dat out
        [[ $command == dfile2fixed* ]] || cmp out0 in.dat
    done
    prepare_printers
    for command in "${PRINTERS[@]}"; do
        read -ra words <<<"$command"
        fails 'standard output' to_descriptor closed "${words[@]}"
    done
}

@test "an unreadable input" {
    mkdir directory
    for command in "${READERS[@]}"; do
        for input in missing directory /proc/self/mem; do
            fails "$input" tool "$command" "$input" out
        done
        nothing_changed
    done
    for input in missing directory; do
        fails "$input" exec_log "$input"
        fails "$input" dfile_exec -c "$input"
        fails "$input" dfile_each "$input" true
    done
}

@test "an empty input" {
    for command in "${WRITERS[@]}"; do
        echo old >out0
        quietly tool "$command" none.dat out
        holds out0
    done
    quietly tool "${READERS[-1]}" none.dat out
    quietly dfile_each none.dat false
    quietly exec_log none.dat
    fails 'no expression' dfile_exec -c none.dat
}

@test "output onto its own input" {
    for command in "${WRITERS[@]}"; do
        tool "$command" in.dat expected
        cp in.dat out0
        quietly tool "$command" out0 out
        cmp out0 expected0
    done
}

@test "a gzip file cut by 1, 4, 8 and 12 bytes" {
    for cut in 1 4 8 12; do
        gzip <in.dat | head -c "-$cut" >cut.gz
        for command in "${READERS[@]}"; do
            [[ $command != nsplit* ]] || continue
            fails 'cut.gz: *truncated' tool "$command" cut.gz out
        done
        nothing_changed
    done
}

@test "a bad record, set aside or not" {
    sed -i '30000i\bad' in.dat
    for command in "${RECORD_TOOLS[@]}"; do
        echo old >out0
        fails 'in.dat: record 30000: too few fields' tool "$command" in.dat out
        nothing_changed
        run tool "$command --stats --rejects rejected" in.dat out
        [[ $output == *'in read=40001 filtered=0 rejected=1'*'out written=40000 filtered=0'* ]]
        [[ $(cut -f 3 rejected) == bad ]]
    done
}

@test "filters on the way in and out" {
    # shellcheck disable=SC2016 # $k is the filter's
    echo '( where ( <= $k 3 ) )' >first_three
    for command in "${RECORD_TOOLS[@]}" "${FIXED_TOOLS[0]}"; do
        for flag in -x -z; do
            [[ $flag == -z || $command != dfile_apply*'-n IN'* ]] || continue
            quietly tool "$command $flag first_three" in.dat out
            head -n 3 in.dat | cmp - out0
        done
    done
}
