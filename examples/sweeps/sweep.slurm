#!/bin/bash
# One shard of a sweep for each task of a job array. DIR must be a folder that every node sees.
# Tasks are numbered from 1 to SHARDS, and any of them can be submitted again by itself.
#
#   sbatch --array=1-30 --cpus-per-task=4 --mem=4G sweep.slurm GRID.toml DIR 30
#   sbatch --array=7 --cpus-per-task=4 --mem=4G sweep.slurm GRID.toml DIR 30
#
#SBATCH --job-name=harmonium-sweep
#SBATCH --requeue
set -eu
if [ $# -lt 3 ] && ((SLURM_ARRAY_TASK_MIN <= 1)) &&
    ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 == SLURM_ARRAY_TASK_COUNT)); then
    set -- "$1" "$2" "$SLURM_ARRAY_TASK_COUNT"
fi
shards=${3:?give the number of shards, unless the array holds them all}
# An array from 0 works too: task 0 takes the last shard.
shard=$((SLURM_ARRAY_TASK_ID == 0 ? shards : SLURM_ARRAY_TASK_ID))
exec harmonium sweep "$1" --out "$2" --shard "$shard/$shards" --threads "${SLURM_CPUS_PER_TASK:-1}"
