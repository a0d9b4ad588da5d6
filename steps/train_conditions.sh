#!/usr/bin/env bash
# Trains a UBM, an extractor, a PLDA and a calibration for each condition of Avila's four setups.
# Usage: steps/train_conditions.sh [options] <copies-dir> <rooms-dir> <estimator-dir> <models-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                                     # parallel jobs
cmd=run.py                               # job runner
config=conf/conditions.conf              # options
opts=""                                  # overrides, as in "--name=value"
frontend_config=conf/frontend_avila.conf # the front end that made the features
frontend_opts=""                         # overrides, as in "--cmn=true"
held_out=""                              # speakers who calibrate the scores and do not train

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 4 "$@"
