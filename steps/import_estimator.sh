#!/usr/bin/env bash
# Takes the blind RT60 estimator out of a model folder or `builtin`, in place of training one.
# Usage: steps/import_estimator.sh <model> <estimator-dir>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
