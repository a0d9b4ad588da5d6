#!/usr/bin/env bash
# Do a reverberant enrolment bank and RT-matched back ends still help a pretrained network? Every enrolment is scored
# with every back end, on the same windows in measured rooms. Everything is embedded once.
# Usage: egs/neural/run.sh --corpus <LibriSpeech> --rooms <responses> --embedding <network> [options]
set -euo pipefail

stage=0
stop_stage=5
corpus=""               # a LibriSpeech: its background readers train the back ends, and the others are tested
crema=""                # a CREMA-D, whose actors share one microphone, to test as well
rooms=""                # measured impulse responses to test in
noise=""                # noise recordings to test in; a synthetic fan if empty
embedding=""            # a hub name, a network's folder or ONNX file, or a model folder
snrs="25 10"
rt60s=0.39,0.75,1.15    # of Avila et al.'s ten, each with a back end and an enrolment of its own
bank_opts="--wet-dry-mix=0.2,0.4,0.6 --diffusion=0.6" # 12 of ARASID's 80 plates; empty for all
backends="cosine cosine-matched as-norm as-norm-matched nap nap-matched plda plda-matched"
window=3                # seconds
enroll_seconds=12       # of each speaker, as are the next two
test_seconds=60
background_seconds=12
background_speakers=250
work=""                 # where data/, exp/ and RESULTS go; here if empty
conf=""                 # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
[[ $corpus && $rooms && $embedding ]] || die "--corpus, --rooms and --embedding are needed"
corpora=(librispeech ${crema:+crema})
copies=(steps/make_copies.sh --config "$conf/rt_copies.conf")

# windows FROM TO OPTION...: TO holds windows of FROM, as many as subset_data_dir.sh's options leave.
windows() {
  "${copies[@]}" --opts "--window=$window" "$1" "$2_all"
  utils/subset_data_dir.sh "${@:3}" "$2_all" "$2"
}

if stage 0 "prepare the data"; then
  prepare librispeech "$corpus" "$data/librispeech"
  [ -z "$crema" ] || prepare crema --part evaluation "$crema" "$data/crema"
  for name in "${corpora[@]}"; do cat "$data/$name/about.txt"; done | paste -sd ' ' - >"$data/about.txt"
  for name in "${corpora[@]}"; do
    tests=$data/$name/test_other_session
    [ -d "$tests" ] || tests=$data/$name/test
    windows "$tests" "$data/${name}_windows" --seconds-each "$test_seconds"
    utils/subset_data_dir.sh --spk-list "$tests/spk2utt" --seconds-each "$enroll_seconds" \
      "$data/$name/enroll" "$data/${name}_enroll"
  done
  windows "$data/librispeech/background" "$data/background" \
    --speakers "$background_speakers" --seconds-each "$background_seconds"
  utils/hold_out.sh "$data/background" "$data/held_out"
fi

if stage 1 "rooms and copies"; then
  steps/make_rooms.sh --config "$conf/rt_rooms.conf" --opts "--rt60=$rt60s" "$exp/rooms/rt_train"
  steps/make_rooms.sh --measured "$rooms" "$exp/rooms/measured"
  "${copies[@]}" --opts --window=0 --rooms "$exp/rooms/rt_train" "$data/background" "$data/background_rt"
  for name in "${corpora[@]}"; do
    tests=("$data/${name}_windows")
    for snr in $snrs; do
      tests+=("$data/${name}_snr$snr")
      "${copies[@]}" --opts "--window=0 --keep-clean=false --add-noise --snr=$snr" --noise "$noise" \
        --rooms "$exp/rooms/measured" --keys "rooms=measured snr=$snr" "$data/${name}_windows" "$data/${name}_snr$snr"
    done
    utils/combine_data.sh "$data/${name}_test" "${tests[@]}"
  done
fi

if stage 2 "embeddings"; then
  steps/import_network.sh "$embedding" "$exp/network"
  for set in "${corpora[@]/%/_test}" background_rt; do
    steps/extract_embeddings.sh "${jobs[@]}" "$exp/network" "$data/$set" "$exp/embeddings/$set"
  done
fi

if stage 3 "back ends: one for all rooms, and one for each reverberation time"; then
  steps/import_estimator.sh builtin "$exp/rt_estimator"
  for backend in $backends; do
    case $backend in
      cosine*) opts="--backend=own" ;;
      as-norm*) opts="--backend=own --cohort-size=1000" ;;
      *) opts="--backend=${backend%-matched}" ;;
    esac
    options=(--config "$conf/plda.conf" --opts "$opts")
    case $backend in
      *-matched) steps/train_condition_backends.sh "${options[@]}" "$exp/network" "$data/background_rt" \
        "$exp/embeddings/background_rt" "$data/held_out" "$exp/rooms/rt_train" "$exp/rt_estimator" "$exp/backends/$backend" ;;
      *) steps/train_backend.sh "${options[@]}" --held-out "$data/held_out" \
        "$exp/network" "$exp/embeddings/background_rt" "$exp/backends/$backend" ;;
    esac
  done
fi

if stage 4 "enrol in every way, score with every back end"; then
  folders=()
  for backend in $backends; do folders+=("$exp/backends/$backend"); done
  for name in "${corpora[@]}"; do
    steps/estimate_rooms.sh "${jobs[@]}" --keys "corpus=$name" "$exp/rt_estimator" "$data/${name}_test" "$exp/estimates/$name"
    steps/compare_enrolments.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --bank-opts "$bank_opts" --keys "corpus=$name" \
      "$exp/network" "$exp/rooms/rt_train" "$data/${name}_enroll" "$data/${name}_test" "$exp/embeddings/${name}_test" \
      "$exp/estimates/$name" "$exp/compare/$name" "${folders[@]}"
  done
fi

if stage 5 "report"; then
  results=()
  for name in "${corpora[@]}"; do results+=("$exp"/{compare,estimates}/"$name"); done
  report --note "Tests are in measured rooms. Back ends and enrolments hear simulated ones." "${results[@]}"
fi
