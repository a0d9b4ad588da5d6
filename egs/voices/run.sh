#!/usr/bin/env bash
# Scores VOiCES, which was played into real rooms: as a whole, and by room, microphone and distractor.
# Usage: egs/voices/run.sh --corpus <VOiCES> [options]
set -euo pipefail

stage=0
stop_stage=3
corpus=""               # holds the 2019 challenge's sid_dev or sid_eval with their lists, or source-16k and distant-16k
background=""           # a LibriSpeech or a data directory, such as egs/voxceleb's data/train, to train back ends and calibrate
embedding=builtin       # a hub name, a network's folder or ONNX file, or a model folder, such as egs/voxceleb's i-vector
backends=""             # of own, cosine, as-norm and plda; if empty, "own as-norm plda" with --background and own without
train_utterances=100000 # of the background train the back ends
tests=20000             # recordings of distant-16k, which has no list of its own
work=""                 # where data/, exp/ and RESULTS go; here if empty
conf=""                 # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
[ -n "$backends" ] || backends="own${background:+ as-norm plda}"

if stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  python local/make_voices.py --tests "$tests" "$corpus" "$data/voices"
  if [ -n "$background" ]; then
    prepare_background "$background"
    # VOiCES' speakers are LibriSpeech's readers: its sp0307 is reader 307.
    cat "$data"/voices/*/spk2utt | awk 'NR == FNR { tested[substr($1, 3) + 0]; next } !($1 in tested) { print $1 }' \
      - "$data/background/spk2utt" >"$data/train_speakers"
    utils/subset_data_dir.sh --spk-list "$data/train_speakers" --speakers $(((train_utterances + 4) / 5)) \
      --count "$train_utterances" "$data/background" "$data/train"
  fi
  echo "Speech: VOiCES (LibriSpeech's readers, played into real rooms)." >"$data/about.txt"
fi

parts=()
for part in dev eval corpus; do [ ! -f "$data/voices/$part/trials" ] || parts+=("$part"); done
[ ${#parts[@]} -gt 0 ] || die "$data/voices has no trials; run stage 0"

if stage 1 "embeddings"; then
  steps/import_network.sh "$embedding" "$exp/system"
  for set in "${parts[@]/#/voices/}" ${background:+train}; do
    steps/extract_embeddings.sh "${jobs[@]}" "$exp/system" "$data/$set" "$exp/embeddings/${set#voices/}"
  done
fi

if stage 2 "train the back ends, and score"; then
  for part in "${parts[@]}"; do
    for backend in $backends; do
      steps/score_trials.sh --config "$conf/plda.conf" --backend "$backend" --keys "list=$part" \
        --train "${background:+$exp/embeddings/train}" --embeddings "$exp/embeddings/$part" \
        "$exp/system" "$data/voices/$part" "$data/voices/$part/trials" "$exp/scores/${part}_$backend"
    done
  done
fi

if stage 3 "report"; then
  results=()
  for part in "${parts[@]}"; do
    for backend in $backends; do results+=("$exp/scores/${part}_$backend"); done
  done
  report "${results[@]}"
fi
