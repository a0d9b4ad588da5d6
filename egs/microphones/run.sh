#!/usr/bin/env bash
# When does ARASID beat its baseline? Both are tested at 3 m, through the enrolment's microphone and through others.
# Usage: egs/microphones/run.sh --corpus <LibriSpeech> [--crema <CREMA-D>] [--an4 <AN4>] [options]
set -euo pipefail

stage=0
stop_stage=3
corpus=""            # trains the UBMs. Each of its readers has a microphone of their own
crema=""             # corpora whose people all had the same one
an4=""
rooms=""             # measured impulse responses to test in as well
colourings="0 3 6 9" # how far the test's microphone differs, in dB; see conf/test_rooms.conf
gaussians=64
speakers=30          # of each corpus, at most
enroll_seconds=60    # of each speaker, at most
test_seconds=20
top=""               # a top-level run's work folder, whose products are reused where the settings agree
work=""              # where data/, exp/ and RESULTS go; here if empty
conf=""              # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
# shellcheck source=egs/ablations.sh
. egs/ablations.sh
corpora=(librispeech ${crema:+crema} ${an4:+an4})

if stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  prepare_background "$corpus"
  prepare librispeech --enroll-seconds 60 "$corpus" "$data/librispeech"
  [ -z "$crema" ] || prepare crema --part evaluation "$crema" "$data/crema"
  [ -z "$an4" ] || prepare an4 --part evaluation "$an4" "$data/an4"
  for name in "${corpora[@]}"; do
    own=$data/$name
    utils/subset_data_dir.sh --speakers "$speakers" --seconds-each "$enroll_seconds" "$own/enroll" "$own/enrolled"
    utils/subset_data_dir.sh --spk-list "$own/enrolled/spk2utt" --seconds-each "$test_seconds" \
      "$own/test_same_session" "$own/sentences"
  done
  echo "Speech: real (${corpora[*]})." >"$data/about.txt"
fi

if stage 1 "the same rooms through each kind of microphone"; then
  kinds=()
  for db in $colourings; do
    kinds+=("colouring=$db")
    steps/make_rooms.sh --config "$conf/test_rooms.conf" --opts "--distance=3 --num-responses=24 --colouring=$db" \
      "$exp/rooms/$db"
  done
  if [ -n "$rooms" ]; then
    kinds+=(rooms=measured)
    steps/make_rooms.sh --measured "$rooms" "$exp/rooms/measured"
  fi
  for name in "${corpora[@]}"; do
    tests=()
    for key in "${kinds[@]}"; do
      tests+=("$data/$name/test_${key#*=}")
      steps/make_copies.sh --config "$conf/test_copies.conf" --opts --keep-clean=false --rooms "$exp/rooms/${key#*=}" \
        --keys "$key" "$data/$name/sentences" "$data/$name/test_${key#*=}"
    done
    utils/combine_data.sh "$data/$name/test_all" "${tests[@]}"
  done
fi

if stage 2 "identify"; then
  features "$data/background"
  for kind in mfcc cmn-warp; do
    train_ubm "$data/background" $kind "$gaussians"
    for name in "${corpora[@]}"; do
      features "$data/$name/test_all"
      steps/identify.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --intervals true --keys "features=$kind corpus=$name" \
        "$exp/ubm/${kind}_$gaussians" "$data/$name"/{enrolled,test_all} "$exp/identify/${name}_$kind"
    done
  done
fi

if stage 3 "report"; then
  report --note "Homes of four, one session. Rooms and microphones are simulated, except where a line says rooms=measured." \
    "$exp"/identify/*
fi
