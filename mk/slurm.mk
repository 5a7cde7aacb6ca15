# The Slurm launcher's tests, against a real two-node cluster on loopback.

SLURM_TESTS := plain:tests/slurm/run

.PHONY: slurm-packages check-slurm

slurm-packages:
	scripts/need bats sqlite3 slurmctld slurmd slurm-client munge iproute2

check-slurm: all slurm-packages
	@tests/run $(SLURM_TESTS)
