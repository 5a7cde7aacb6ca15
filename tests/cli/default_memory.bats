#!/usr/bin/env bats
# The default of --memory is a quarter of the least limit. dfile_exec shows it to its steps.
load common

# gives MIB SETTING...: the default, with these variables.
gives() {
    echo '( job j ( step a ( exec printenv DFILE_MEMORY ) ( stdout memory ) ) )' >job.ctl
    env -u SLURM_MEM_PER_NODE -u SLURM_MEM_PER_CPU -u SLURM_CPUS_ON_NODE -u SLURM_CPUS_PER_TASK \
        "${@:2}" dfile_exec -c job.ctl
    holds memory $(($1 << 20))
}

@test "a Slurm allocation bounds the default memory" {
    gives 100 SLURM_MEM_PER_NODE=400
    gives 75 SLURM_MEM_PER_CPU=100 SLURM_CPUS_ON_NODE=3 SLURM_CPUS_PER_TASK=1
    gives 80 SLURM_MEM_PER_CPU=160 SLURM_CPUS_PER_TASK=2
    gives 90 SLURM_MEM_PER_NODE=0 SLURM_MEM_PER_CPU=360
    gives 1024 SLURM_MEM_PER_NODE=400 DFILE_MEMORY=1G
}

@test "memory.high and memory.max, of the control group and of those above it, bound it too" {
    skip_if_sanitized
    skip_if_emulated
    skip_if_musl "the shim is for glibc"
    cc -D_GNU_SOURCE -shared -fPIC -o cgroup.so "$ROOT/tests/fault/cgroup.c"
    mkdir -p proc/self sys/fs/cgroup/a/b
    echo 0::/a/b >proc/self/cgroup
    echo max >sys/fs/cgroup/a/b/memory.high
    echo $((480 << 20)) >sys/fs/cgroup/a/b/memory.max
    gives 120 LD_PRELOAD="$PWD/cgroup.so"
    echo $((400 << 20)) >sys/fs/cgroup/a/b/memory.high
    gives 100 LD_PRELOAD="$PWD/cgroup.so"
    echo $((320 << 20)) >sys/fs/cgroup/a/memory.high
    gives 80 LD_PRELOAD="$PWD/cgroup.so"
}
