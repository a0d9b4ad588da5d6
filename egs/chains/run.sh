#!/usr/bin/env bash
# Avila et al. on CHAINS: models trained on the enrolment speech, and tested in the same responses (protocol=paper).
# Then past the paper: CMN, another session, other positions, measured rooms, noise, and rooms new to the estimator.
# Usage: egs/chains/run.sh --corpus <CHAINS> [options]
set -euo pipefail

stage=0
stop_stage=4
dataset=chains   # or a stand-in: crema_chains or librispeech
corpus=""
background=""    # other speakers, to train the RT60 estimator and calibrate; a stand-in has its own
rooms=""         # measured impulse responses to test in
noise=""         # noise recordings to test in; a synthetic fan if empty
snrs="20 10 5"
enroll_seconds=0 # of each speaker; 0 takes all, or 70 s of a LibriSpeech chapter
test_seconds=60  # of each speaker; half as much in other positions, rooms and noise
work=""          # where data/, exp/ and RESULTS go; here if empty
conf=""          # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
# shellcheck source=egs/ablations.sh
. egs/ablations.sh
copies=(steps/make_copies.sh --config "$conf/rt_copies.conf")
# CHAINS has no speakers to spare, so without --background some of the enrolled calibrate, and do not train.
others=$data/background
[ -n "$background" ] || [ "$dataset" != chains ] || others=$data/enrolled

if stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  [ -z "$background" ] || prepare_background "$background"
  part=evaluation
  [ -n "$background" ] || [ "$dataset" = chains ] || part=all
  prepare "$dataset" --part $part --enroll-seconds 70 "$corpus" "$data"
  utils/subset_data_dir.sh --seconds-each "$enroll_seconds" "$data/enroll" "$data/enrolled"
  utils/hold_out.sh "$others" "$data/held_out"
  utils/subset_data_dir.sh --speakers 12 --seconds-each 60 "$data/held_out" "$data/calibration"
  utils/combine_data.sh "$data/train_clean" "$data"/{enrolled,calibration}

  # CHAINS is one sitting, so a stand-in is tested on the session that enrolled it.
  source=$data/test_same_session
  [ -d "$source" ] || source=$data/test
  utils/subset_data_dir.sh --seconds-each "$test_seconds" "$source" "$data/sentences"
  utils/subset_data_dir.sh --seconds-each $((test_seconds / 2)) "$data/sentences" "$data/fewer_sentences"
fi

# test_in NAME ROOMS SPEECH KEYS [option ...]: adds data/test_NAME to the tests.
test_in() {
  "${copies[@]}" --rooms "$exp/rooms/$2" --keys "rooms=$2 $4" "${@:5}" "$data/$3" "$data/test_$1"
  tests+=("$data/test_$1")
}

if stage 1 "rooms and copies"; then
  make_rooms=(steps/make_rooms.sh --config "$conf/rt_rooms.conf")
  "${make_rooms[@]}" --opts --num-responses=1 "$exp/rooms/same"
  "${make_rooms[@]}" --opts --seed=test "$exp/rooms/other-positions"
  steps/make_rooms.sh --config "$conf/test_rooms.conf" --opts "--rt60=0.3,2 --distance=2,4 --num-responses=40 --seed=unseen" \
    "$exp/rooms/unseen"
  "${copies[@]}" --opts --window=0 --rooms "$exp/rooms/same" "$data/train_clean" "$data/train"

  tests=()
  test_in same same sentences protocol=paper
  test_in other-positions other-positions fewer_sentences ""
  if [ -d "$data/test_other_session" ]; then
    utils/subset_data_dir.sh --seconds-each "$test_seconds" "$data/test_other_session" "$data/later_sentences"
    test_in later same later_sentences session=other
  fi
  if [ -n "$rooms" ]; then
    "${make_rooms[@]}" --measured "$rooms" "$exp/rooms/measured"
    test_in measured measured sentences "" --opts --keep-clean=false
  fi
  for snr in $snrs; do
    test_in "snr$snr" other-positions fewer_sentences "snr=$snr" --noise "$noise" \
      --opts "--add-noise --snr=$snr --keep-clean=false"
  done
  utils/combine_data.sh "$data/test_all" "${tests[@]}"
  test_in unseen unseen fewer_sentences "" --opts --keep-clean=false
fi

if stage 2 "features, RT60 estimator, models for each condition"; then
  for set in train test_all; do steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend_avila.conf" "$data/$set"; done
  steps/train_rt_estimator.sh "${jobs[@]}" --config "$conf/rt_estimator.conf" --rooms "$exp/rooms/same" \
    "$others" "$exp/rt_estimator"
  for kind in mfcc cmn; do
    steps/train_conditions.sh "${jobs[@]}" --config "$conf/conditions.conf" --held-out "$data/calibration" \
      --frontend-config "$conf/frontend_avila.conf" --frontend-opts "$(frontend_options $kind)" \
      "$data/train" "$exp/rooms/same" "$exp/rt_estimator" "$exp/conditions/$kind"
  done
fi

if stage 3 "estimate and verify"; then
  for set in all unseen; do
    steps/estimate_rooms.sh "${jobs[@]}" --keys "$([ "$others" = "$data/background" ] || echo speakers=heard)" \
      "$exp/rt_estimator" "$data/test_$set" "$exp/estimates/$set"
  done
  for kind in mfcc cmn; do
    steps/verify.sh "${jobs[@]}" --intervals true --keys "features=$kind" \
      "$exp/conditions/$kind" "$data/enrolled" "$data/test_all" "$exp/estimates/all" "$exp/verify/$kind"
  done
fi

if stage 4 "report"; then
  report --keys "$(stand_in chains "$dataset")" --note "Rooms are simulated, except where a line says rooms=measured." \
    "$exp"/verify/{mfcc,cmn} "$exp"/estimates/{all,unseen}
  python local/draw_avila_figure.py "$exp/RESULTS" "$exp/plots/figure5.png"
fi
