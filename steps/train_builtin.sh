#!/usr/bin/env bash
# Trains the built-in system's UBM and session directions. The result is the system.
# Usage: steps/train_builtin.sh [options] <examples-dir> <network-dir> <system-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                                 # parallel jobs
cmd=run.py                           # job runner
config=egs/builtin/conf/builtin.conf # options
opts=""                              # overrides, as in "--name=value"

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
