#!/usr/bin/env bash
# Writes each utterance as a 16 kHz WAV file, in a new data directory.
# Usage: steps/write_audio.sh [options] <data-dir> <new-data-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1       # parallel jobs
cmd=run.py # job runner

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
