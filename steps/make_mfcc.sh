#!/usr/bin/env bash
# Cleans the audio and writes feats.scp (static cepstra), vad.scp and utt2num_frames.
# Usage: steps/make_mfcc.sh [options] <data-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                      # parallel jobs
cmd=run.py                # job runner
config=conf/frontend.conf # options
opts=""                   # overrides, as in "--name=value"

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 1 "$@"
