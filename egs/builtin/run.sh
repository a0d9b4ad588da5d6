#!/usr/bin/env bash
# Trains the models that ship with the package: the builtin preset, the speech detector, and the paper preset's UBM.
# Usage: egs/builtin/run.sh --corpus <LibriSpeech> [options]
set -euo pipefail

stage=0
stop_stage=8
corpus=""            # LibriSpeech; dev-clean and test-clean are never used
crema=""             # more people to train and calibrate on: CREMA-D
speechocean=""       # and speechocean762
an4=""               # more people to calibrate on, of whose corpora nothing is trained: AN4
arabic_commands=""   # and the Arabic Speech Commands Dataset
rooms=""             # measured impulse responses, for calibration and the RT60 estimator
noise=""             # noise recordings, besides the synthetic ones
fold=0               # which quarter of the readers is held out, 0 to 3
embedding=""         # a pretrained network to fit shipped thresholds for, under the name in --embedding-name
embedding_name=network
segmentation=""      # pyannote's segmentation network, as an ONNX file, which homes use beside a pretrained network
num_conversations=220 # simulated ones, on which each model learns to tell voices apart and name them
train_detectors=true # false keeps the shipped overlap detector and RT60 estimator, on which CAM++'s thresholds rest
install=false        # copy the models into the package
top=""               # a top-level run's work folder, whose products are reused where the settings agree
work=""              # where data/ and exp/ go; here if empty
conf=""              # replaces the top-level conf/
own_conf=""          # replaces egs/builtin/conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
own_conf=${own_conf:-egs/builtin/conf}

ship() {
  $install || return 0
  mkdir -p "src/arasid/presets/$1"
  cp "$exp/$1/model.json" "$exp/$1/arrays.npz" "src/arasid/presets/$1"
}

# fit_conversations NAME CORPORA [NETWORK]: makes exp/NAME from exp/calibrated/NAME.
fit_conversations() {
  steps/embed_conversations.sh "${jobs[@]}" --num-conversations "$num_conversations" --corpora "$2" \
    --network "${3:-}" --segmentation "${3:+$segmentation}" --rooms "$rooms" --noise "$noise" \
    "$exp/calibrated/$1" "$data/held_out" "$exp/conversations/$1"
  steps/fit_conversations.sh --for-shipping true --network "${3:-}" "$exp/calibrated/$1" "$exp/conversations/$1" "$exp/$1"
}

# more_people DATASET DIR TRAINS: data/corpora/DATASET is all but the people who evaluate. If it TRAINS, it is in
# data/training too. Those whom our networks never hear are in data/unheard: a fifth of it, or else all.
more_people() {
  [ -n "$2" ] || return 0
  prepare "$1" --part background "$2" "$data/$1"
  utils/combine_data.sh "$data/corpora/$1" "$data/$1/background"
  if $3; then
    utils/combine_data.sh "$data/training/$1" "$data/$1/background"
    utils/hold_out.sh --folds 5 --fold "$fold" "$data/training/$1" "$data/unheard/$1"
  else
    utils/combine_data.sh "$data/unheard/$1" "$data/$1/background"
  fi
}

if stage 0 "prepare the background readers, hold some out, and prepare the other corpora"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  prepare_background "$corpus"
  utils/hold_out.sh --fold "$fold" "$data/background" "$data/held_out"
  mkdir -p "$data"/{corpora,training,unheard}
  more_people crema "$crema" true
  more_people speechocean "$speechocean" true
  more_people an4 "$an4" false
  more_people arabic_commands "$arabic_commands" false
fi
calibration=(--config "$own_conf/decision.conf" --for-shipping true --rt-estimator "$exp/rt_estimator"
  --held-out "$data/held_out" --rooms "$rooms" --noise "$noise")

if stage 1 "the training speakers, each with three vocal tracts"; then
  steps/make_examples.sh "${jobs[@]}" --config "$own_conf/examples.conf" --corpora "$data/training" \
    --held-out-corpora "$data/unheard" "$data/background" "$data/held_out" "$exp/examples"
fi

# Training carries on from its last checkpoint if it is interrupted.
training=(--num-threads "${jobs[1]}" --noise "$noise")

if stage 2 "speaker network"; then
  utils/setup_env.sh train
  steps/train_network.sh "${training[@]}" --config "$own_conf/network.conf" "$exp/examples" "$exp/network"
  steps/train_builtin.sh --config "$own_conf/builtin.conf" --noise "$noise" "$exp/examples" "$exp/network" "$exp/system"
fi

if stage 3 "speech detector"; then
  utils/setup_env.sh train
  steps/train_speech_detector.sh "${training[@]}" --config "$own_conf/speech_detector.conf" "$exp/examples" "$exp/speech"
  ship speech
fi

if stage 4 "overlap detector and RT60 estimator"; then
  if $train_detectors; then
    utils/setup_env.sh train
    steps/train_overlap.sh "${jobs[@]}" --config "$conf/overlap.conf" "$data/background" "$data/held_out" "$exp/overlap"
    [ -z "$rooms" ] || steps/make_rooms.sh --measured "$rooms" "$exp/rooms/measured"
    steps/train_rt_estimator.sh "${jobs[@]}" --config "$conf/rt_estimator.conf" --rooms "${rooms:+$exp/rooms/measured}" \
      --noise "$noise" --held-out "$data/held_out" "$data/background" "$exp/rt_estimator"
  else
    # From a copy, since --install changes the package's, and that would leave these stale.
    [ -d "$exp/shipped" ] || cp -R src/arasid/presets/builtin "$exp/shipped"
    steps/import_overlap.sh "$exp/shipped" "$exp/overlap"
    steps/import_estimator.sh "$exp/shipped" "$exp/rt_estimator"
  fi
fi

if stage 5 "calibrate on the held-out readers and the other corpora, and export"; then
  # docs/thresholds.md gives the reasons for these options.
  steps/export_model.sh "${jobs[@]}" "${calibration[@]}" --corpora "$data/unheard" --overlap "$exp/overlap" \
    --opts "--enrolment-terms=false --narrow-band-rate=0.01" "$exp/system" "$exp/calibrated/builtin"
  fit_conversations builtin "$data/unheard"
  ship builtin
fi

if stage 6 "the paper preset"; then
  steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend.conf" "$data/background"
  steps/train_ubm.sh "${jobs[@]}" --config "$conf/ubm.conf" --frontend-config "$conf/frontend.conf" \
    "$data/background" "$exp/ubm"
  steps/export_model.sh --config "$conf/decision.conf" --bank-config "$conf/bank.conf" --overlap "$exp/overlap" \
    "$exp/ubm" "$exp/paper"
  ship paper
fi

if [ -n "$embedding" ] && stage 7 "thresholds for a pretrained network"; then
  steps/import_network.sh "$embedding" "$exp/pretrained"
  steps/export_model.sh "${jobs[@]}" "${calibration[@]}" --corpora "$data/corpora" --opts --room-seconds=4 \
    "$exp/pretrained" "$exp/calibrated/neural-$embedding_name"
  fit_conversations "neural-$embedding_name" "$data/corpora" "$exp/pretrained"
  ship "neural-$embedding_name"
fi

if stage 8 "report"; then
  report --note "Speech: real, each corpus left out of its own fit; in rooms that are ${rooms:+mostly measured, otherwise }simulated." \
    "$exp/calibrated/builtin" "$exp/builtin" \
    ${embedding:+"$exp/calibrated/neural-$embedding_name" "$exp/neural-$embedding_name"}
fi
