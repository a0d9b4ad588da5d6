#!/usr/bin/env bash
# Scores a Kaldi or VoxCeleb trial list from stored i-vectors or embeddings, by the system's back end.
# Usage: steps/score_vectors.sh <system-dir> <enroll.scp> <test.scp> <trials> <scores>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 5 "$@"
