#!/usr/bin/env bash
# Checks a data directory against Kaldi's rules.
# Usage: utils/validate_data_dir.sh [options] <data-dir>
# shellcheck disable=SC2034
set -euo pipefail

no_spk_sort=false # allow utterances that do not sort by speaker

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 1 "$@"
