#!/usr/bin/env bash
# Fits one recording on several nodes: sbatch deploy/fit.slurm
# docs/large.md says how to size the job.
#SBATCH --job-name=orrery-fit
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --mem=0
#SBATCH --time=01:00:00
set -euo pipefail

# Every node must see the program and the data. Only rank 0 opens the store.
program=$SLURM_SUBMIT_DIR/build/orrery-mpi
data=$SLURM_SUBMIT_DIR/wake.npy
export ORRERY_STORE=$SLURM_SUBMIT_DIR/orrery-store

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
  "$program" fit atlas wake "$data" --dt 0.1 --clusters 5 --rank 10
