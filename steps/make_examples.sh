#!/usr/bin/env bash
# Writes the built-in system's training examples: each speaker at several speeds, in random homes.
# Usage: steps/make_examples.sh [options] <data-dir> <held-out-dir> <examples-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                                  # parallel jobs
cmd=run.py                            # job runner
config=egs/builtin/conf/examples.conf # options
opts=""                               # overrides, as in "--name=value"
noise=""                              # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
