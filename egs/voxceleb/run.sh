#!/usr/bin/env bash
# Scores VoxCeleb1's O, E and H lists, with an i-vector that is trained here, the built-in model or a pretrained network.
# Usage: egs/voxceleb/run.sh --corpus <VoxCeleb1> [--background <VoxCeleb2>] [options]
set -euo pipefail

stage=0
stop_stage=4
corpus=""                   # VoxCeleb1, dev and test
background=""               # VoxCeleb2, to train on; without it, VoxCeleb1's speakers who are not in O
trials=""                   # the folder of veri_test2.txt, list_test_all2.txt and list_test_hard2.txt; --corpus if empty
embedding=builtin           # or ivector, a hub name, a network's folder or ONNX file, or a model folder
lists=""                    # of O, E and H; if empty, all three with --background and O without
backends="own as-norm plda" # own is cosine, for all but a model folder with another back end
train_utterances=100000     # of the background train the back ends and the i-vector
num_gauss=2048              # of the i-vector's UBM
work=""                     # where data/, exp/ and RESULTS go; here if empty
conf=""                     # replaces the top-level conf/
nj=""
cmd=""

# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/../../utils/recipe.sh"
[ -n "$corpus" ] || die "--corpus is needed"
[ -n "$lists" ] || lists="O${background:+ E H}"

# list_file O|E|H: the cleaned list, under the name that its makers gave it.
list_file() {
  local name
  case $1 in
    O) name=veri_test2.txt ;;
    E) name=list_test_all2.txt ;;
    H) name=list_test_hard2.txt ;;
    *) die "--lists takes O, E and H; not '$1'" ;;
  esac
  [ -f "${trials:-$corpus}/$name" ] || die "${trials:-$corpus} has no $name; name the lists' folder with --trials"
  echo "${trials:-$corpus}/$name"
}

files=()
for list in $lists; do
  files+=("$(list_file "$list")")
  [ "$list" = O ] || [ -n "$background" ] || die "list $list tests all of VoxCeleb1's speakers, so training needs --background"
done

if stage 0 "prepare the data"; then
  only=""
  [ "$lists" != O ] || only=${files[0]} # 40 speakers of the 1251
  python local/make_voxceleb.py --only "$only" "$corpus" "$data/test"
  if [ -n "$background" ]; then
    python local/make_voxceleb.py "$background" "$data/train_all"
  else
    python local/make_voxceleb.py --without "${files[0]}" "$corpus" "$data/train_all"
  fi
  # A back end learns how one voice varies, so each speaker keeps five utterances or more.
  utils/subset_data_dir.sh --speakers $(((train_utterances + 4) / 5)) --count "$train_utterances" "$data/train_all" "$data/train"
  echo "Speech: VoxCeleb1. Training: $([ -n "$background" ] && echo VoxCeleb2 || echo "its other speakers")." >"$data/about.txt"
fi

if stage 1 "the model"; then
  if [ "$embedding" = ivector ]; then
    steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend.conf" "$data/train"
    steps/train_ubm.sh "${jobs[@]}" --config "$conf/ubm.conf" --opts "--num-gauss=$num_gauss" \
      --frontend-config "$conf/frontend.conf" "$data/train" "$exp/ubm"
    steps/train_extractor.sh "${jobs[@]}" --config "$conf/ivector.conf" "$exp/ubm" "$data/train" "$exp/system"
  else
    steps/import_network.sh "$embedding" "$exp/system"
  fi
fi

if stage 2 "embeddings"; then
  for set in train test; do steps/extract_embeddings.sh "${jobs[@]}" "$exp/system" "$data/$set" "$exp/embeddings/$set"; done
fi

if stage 3 "train the back ends, and score"; then
  for list in $lists; do
    for backend in $backends; do
      steps/score_trials.sh --config "$conf/plda.conf" --backend "$backend" --keys "list=$list" \
        --train "$exp/embeddings/train" --embeddings "$exp/embeddings/test" \
        "$exp/system" "$data/test" "$(list_file "$list")" "$exp/scores/${list}_$backend"
    done
  done
fi

if stage 4 "report"; then
  results=()
  for list in $lists; do
    for backend in $backends; do results+=("$exp/scores/${list}_$backend"); done
  done
  report "${results[@]}"
fi
