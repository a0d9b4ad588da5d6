# shellcheck shell=bash disable=SC2154
# What the recipes that rerun the papers' tables share. Source it after utils/recipe.sh.

# CMN and warping come after feats.scp, so all the ablations read the same archives.
frontend_options() {
  case $1 in
    mfcc) echo "--cmn=false --warp=false" ;;
    cmn) echo "--cmn=true --warp=false" ;;
    cmn-warp) echo "--cmn=true --warp=true" ;;
  esac
}

# features DATA_DIR...
features() {
  local set
  for set in "$@"; do steps/make_mfcc.sh "${jobs[@]}" --config "$conf/frontend.conf" "$set"; done
}

# train_ubm DATA_DIR FEATURES GAUSSIANS: leaves exp/ubm/FEATURES_GAUSSIANS.
train_ubm() {
  steps/train_ubm.sh "${jobs[@]}" --config "$conf/ubm.conf" --opts "--num-gauss=$3" \
    --frontend-config "$conf/frontend.conf" --frontend-opts "$(frontend_options "$2")" "$1" "$exp/ubm/$2_$3"
}

# identify TABLE SYSTEM FEATURES GAUSSIANS BANK MEMBERS ENROLL_DIR TEST_DIR [option ...]: SYSTEM is ubm or plda.
identify() {
  steps/identify.sh "${jobs[@]}" --bank-config "$conf/bank.conf" --bank-opts "--kind=$5" --intervals true \
    --group-size "$6" --keys "features=$3 gaussians=$4 table=$1 members=$6" "${@:9}" \
    "$exp/$2/$3_$4" "$7" "$8" "$exp/table$1/$2_$3_$4_of$6_$5"
}

# stand_in PAPERS_DATASET DATASET: the key for result lines that are not from the paper's corpus.
stand_in() { [ "$1" = "$2" ] || echo "stand-in=${2%%_*}"; }
