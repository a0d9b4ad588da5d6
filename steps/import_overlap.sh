#!/usr/bin/env bash
# Takes the overlap detector out of a model folder or `builtin`, in place of training one.
# Usage: steps/import_overlap.sh <model> <detector-dir>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
