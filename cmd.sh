# shellcheck shell=bash
# Where parallel jobs run. Kaldi's run.pl, queue.pl and slurm.pl take the same call.
export train_cmd="utils/run.py"
