#!/usr/bin/env bash
# Simulates impulse responses, or takes in measured ones, and labels each with its measured RT60.
# Usage: steps/make_rooms.sh [options] <rooms-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/test_rooms.conf # options
opts=""                     # overrides, as in "--name=value"
measured=""                 # a folder of measured responses to use instead

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 1 "$@"
