#!/usr/bin/env bash
# Trains the built-in system's speaker network.
# Usage: steps/train_network.sh [options] <examples-dir> <network-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=egs/builtin/conf/network.conf # options
opts=""                              # overrides, as in "--name=value"

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
