#!/usr/bin/env bash
# Trains a diagonal UBM by splitting and EM. The result is the GMM-UBM system.
# Usage: steps/train_ubm.sh [options] <data-dir> <ubm-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                               # parallel jobs
cmd=run.py                         # job runner
config=conf/ubm.conf               # options
opts=""                            # overrides, as in "--name=value"
frontend_config=conf/frontend.conf # the front end that made the features
frontend_opts=""                   # overrides for its deltas, CMN and warping

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
