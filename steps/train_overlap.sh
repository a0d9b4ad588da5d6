#!/usr/bin/env bash
# Trains the overlapped-speech detector, and sets its thresholds on the held-out speakers.
# Usage: steps/train_overlap.sh [options] <data-dir> <held-out-dir> <detector-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                     # parallel jobs
cmd=run.py               # job runner
config=conf/overlap.conf # options
opts=""                  # overrides, as in "--name=value"
noise=""                 # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
