#!/usr/bin/env bash
# Completes the built-in system: how its network's embeddings are compared, and how people are enrolled.
# Usage: steps/train_builtin.sh [options] <examples-dir> <network-dir> <system-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=egs/builtin/conf/builtin.conf # options
opts=""                              # overrides, as in "--name=value"
noise=""                             # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
