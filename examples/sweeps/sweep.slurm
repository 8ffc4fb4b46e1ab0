#!/bin/bash
# One shard of a sweep for each task of a job array. DIR must be a folder that every node sees.
#
#   sbatch --array=1-30 --cpus-per-task=4 --mem=4G sweep.slurm GRID.toml DIR
#
#SBATCH --job-name=harmonium-sweep
#SBATCH --requeue
set -eu
exec harmonium sweep "$1" --out "$2" \
    --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
    --threads "${SLURM_CPUS_PER_TASK:-1}"
