# For tests that tests/slurm/run has given a cluster.
load ../cli/common
load ../cli/jobs

: "${SLURM_LOCAL_DIR:?run these tests with make check-slurm}"

# on_slurm CLAUSE...: writes job.ctl with one step, named s, that runs on the cluster.
on_slurm() {
    job "( launcher slurm ) ( step s $* )"
}

# in_allocation COMMAND...: runs it here, holding all CPUs of both nodes and a set amount of memory.
in_allocation() {
    salloc --quiet -N2 -n4 --mem=600 "$@"
}

no_records() {
    [[ -z $(find . -name '*.unit-*') ]]
}

queue_is_empty() {
    [[ -z $(squeue -h) ]]
}
