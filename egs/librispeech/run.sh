#!/usr/bin/env bash
# ARASID 5.1 and 5.5 on LibriSpeech: Tables 2-4 and Figures 4-6, and the overlap and voice-activity detectors.
# Usage: egs/librispeech/run.sh --corpus <LibriSpeech> [options]
set -euo pipefail

stage=0
stop_stage=6
corpus=""
rooms=""               # measured impulse responses, for the overlap detector's test
noise=""               # recordings without speech, for LTSD's
meeting=""             # a folder with a real meeting and its .rttm, for both
gaussians="64 128 256"
close_gaussians=""     # Table 2's, if they are others
enroll_seconds=60      # leaves some of the same chapter for the paper's protocol
test_seconds=45        # of each reader, under each protocol
pool=false             # pool Figures 4-6 with the ema and lab recipes, whose work folders lie beside this one
top=""                 # a top-level run's work folder, whose products are reused where the settings agree
work=""                # where data/, exp/ and RESULTS go; here if empty
conf=""                # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
# shellcheck source=egs/ablations.sh
. egs/ablations.sh
largest=${gaussians##* }

if stage 0 "prepare the data"; then
  [ -n "$corpus" ] || die "--corpus is needed"
  prepare librispeech --enroll-seconds "$enroll_seconds" "$corpus" "$data"
  utils/hold_out.sh "$data/background" "$data/held_out"
fi

if stage 1 "test windows, close and distant, under both protocols"; then
  steps/make_rooms.sh --config "$conf/test_rooms.conf" --opts --distance=1,3,4 "$exp/rooms/distant"
  for protocol in paper:same home:other; do
    part=$data/${protocol%:*}
    copies=(--config "$conf/test_copies.conf" --keys "protocol=${protocol%:*}")
    utils/subset_data_dir.sh --seconds-each "$test_seconds" "$data/test_${protocol#*:}_session" "$part"
    steps/make_copies.sh "${copies[@]}" --opts "--window=2 --shortest=2" "$part" "${part}_close"
    steps/make_copies.sh "${copies[@]}" --opts --shortest=4 --rooms "$exp/rooms/distant" "$part" "${part}_distant"
  done
  for set in close distant; do utils/combine_data.sh "$data/test_$set" "$data"/{paper,home}_$set; done
fi

if stage 2 "features and UBMs"; then
  features "$data"/{background,test_close,test_distant}
  for size in $gaussians; do
    for kind in mfcc cmn cmn-warp; do train_ubm "$data/background" $kind "$size"; done
  done
  for size in $close_gaussians; do train_ubm "$data/background" mfcc "$size"; done
fi

if stage 3 "Table 2: close speech, 2 s windows"; then
  for size in ${close_gaussians:-$gaussians}; do
    for members in 3 4; do identify 2 ubm mfcc "$size" none $members "$data"/{enroll,test_close}; done
  done
fi

if stage 4 "Tables 3 and 4: features, fusions and banks at a distance"; then
  homes=(4 "$data"/{enroll,test_distant})
  for size in $gaussians; do
    identify 3 ubm mfcc "$size" plate "${homes[@]}"
    identify 3 ubm cmn "$size" plate "${homes[@]}"
    identify 3 ubm cmn-warp "$size" plate "${homes[@]}" --all-fusions true
  done
  for bank in schroeder shoebox; do identify 3 ubm cmn-warp "$largest" $bank "${homes[@]}"; done
fi

if stage 5 "the overlap detector and LTSD"; then
  utils/setup_env.sh train
  steps/train_overlap.sh "${jobs[@]}" --config "$conf/overlap.conf" "$data/background" "$data/held_out" "$exp/overlap"
  steps/make_rooms.sh --config "$conf/test_rooms.conf" --measured "$rooms" "$exp/rooms/overlap"
  steps/evaluate_detectors.sh --meeting "$meeting" --noise "$noise" --keys "${rooms:+rooms=measured}" \
    "$exp/overlap" "$data/test" "$exp/rooms/overlap" "$exp/detectors"
fi

if stage 6 "report"; then
  margins="table3/ubm_cmn-warp_*_plate"
  note="Rooms are simulated, except where a line says rooms=measured."
  if $pool; then
    margins="../../*/exp/table*/ubm_cmn-warp_*_plate"
    note="$note %UNDECIDED pools this recipe with those beside it, stand-ins included."
  fi
  report --margins "$margins" --note "$note" "$exp"/table[23]/* "$exp/detectors"
fi
