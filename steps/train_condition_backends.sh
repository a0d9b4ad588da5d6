#!/usr/bin/env bash
# Gives a system's embedder a back end and a calibration for each of Avila's conditions.
# Usage: steps/train_condition_backends.sh [options] <system-dir> <copies-dir> <vector-dir> <held-out-dir>
#   <rooms-dir> <estimator-dir> <models-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/plda.conf # options
opts=""               # overrides, as in "--backend=nap --cohort-size=200"

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 7 "$@"
