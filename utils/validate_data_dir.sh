#!/usr/bin/env bash
# Checks a data directory against Kaldi's rules.
# Usage: utils/validate_data_dir.sh [options] <data-dir>
# shellcheck disable=SC2034
set -euo pipefail

no_spk_sort=false # allow utterances that do not sort by speaker; takes no value, as in Kaldi

while :; do
  case ${1:-} in
    --no-feats | --no-text | --non-print) shift ;; # Kaldi's; none of these is ever demanded here
    --no-spk-sort) shift && no_spk_sort=true ;;
    *) break ;;
  esac
done
# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 1 "$@"
