#!/usr/bin/env bash
# Avila et al. on CHAINS: models trained on the enrolment speech, and tested in the same responses (protocol=paper).
# Then past the paper: other positions, measured rooms, noise, and the RT60 estimator in rooms that it has not heard.
# Usage: egs/chains/run.sh --corpus <CHAINS> [options]
set -euo pipefail

stage=0
stop_stage=4
dataset=chains  # or librispeech, as a stand-in
corpus=""
background=""   # other speakers for the RT60 estimator; without them it trains on the enrolment speech
rooms=""        # measured impulse responses to test in
noise=""        # noise recordings to test in; a synthetic fan if empty
snrs="20 10 5"
test_seconds=60 # of each speaker
work=""         # where data/, exp/ and RESULTS go; here if empty
conf=""         # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
copies=(steps/make_copies.sh --config "$conf/rt_copies.conf")

if stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  [ -z "$background" ] || prepare_background "$background"
  prepare "$dataset" --part evaluation --enroll-seconds 70 "$corpus" "$data"
  # CHAINS is one sitting, so a stand-in is tested on the session that enrolled it.
  source=$data/test_same_session
  [ -d "$source" ] || source=$data/test
  utils/subset_data_dir.sh --seconds-each "$test_seconds" "$source" "$data/sentences"
fi

if stage 1 "rooms and copies"; then
  make_rooms=(steps/make_rooms.sh --config "$conf/rt_rooms.conf")
  "${make_rooms[@]}" --opts --num-responses=1 "$exp/rooms/same"
  "${make_rooms[@]}" --opts --seed=test "$exp/rooms/other-positions"
  steps/make_rooms.sh --config "$conf/test_rooms.conf" --opts "--rt60=0.3,2 --distance=2,4 --num-responses=40 --seed=unseen" \
    "$exp/rooms/unseen"
  [ -z "$rooms" ] || "${make_rooms[@]}" --measured "$rooms" "$exp/rooms/measured"
  "${copies[@]}" --opts --window=0 --rooms "$exp/rooms/same" "$data/enroll" "$data/train"

  tests=()
  for kind in same other-positions ${rooms:+measured}; do
    tests+=("$data/test_$kind")
    "${copies[@]}" --opts "--keep-clean=$([ "$kind" = measured ] && echo false || echo true)" --rooms "$exp/rooms/$kind" \
      --keys "rooms=$kind" "$data/sentences" "$data/test_$kind"
  done
  utils/subset_data_dir.sh --seconds-each $((test_seconds / 2)) "$data/sentences" "$data/fewer_sentences"
  for snr in $snrs; do
    tests+=("$data/test_snr$snr")
    "${copies[@]}" --opts "--add-noise --snr=$snr --keep-clean=false" --noise "$noise" --rooms "$exp/rooms/other-positions" \
      --keys "rooms=other-positions snr=$snr" "$data/fewer_sentences" "$data/test_snr$snr"
  done
  utils/combine_data.sh "$data/test_all" "${tests[@]}"
  "${copies[@]}" --opts --keep-clean=false --rooms "$exp/rooms/unseen" --keys rooms=unseen "$data/sentences" "$data/test_unseen"
fi

if stage 2 "features, RT60 estimator, models for each condition"; then
  for set in train test_all; do steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend_avila.conf" "$data/$set"; done
  steps/train_rt_estimator.sh "${jobs[@]}" --config "$conf/rt_estimator.conf" --rooms "$exp/rooms/same" \
    "$data/$([ -n "$background" ] && echo background || echo enroll)" "$exp/rt_estimator"
  steps/train_conditions.sh "${jobs[@]}" --config "$conf/conditions.conf" --frontend-config "$conf/frontend_avila.conf" \
    "$data/train" "$exp/rooms/same" "$exp/rt_estimator" "$exp/conditions"
fi

if stage 3 "estimate and verify"; then
  for set in all unseen; do
    steps/estimate_rooms.sh "${jobs[@]}" --keys "$([ -n "$background" ] || echo protocol=paper)" \
      "$exp/rt_estimator" "$data/test_$set" "$exp/estimates/$set"
  done
  steps/verify.sh "${jobs[@]}" --keys protocol=paper \
    "$exp/conditions" "$data/enroll" "$data/test_all" "$exp/estimates/all" "$exp/verify"
fi

if stage 4 "report"; then
  [ "$dataset" = chains ] || stand_in="A stand-in for CHAINS. "
  report --note "${stand_in:-}Rooms are simulated, except where a line says rooms=measured." \
    "$exp/verify" "$exp"/estimates/{all,unseen}
fi
