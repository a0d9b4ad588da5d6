#!/usr/bin/env bash
# ARASID 5.2: neutral enrolment against neutral (Table 5) and angry, happy and sad speech (Table 6), in homes of three.
# Usage: egs/ema/run.sh --corpus <EMA or a stand-in> --background <LibriSpeech> [options]
set -euo pipefail

stage=0
stop_stage=4
dataset=ema            # or a stand-in: crema_moods or emodb
corpus=""
background=""          # a LibriSpeech or a data directory, for the UBMs
gaussians="64 128 256"
speakers=0             # at most; 0 takes all
top=""                 # a top-level run's work folder, whose products are reused where the settings agree
work=""                # where data/, exp/ and RESULTS go; here if empty
conf=""                # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
# shellcheck source=egs/ablations.sh
. egs/ablations.sh

if stage 0 "prepare the data"; then
  if [ -z "$corpus" ] || [ -z "$background" ]; then die "--corpus and --background are needed"; fi
  prepare_background "$background"
  prepare "$dataset" --part evaluation "$corpus" "$data"
  utils/subset_data_dir.sh --speakers "$speakers" "$data/enroll" "$data/enrolled"
  utils/subset_data_dir.sh --spk-list "$data/enrolled/spk2utt" "$data/test" "$data/sentences"
fi

if stage 1 "each sentence at 0 to 3 m"; then
  steps/make_rooms.sh --config "$conf/test_rooms.conf" --opts --distance=1,2,3 "$exp/rooms/distant"
  steps/make_copies.sh --config "$conf/test_copies.conf" --opts --window=0 --rooms "$exp/rooms/distant" \
    "$data/sentences" "$data/test_distant"
fi

if stage 2 "features and UBMs"; then
  features "$data"/{background,test_distant}
  for size in $gaussians; do
    for kind in mfcc cmn-warp; do train_ubm "$data/background" $kind "$size"; done
  done
fi

if stage 3 "Tables 5 and 6"; then
  for size in $gaussians; do
    identify 5+6 ubm mfcc "$size" none 3 "$data"/{enrolled,test_distant}
    identify 5+6 ubm cmn-warp "$size" plate 3 "$data"/{enrolled,test_distant}
  done
fi

if stage 4 "report"; then
  report --margins "table5+6/ubm_cmn-warp_*_plate" --keys "$(stand_in ema "$dataset")" \
    --note "Homes of three. Rooms are simulated." "$exp"/table5+6/*
fi
