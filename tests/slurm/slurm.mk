# Starts a two-node Slurm cluster on loopback, and stops it again.
test-slurm:
	@$(INSTALL_PACKAGES) build slurm
	@+$(AGAIN) $(BUILD)/tests/faulty-bfarm
	BUILD=$(BUILD) tests/slurm/cluster.sh

.PHONY: test-slurm
