#!/usr/bin/env bash
# Trains LDA and Gaussian PLDA. The result is the i-vector system.
# Usage: steps/train_plda.sh [options] <ubm-dir> <extractor-dir> <ivector-dir> <plda-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/plda.conf # options
opts=""               # overrides, as in "--name=value"
held_out=""           # a data directory of speakers to leave out of training

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 4 "$@"
