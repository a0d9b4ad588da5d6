#!/usr/bin/env bash
# Scores a Kaldi or VoxCeleb trial list from audio, and writes scores and %EER lines. It needs no other step.
# <model> is `builtin`, a model folder, or a pretrained network. <audio> is the folder that the list's paths start
# in or lie under, or a data directory.
# Usage: steps/score_trials.sh [options] <model> <audio> <trials> <result-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1          # parallel jobs
cmd=run.py    # job runner
backend=own   # the model's own (cosine for a network), cosine, as-norm or plda; the last two need --train
train=""      # other speakers, who also calibrate the scores: <speaker>/ folders, a data directory, or its embeddings
config=""     # the back end's options; conf/plda.conf if empty
opts=""       # overrides, as in "--lda-dim=150 --cohort-size=2000"
embeddings="" # of <audio>, from extract_embeddings.sh; without them, the files that the list names are embedded
keys=""       # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
: "${config:=$ARASID_ROOT/conf/plda.conf}" # so that it runs from anywhere
launch 4 "$@"
