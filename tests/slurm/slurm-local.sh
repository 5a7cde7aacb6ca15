#!/bin/bash
# A throwaway two-node Slurm cluster on loopback, for tests. Run as root.
#
#   eval "$(slurm-local.sh start DIR)"    # exports SLURM_CONF
#   slurm-local.sh revive DIR             # restarts nodes that were killed
#   slurm-local.sh stop DIR
#
# Needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
# SLURM_LOCAL_PORT is the first of three TCP ports (default 16817).
set -euo pipefail
PATH=$PATH:/usr/sbin

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# wait_for SECONDS COMMAND...: poll until COMMAND succeeds.
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# running NAME: true if the recorded pid is still a daemon of this cluster.
running() {
    local pid
    pid=$(cat "$dir/$1.pid" 2>/dev/null) &&
        grep -qsaF -- "$dir/" "/proc/$pid/cmdline"
}

stopped() { ! running "$1"; }

# launch NAME COMMAND...: run a foreground daemon detached; record its pid.
launch() {
    local name=$1
    shift
    setsid "$@" </dev/null >"$dir/$name.out" 2>&1 &
    echo $! >"$dir/$name.pid"
}

# Start each slurmd that is not running; -c kills a dead one's leftover tasks.
start_nodes() {
    local name
    for name in n1 n2; do
        running "$name" ||
            launch "$name" slurmd -D -c -N "$name" -f "$SLURM_CONF"
    done
}

nodes_idle() { [[ $(sinfo -h -o '%D %t' 2>/dev/null) == '2 idle' ]]; }

write_config() {
    local host port=${SLURM_LOCAL_PORT:-16817}
    host=$(hostname -s)
    # Slurm binds to whatever the host name resolves to.
    [[ $(getent hosts "$(hostname)") == 127.0.0.1\ * ]] ||
        die "the host name must resolve to 127.0.0.1"
    cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/state/slurmctld.pid
SlurmdPidFile=$dir/spool/%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/%n.log
MailProg=/bin/true
MpiDefault=none
# No cgroups, no accounting database.
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/jobcomp.log
# Two CPUs and 1000 MB a node, whatever the hardware has.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
# Short timeouts keep failure tests quick.
KillWait=2
SlurmdTimeout=10
ReturnToService=2
SchedulerParameters=batch_sched_delay=0
NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2 RealMemory=1000
NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2 RealMemory=1000
PartitionName=test Nodes=n1,n2 Default=YES State=UP
CONF
    # slurmd loads a cgroup plugin regardless; naming one skips detection.
    echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
}

start() {
    local name
    ((EUID == 0)) || die "must run as root"
    for name in munged slurmctld n1 n2; do
        stopped "$name" || die "already running in $dir"
    done
    mkdir -p "$dir"/{state,spool/n1,spool/n2}
    write_config
    (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")

    trap stop EXIT # a failed start leaves nothing running
    launch munged munged -F --socket="$dir/munge.sock" \
        --key-file="$dir/munge.key" --seed-file="$dir/state/munged.seed" \
        --pid-file="$dir/state/munged.pid"
    wait_for 5 test -S "$dir/munge.sock" ||
        die "munged did not start: $(tail -n 1 "$dir/munged.out")"
    launch slurmctld slurmctld -D -c -f "$SLURM_CONF"
    start_nodes
    wait_for 20 nodes_idle || die "nodes did not come up; see $dir/*.out"
    trap - EXIT
    printf 'export SLURM_CONF=%q\n' "$SLURM_CONF"
}

revive() {
    start_nodes
    wait_for 30 nodes_idle || die "nodes did not come back; see $dir/*.out"
}

# The slurmstepd pids of this cluster, found by their sockets.
step_pids() {
    ss -Hxlp | grep -F " $dir/spool/" | grep -oP '"slurmstepd",pid=\K\d+' || true
}

stop() {
    local name pid steps
    steps=$(step_pids)
    # Tasks outlive slurmd, so cancel them first.
    if running slurmctld; then
        start_nodes
        scancel --partition=test || true
        wait_for 10 nodes_idle || echo "nodes are not idle; stopping anyway" >&2
    fi
    for name in n1 n2 slurmctld munged; do
        if running "$name"; then
            kill "$(<"$dir/$name.pid")" || true
            wait_for 10 stopped "$name" || kill -KILL "$(<"$dir/$name.pid")"
        fi
        rm -f "$dir/$name.pid"
    done
    # A step whose slurmd died keeps retrying the controller.
    for pid in $steps; do
        if grep -qsxzF "SLURM_CONF=$SLURM_CONF" "/proc/$pid/environ"; then
            kill -KILL "$pid" || true
        fi
    done
}

[[ $# == 2 && $1 =~ ^(start|revive|stop)$ ]] || die "usage: start|revive|stop DIR"
dir=$(realpath -m -- "$2")
export SLURM_CONF=$dir/slurm.conf
case $1 in
start) start ;;
revive) revive ;;
stop) stop ;;
esac
