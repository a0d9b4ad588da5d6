#!/usr/bin/env bash
# Gives a system's embedder a back end, from its stored vectors: LDA and PLDA, NAP or cosine, with or without AS-norm.
# Usage: steps/train_backend.sh [options] <system-dir> <vector-dir> <output-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/plda.conf # options
opts=""               # overrides, as in "--backend=nap --cohort-size=200"
held_out=""           # speakers to leave out

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
