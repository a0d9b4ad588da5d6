#!/usr/bin/env bash
# Trains an i-vector extractor by EM.
# Usage: steps/train_extractor.sh [options] <ubm-dir> <data-dir> <extractor-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                     # parallel jobs
cmd=run.py               # job runner
config=conf/ivector.conf # options
opts=""                  # overrides, as in "--name=value"

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
