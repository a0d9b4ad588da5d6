#!/usr/bin/env bash
# Fits how a model tells voices apart and names them, leaving each corpus out, and writes the model again with that.
# Usage: steps/fit_conversations.sh [options] <model-dir> <conversations-dir> <new-model-dir>
# shellcheck disable=SC2034
set -euo pipefail

network=""         # from import_network.sh, for a model that was exported without its weights
for_shipping=false # round big arrays, as export_model.sh did

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
