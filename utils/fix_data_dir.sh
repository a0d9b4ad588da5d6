#!/usr/bin/env bash
# Sorts each table, drops repeated keys and incomplete utterances, and rebuilds spk2utt.
# Usage: utils/fix_data_dir.sh <data-dir>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 1 "$@"
