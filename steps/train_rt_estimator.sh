#!/usr/bin/env bash
# Trains the blind RT60 regressor and the two- and four-class classifiers.
# Usage: steps/train_rt_estimator.sh [options] <data-dir> <estimator-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                          # parallel jobs
cmd=run.py                    # job runner
config=conf/rt_estimator.conf # options
opts=""                       # overrides, as in "--name=value"
rooms=""                      # rooms from make_rooms.sh, besides the random ones
noise=""                      # a folder of noise recordings, besides the synthetic ones
held_out=""                   # a data directory of speakers to leave out of training

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
