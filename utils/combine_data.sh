#!/usr/bin/env bash
# Combines data directories.
# Usage: utils/combine_data.sh <combined-dir> <data-dir>...
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 2+ "$@"
