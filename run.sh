#!/usr/bin/env bash
# From a corpus to results: ARASID's identification (stage 6) and Avila et al.'s verification (stage 7).
# Usage: ./run.sh [options]
# With no corpus it makes a small one of synthetic voices. docs/recipe.md has the rest.
set -euo pipefail

stage=0             # the first stage to run
stop_stage=8        # the last
dataset=""          # runs local/prepare_<dataset>.*; librispeech if there is a corpus
corpus=""           # the corpus's folder
download=false      # fetch Mini LibriSpeech into --corpus, or into <work>/corpus
background=""       # a LibriSpeech or a data directory, for a corpus of a few people
rooms=""            # a folder of measured impulse responses to test in as well
trials=""           # a Kaldi or VoxCeleb trial list to score as well
embedding=""        # another system to add: a hub name, a network's folder or ONNX file, a model folder, or builtin
export=gmm          # what exp/model holds: gmm, ivector, neural, or [gmm-|ivector-]<setup>
train_overlap=false # in place of the shipped overlap detector; this installs PyTorch
work=""             # where data/ and exp/ go; here if empty
conf=""             # replaces conf/
nj=""               # parallel jobs; one for each processor if empty
cmd=""              # the job runner; cmd.sh's if empty

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

case $export in
  gmm | ivector | *baseline | *rt-matched | *-condition) ;;
  neural) [ -n "$embedding" ] || die "--export neural needs --embedding" ;;
  *) die "cannot export '$export'; see --help" ;;
esac
measured=${rooms:+measured_$(basename "$rooms" | tr -c 'A-Za-z0-9\n' _)}
distant_tests=(distant ${measured:+"$measured"})
rt_tests=(rt ${measured:+"rt_$measured"} ${trials:+trials})
backends=${embedding:+cosine plda}
backend_key() { [ "$1" = cosine ] || echo "backend=$1"; }
# intervals SET: a set of one condition has no mean line, so its own lines carry the interval.
intervals() { case $1 in distant | rt) echo --intervals=false ;; *) echo --intervals=true ;; esac }
# embed SET: the network hears each set once, whichever back ends score it.
embed() { [ -z "$embedding" ] || steps/extract_embeddings.sh "${jobs[@]}" "$exp/neural/cosine" "$data/test_$1" "$exp/neural/test_$1"; }

if stage 0 "prepare the data"; then
  if $download; then
    local/download_mini_librispeech.sh "${corpus:=$work/corpus}"
    corpus=$corpus/LibriSpeech
  elif [ -z "$corpus" ]; then
    [ "${dataset:=synthetic}" = synthetic ] || die "--dataset $dataset needs --corpus"
    corpus=$work/corpus/synthetic
    mkdir -p "$corpus"
  fi
  if [ -n "$background" ]; then
    prepare_background "$background"
    prepare "${dataset:-librispeech}" --part evaluation "$corpus" "$data"
  else
    prepare "${dataset:-librispeech}" "$corpus" "$data"
  fi
fi

if stage 1 "rooms and reverberant copies"; then
  utils/hold_out.sh "$data/background" "$data/held_out"
  steps/make_rooms.sh --config "$conf/test_rooms.conf" "$exp/rooms/distant"
  steps/make_copies.sh --config "$conf/test_copies.conf" --rooms "$exp/rooms/distant" "$data/test" "$data/test_distant"

  # Avila's ten reverberation times. Tests stand at other positions than training and enrolment do.
  steps/make_rooms.sh --config "$conf/rt_rooms.conf" "$exp/rooms/rt_train"
  steps/make_rooms.sh --config "$conf/rt_rooms.conf" --opts --seed=test "$exp/rooms/rt_test"
  # Each speaker is copied eleven times, and Avila's models are small: this much keeps their training under 4 GB.
  utils/subset_data_dir.sh --speakers 400 --seconds-each 60 "$data/background" "$data/background_minute"
  steps/make_copies.sh --config "$conf/rt_copies.conf" --opts --window=0 --rooms "$exp/rooms/rt_train" \
    "$data/background_minute" "$data/background_rt"
  utils/subset_data_dir.sh --seconds-each 80 "$data/test" "$data/test_part"
  steps/make_copies.sh --config "$conf/rt_copies.conf" --rooms "$exp/rooms/rt_test" "$data/test_part" "$data/test_rt"

  if [ -n "$measured" ]; then
    steps/make_rooms.sh --measured "$rooms" "$exp/rooms/$measured"
    in_rooms=(--opts --keep-clean=false --rooms "$exp/rooms/$measured" --keys rooms=measured "$data/test")
    steps/make_copies.sh --config "$conf/test_copies.conf" "${in_rooms[@]}" "$data/test_$measured"
    steps/make_copies.sh --config "$conf/rt_copies.conf" "${in_rooms[@]}" "$data/test_rt_$measured"
  fi
fi

if stage 2 "features and voice activity"; then
  for set in background "${distant_tests[@]/#/test_}"; do
    steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend.conf" "$data/$set"
  done
fi

if stage 3 "UBMs and overlap detector"; then
  steps/train_ubm.sh "${jobs[@]}" --config "$conf/ubm.conf" --frontend-config "$conf/frontend.conf" \
    "$data/background" "$exp/ubm"
  # ARASID's own baseline is plain MFCC, with no bank.
  steps/train_ubm.sh "${jobs[@]}" --config "$conf/ubm.conf" --frontend-config "$conf/frontend.conf" \
    --frontend-opts "--cmn=false --warp=false" "$data/background" "$exp/ubm_mfcc"
  if $train_overlap; then
    utils/setup_env.sh train
    steps/train_overlap.sh "${jobs[@]}" --config "$conf/overlap.conf" "$data/background" "$data/held_out" "$exp/overlap"
  else
    steps/import_overlap.sh builtin "$exp/overlap"
  fi
fi

if stage 4 "i-vector extractor"; then
  steps/train_extractor.sh "${jobs[@]}" --config "$conf/ivector.conf" "$exp/ubm" "$data/background" "$exp/extractor"
fi

if stage 5 "LDA and PLDA"; then
  steps/extract_ivectors.sh "${jobs[@]}" --cut true "$exp/extractor" "$data/background" "$exp/ivectors"
  steps/train_backend.sh --config "$conf/plda.conf" --held-out "$data/held_out" "$exp/extractor" "$exp/ivectors" "$exp/plda"
  if [ -n "$embedding" ]; then
    steps/import_network.sh "$embedding" "$exp/neural/cosine"
    steps/extract_embeddings.sh "${jobs[@]}" "$exp/neural/cosine" "$data/background_rt" "$exp/neural/embeddings"
    steps/train_backend.sh --config "$conf/plda.conf" --held-out "$data/held_out" \
      "$exp/neural/cosine" "$exp/neural/embeddings" "$exp/neural/plda"
  fi
fi

if stage 6 "enrol with the room bank, identify"; then
  steps/gather_statistics.sh "${jobs[@]}" --bank-config "$conf/bank.conf" "$exp/ubm" "$data/enroll" "$exp/statistics"
  systems=(ubm)
  [ ! -d "$exp/plda" ] || systems+=(plda) # stages 4 and 5 may be skipped
  for system in "${systems[@]}"; do
    for set in "${distant_tests[@]}"; do
      steps/identify.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --statistics "$exp/statistics" "$(intervals "$set")" \
        "$exp/$system" "$data/enroll" "$data/test_$set" "$exp/identify/${system}_$set"
    done
  done
  for set in "${distant_tests[@]}"; do
    steps/identify.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --bank-opts --kind=none --keys features=mfcc \
      "$(intervals "$set")" "$exp/ubm_mfcc" "$data/enroll" "$data/test_$set" "$exp/identify/mfcc_$set"
    embed "$set"
    for backend in $backends; do
      steps/identify.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --keys "$(backend_key "$backend")" \
        --embeddings "$exp/neural/test_$set" "$(intervals "$set")" \
        "$exp/neural/$backend" "$data/enroll" "$data/test_$set" "$exp/identify/neural_${backend}_$set"
    done
  done
fi

if stage 7 "RT estimator, multi-condition models, verify"; then
  if [ -n "$trials" ]; then
    evaluation=("$data/enroll" "$data/test")
    [ ! -d "$data/test_same_session" ] || evaluation+=("$data/test_same_session")
    utils/combine_data.sh "$data/test_trials" "${evaluation[@]}"
  fi
  for set in background_rt "${rt_tests[@]/#/test_}"; do
    steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend_avila.conf" "$data/$set"
  done
  steps/train_rt_estimator.sh "${jobs[@]}" --config "$conf/rt_estimator.conf" --rooms "$exp/rooms/rt_train" \
    --held-out "$data/held_out" "$data/background" "$exp/rt_estimator"
  steps/train_conditions.sh "${jobs[@]}" --config "$conf/conditions.conf" --frontend-config "$conf/frontend_avila.conf" \
    --held-out "$data/held_out" "$data/background_rt" "$exp/rooms/rt_train" "$exp/rt_estimator" "$exp/conditions"
  for backend in $backends; do
    own=""
    [ "$backend" = plda ] || own="--backend=own --cohort-size=0"
    steps/train_condition_backends.sh --config "$conf/plda.conf" --opts "$own" "$exp/neural/cosine" "$data/background_rt" \
      "$exp/neural/embeddings" "$data/held_out" "$exp/rooms/rt_train" "$exp/rt_estimator" "$exp/neural/conditions_$backend"
  done
  for set in "${rt_tests[@]}"; do
    list=""
    [ "$set" != trials ] || list=$trials
    steps/estimate_rooms.sh "${jobs[@]}" "$exp/rt_estimator" "$data/test_$set" "$exp/estimates/$set"
    tested=("$data/enroll" "$data/test_$set" "$exp/estimates/$set")
    steps/verify.sh "${jobs[@]}" --trials "$list" "$(intervals "$set")" "$exp/conditions" "${tested[@]}" "$exp/verify/$set"
    embed "$set"
    for backend in $backends; do
      steps/verify.sh "${jobs[@]}" --trials "$list" --keys "$(backend_key "$backend")" \
        --embeddings "$exp/neural/test_$set" "$(intervals "$set")" \
        "$exp/neural/conditions_$backend" "${tested[@]}" "$exp/verify/neural_${backend}_$set"
    done
  done
fi

if stage 8 "report and export"; then
  model=("${jobs[@]}" --config "$conf/decision.conf" --overlap "$exp/overlap")
  # Only the GMM's scores suit the paper's fixed thresholds. The others are calibrated on the held-out speakers.
  case $export in
    gmm) model+=(--bank-config "$conf/bank.conf" "$exp/ubm") ;;
    ivector) model+=(--held-out "$data/held_out" --bank-config "$conf/bank.conf" "$exp/plda") ;;
    neural)
      # The network is trained already, so more of the speakers can be spared to calibrate it.
      utils/hold_out.sh --folds 2 "$data/background" "$data/held_out_half"
      [ ! -d "$exp/rt_estimator" ] || model+=(--rt-estimator "$exp/rt_estimator")
      model+=(--held-out "$data/held_out_half" --opts "--fusion=calibration --room-seconds=4" "$exp/neural/cosine")
      ;;
    *) model+=(--held-out "$data/held_out" --setup "$export" "$exp/conditions") ;;
  esac
  steps/export_model.sh "${model[@]}" "$exp/model"

  results=()
  for set in "${distant_tests[@]}"; do results+=("$exp"/identify/{mfcc,ubm,plda}_"$set"); done
  for set in "${rt_tests[@]}"; do results+=("$exp"/{verify,estimates}/"$set"); done
  for backend in $backends; do
    for set in "${distant_tests[@]}"; do results+=("$exp/identify/neural_${backend}_$set"); done
    for set in "${rt_tests[@]}"; do results+=("$exp/verify/neural_${backend}_$set"); done
  done
  report --margins identify/ubm_distant --note "Rooms are simulated, except where a line says rooms=measured." \
    "${results[@]}"
fi
