#!/usr/bin/env bash
# Gives a network a PLDA or, with --rooms and --rt-estimator, models for each of Avila's conditions.
# Usage: steps/train_neural.sh [options] <system-dir> <copies-dir> <embedding-dir> <held-out-dir> <output-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/plda.conf # options
opts=""               # overrides, as in "--name=value"
plda=false            # compare by PLDA, not by cosine
rooms=""              # the rooms that made the copies
rt_estimator=""       # an RT60 estimator

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 5 "$@"
