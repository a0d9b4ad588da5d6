#!/usr/bin/env bash
# Derives a data directory of reverberant copies, one for each condition of --rooms, cut into windows if asked.
# Its wav.scp holds commands, so no audio is written.
# Usage: steps/make_copies.sh [options] <data-dir> <copies-dir>
# shellcheck disable=SC2034
set -euo pipefail

config=conf/test_copies.conf # options
opts=""                      # overrides, as in "--name=value"
rooms=""                     # made by make_rooms.sh; without it, only cuts windows
noise=""                     # a folder of noise recordings, in place of a synthetic fan
keys=""                      # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
