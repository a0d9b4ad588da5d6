#!/usr/bin/env bash
# ARASID 5.3 and 5.4: simultaneous microphones, homes of three. Table 7, and Table 8 (GMM against i-vector).
# Usage: egs/lab/run.sh --background <LibriSpeech> [--corpus <recordings>] [options]
# Without --corpus, the paper's lab is simulated from LibriSpeech's evaluation readers.
set -euo pipefail

stage=0
stop_stage=4
corpus=""                       # see local/prepare_lab.py --help
background=""                   # a LibriSpeech or, with --corpus, a data directory
gaussians="64 128 256"          # Table 7
large_gaussians="512 1024 2048" # Table 8
seconds_each=80                 # of each background speaker, for Table 8's six extractors
extractor_passes=3
enroll_seconds=120              # in the simulated lab
top=""                          # a top-level run's work folder, whose products are reused where the settings agree
work=""                         # where data/, exp/ and RESULTS go; here if empty
conf=""                         # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
# shellcheck source=egs/ablations.sh
. egs/ablations.sh
recordings=${corpus:+lab}

if stage 0 "prepare the data"; then
  [ -n "$background" ] || die "--background is needed"
  if [ -z "$corpus" ]; then
    echo "No --corpus was named, so the lab is simulated." >&2
    prepare librispeech "$background" "$data/librispeech"
    sessions=("$data/librispeech/enroll")
    [ ! -d "$data/librispeech/test_same_session" ] || sessions+=("$data/librispeech/test_same_session")
    utils/combine_data.sh "$data/readers" "${sessions[@]}"
    python local/simulate_lab.py --enroll-seconds "$enroll_seconds" "$data/readers" "${corpus:=$work/corpus/lab}"
    background=$data/librispeech/background
  fi
  prepare_background "$background"
  prepare lab --part evaluation "$corpus" "$data"
fi

if stage 1 "test windows and features"; then
  steps/make_copies.sh --config "$conf/test_copies.conf" "$data/test" "$data/test_windows"
  utils/subset_data_dir.sh --seconds-each "$seconds_each" "$data/background" "$data/background_part"
  features "$data"/{background,background_part,test_windows}
fi

if stage 2 "Table 7"; then
  for size in $gaussians; do
    for kind in mfcc cmn cmn-warp; do
      train_ubm "$data/background" $kind "$size"
      identify 7 ubm $kind "$size" plate 3 "$data"/{enroll,test_windows}
    done
  done
fi

if stage 3 "Table 8"; then
  for size in $large_gaussians; do
    for kind in mfcc:none cmn-warp:plate; do
      name=${kind%:*}_$size
      models=("$exp/ubm/$name" "$exp/extractor/$name")
      train_ubm "$data/background_part" "${kind%:*}" "$size"
      steps/train_extractor.sh "${jobs[@]}" --config "$conf/ivector.conf" --opts "--num-iters=$extractor_passes" \
        "${models[0]}" "$data/background_part" "${models[1]}"
      steps/extract_ivectors.sh "${jobs[@]}" --cut true "${models[1]}" "$data/background_part" "$exp/ivectors/$name"
      steps/train_backend.sh --config "$conf/plda.conf" "${models[1]}" "$exp/ivectors/$name" "$exp/plda/$name"
      for system in ubm plda; do
        identify 8 $system "${kind%:*}" "$size" "${kind#*:}" 3 "$data"/{enroll,test_windows}
      done
    done
  done
fi

if stage 4 "report"; then
  report --margins "table7/ubm_cmn-warp_*_plate" --keys "$(stand_in lab "${recordings:-librispeech}")" \
    --note "Homes of three. Enrolment and test are from one session." "$exp"/table[78]/*
fi
