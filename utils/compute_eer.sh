#!/usr/bin/env bash
# Prints EER, minDCF and Cllr, joining scores to a Kaldi or VoxCeleb trial list on their ids or paths.
# Usage: utils/compute_eer.sh [options] <scores> <trials>
# shellcheck disable=SC2034
set -euo pipefail

p_target=0.01 # minDCF's target prior

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 2 "$@"
