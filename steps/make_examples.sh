#!/usr/bin/env bash
# Writes the speech that the built-in networks draw their examples from: each speaker's, with three vocal tracts.
# Usage: steps/make_examples.sh [options] <data-dir> <held-out-dir> <examples-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                                  # parallel jobs
cmd=run.py                            # job runner
config=egs/builtin/conf/examples.conf # options
opts=""                               # overrides, as in "--name=value"
corpora=""                            # a folder of more data directories, one for each corpus
held_out_corpora=""                   # a folder with the same names, whose speakers are left out

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
