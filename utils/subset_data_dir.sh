#!/usr/bin/env bash
# Takes part of a data directory, evenly. With no option, copies it.
# Usage: utils/subset_data_dir.sh [options] <data-dir> [<count>] <subset-dir>
# shellcheck disable=SC2034
set -euo pipefail

count=0        # at most this many utterances
speakers=0     # at most this many speakers
seconds_each=0 # about this much of each speaker
utt_list=""    # only the utterances in this file
spk_list=""    # only the speakers in this file

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
if [ $# -eq 3 ]; then count=$2 && set -- "$1" "$3"; fi
launch 2 "$@"
