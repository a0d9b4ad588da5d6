#!/usr/bin/env bash
# Trains the built-in system's speaker network. It resumes if it was interrupted.
# Usage: steps/train_network.sh [options] <examples-dir> <network-dir>
# shellcheck disable=SC2034
set -euo pipefail

num_threads=1                        # of the processor; a GPU is used if there is one
config=egs/builtin/conf/network.conf # options
opts=""                              # overrides, as in "--name=value"
noise=""                             # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
