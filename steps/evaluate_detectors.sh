#!/usr/bin/env bash
# Measures the overlap detector on mixtures, and it and LTSD on a real meeting and on noise.
# Usage: steps/evaluate_detectors.sh [options] <detector-dir> <data-dir> <rooms-dir> <result-dir>
# shellcheck disable=SC2034
set -euo pipefail

windows=600 # of one person, and as many of two
meeting=""  # a folder with a recording and its .rttm
noise=""    # a folder of recordings without speech
keys=""     # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 4 "$@"
