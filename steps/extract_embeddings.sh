#!/usr/bin/env bash
# Writes embedding.ark and embedding.scp.
# Usage: steps/extract_embeddings.sh [options] <system-dir> <data-dir> <embedding-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1       # parallel jobs
cmd=run.py # job runner

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
