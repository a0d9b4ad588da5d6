#!/usr/bin/env bash
# Copies the speakers who set thresholds and calibrate, and whom supervised training then leaves out.
# Usage: utils/hold_out.sh [options] <data-dir> <held-out-dir>
# shellcheck disable=SC2034
set -euo pipefail

folds=4 # one in this many of the speakers with several sessions
fold=0  # which of them, from 0

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 2 "$@"
