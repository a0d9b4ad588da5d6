#!/usr/bin/env bash
# Splits a data directory into split<N>/1 ... split<N>/N, each speaker in one piece.
# Usage: utils/split_data.sh [options] <data-dir> <N>
# shellcheck disable=SC2034
set -euo pipefail

per_utt=false # split by utterance, into split<N>utt; takes no value, as in Kaldi

if [ "${1:-}" = --per-utt ]; then shift && per_utt=true; fi
# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 2 "$@"
