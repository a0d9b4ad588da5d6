#!/usr/bin/env bash
# Scores trials under each system and setup, and writes trials, scores and %EER lines.
# Usage: steps/verify.sh [options] <models-dir> <enroll-dir> <test-dir> <estimates-dir> <result-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1            # parallel jobs
cmd=run.py      # job runner
trials=""       # a Kaldi or VoxCeleb list; without it, everyone against every test
embeddings=""   # of the tests, from extract_embeddings.sh; without them, a network hears the audio
intervals=false # give every line a 95% interval, and not only those over several conditions
keys=""         # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 5 "$@"
