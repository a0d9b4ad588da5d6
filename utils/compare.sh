#!/usr/bin/env bash
# Prints the settings in which two runs differ, and each result of B less that of A, with a paired 95% interval.
# A run is a work folder, its exp/, a RESULTS file, or one step's folder of results.
# Usage: utils/compare.sh [options] <A> <B>
# shellcheck disable=SC2034
set -euo pipefail

from_keys="" # take just A's lines with these key=value pairs, as in bank=none
to_keys=""   # and just B's with these, as in bank=plate; lines are then matched on their other keys

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 2 "$@"
