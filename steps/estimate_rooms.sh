#!/usr/bin/env bash
# Estimates each utterance's RT60 and class, and scores them where the truth is known.
# Usage: steps/estimate_rooms.sh [options] <estimator-dir> <data-dir> <result-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1       # parallel jobs
cmd=run.py # job runner
keys=""    # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
