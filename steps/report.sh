#!/usr/bin/env bash
# Writes RESULTS, results.tsv and plots/, and what utils/compare.sh reads.
# Usage: steps/report.sh [options] <exp-dir> <result-dir>...
# shellcheck disable=SC2034
set -euo pipefail

about=data/about.txt # a line that says what the speech is
command=""           # for the head of RESULTS: a script, and then a --name=value on each line
conf=""              # the conf folder that was used, so that RESULTS names what differs from the defaults
own_conf=""          # the same for a recipe's own conf folder
note=""              # a line that says what the rooms are
keys=""              # key=value pairs to add to each line, such as stand-in=librispeech
margins=""           # a pattern for the result folders whose score margins are pooled

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2+ "$@"
