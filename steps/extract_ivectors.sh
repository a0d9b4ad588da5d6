#!/usr/bin/env bash
# Writes ivector.ark and ivector.scp.
# Usage: steps/extract_ivectors.sh [options] <system-dir> <data-dir> <ivector-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1       # parallel jobs
cmd=run.py # job runner
cut=false  # one vector for each 5 s of speech, not each utterance

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
