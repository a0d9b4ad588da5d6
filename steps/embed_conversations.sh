#!/usr/bin/env bash
# Simulates conversations of speakers whom a model never heard, and keeps their embeddings for fit_conversations.sh.
# Usage: steps/embed_conversations.sh [options] <model-dir> <held-out-data> <conversations-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                  # parallel jobs
cmd=run.py            # job runner
num_conversations=220 # shared evenly among the corpora
corpora=""            # a folder of more data directories, each a corpus
network=""            # from import_network.sh, for a model that was exported without its weights
segmentation=""       # pyannote's segmentation network, as an ONNX file, in place of our speech detector
rooms=""              # measured responses to talk in, besides the simulated ones
noise=""              # a folder of recorded sounds, besides the synthetic ones

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 3 "$@"
