# shellcheck shell=bash
# Where parallel jobs run. For a cluster: "utils/slurm.py --mem 4G" (see conf/slurm.conf).
# Kaldi's run.pl, queue.pl and slurm.pl take the same call.
export train_cmd="utils/run.py"
