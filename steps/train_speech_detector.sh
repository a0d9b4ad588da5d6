#!/usr/bin/env bash
# Trains the detector of speech and overlap that homes without pyannote's network use. It resumes if it was interrupted.
# Usage: steps/train_speech_detector.sh [options] <examples-dir> <detector-dir>
# shellcheck disable=SC2034
set -euo pipefail

num_threads=1                                # of the processor; a GPU is used if there is one
config=egs/builtin/conf/speech_detector.conf # options
opts=""                                      # overrides, as in "--name=value"
noise=""                                     # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
