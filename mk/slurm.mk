# The Slurm launcher's tests, against a real two-node cluster on loopback.

.PHONY: check-slurm
check-slurm: all
	scripts/need bats sqlite3 slurmctld slurmd slurm-client munge iproute2
	tests/slurm/run
