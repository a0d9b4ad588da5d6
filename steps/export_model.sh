#!/usr/bin/env bash
# Writes the model folder that `arasid enroll --model` takes.
# Usage: steps/export_model.sh [options] <system-dir> <model-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                      # parallel jobs
cmd=run.py                # job runner
config=conf/decision.conf # options
opts=""                   # overrides, as in "--name=value"
bank_config=""            # the room bank
setup=""                  # of multi-condition models: [gmm-|ivector-]<setup>
overlap=""                # an overlap detector
rt_estimator=""           # an RT60 estimator
for_shipping=false        # round big arrays to 8 or 16 bits, and leave out a pretrained network's weights
held_out=""               # speakers to calibrate on, in place of fixed thresholds
corpora=""                # a folder of more data directories to calibrate on, each a corpus
rooms=""                  # measured responses to calibrate in
noise=""                  # a folder of noise recordings, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
