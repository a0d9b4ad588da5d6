# shellcheck shell=bash disable=SC2154
# What run.sh and the recipes in egs/ share. Source it after the defaults, which must include
# stage, stop_stage, work, conf, nj and cmd. It leaves the shell at the repository's root.

# The recipe's options are the variables that it sets above the line that sources this.
_names=()
for _name in $(sed '/^[^#]*recipe\.sh/q' "$0" | grep -oE '(^|[ ;])[a-z][a-z0-9_]*=' | tr -d ' ;=' | awk '!seen[$0]++'); do
  [ -z "${!_name+set}" ] || _names+=("$_name")
done
_utils=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=path.sh
. "$_utils/../path.sh"
# shellcheck source=cmd.sh
. "$_utils/../cmd.sh"
# shellcheck source=utils/force.sh
. "$_utils/force.sh"
_recipe=$(cd "$(dirname "$0")" && pwd -P)
# shellcheck source=utils/remember.sh
. "$_utils/remember.sh"
_command=$(printf '%s\n' ".${_recipe#"$ARASID_ROOT"}/run.sh" "$_options" | sed '/^--top=/d')
for _name in stage stop_stage; do
  case ${!_name} in "" | *[!0-9]*) die "--${_name//_/-} takes a number, not '${!_name}'" ;; esac
done
cd "$ARASID_ROOT" || exit
utils/setup_env.sh

mkdir -p "${work:=$_recipe}"
work=$(cd "$work" && pwd -P)
[ -d "${conf:=$ARASID_ROOT/conf}" ] || die "--conf $conf is not a folder"
conf=$(cd "$conf" && pwd -P)
export ARASID_CONF=$conf
# A recipe in egs/ may borrow from the top-level run, from the other recipes, and from whatever is already listed.
[ -z "${top+set}" ] || ARASID_REUSE=$(printf '%s\n' "${top:-$ARASID_ROOT}" "$ARASID_ROOT"/egs/*/ "${ARASID_REUSE:-}")
export ARASID_REUSE
export data=$work/data exp=$work/exp
# shellcheck disable=SC2034
jobs=(--nj "${nj:-$(getconf _NPROCESSORS_ONLN)}" --cmd "${cmd:-$train_cmd}")

# stage N TITLE: true if stage N is to run.
stage() {
  [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] || return 1
  _remember
  export ARASID_STAGE=$1
  echo "== Stage $1: $2 ($SECONDS s in)" >&2
}

# prepare DATASET ARGUMENT...: runs local/prepare_DATASET.*
prepare() {
  local script
  for script in local/prepare_"$1".*; do
    case $script in *~ | *.bak | *.orig) continue ;; esac
    [ -f "$script" ] || die "there is no local/prepare_$1.*"
    shift
    case $script in
      *.py) python "$script" "$@" ;;
      *.sh) bash "$script" "$@" ;;
      *) "$script" "$@" ;;
    esac
    return
  done
}

# prepare_background DIR: data/background from a LibriSpeech or a data directory.
prepare_background() {
  local layout=librispeech
  [ ! -f "$1/utt2spk" ] || layout=kaldi
  prepare $layout --part background "$1" "$data"
}

# report [--option value ...] RESULT_DIR...: writes exp/RESULTS. A recipe in egs/ keeps a copy in its work folder.
report() {
  local options=(--about "$data/about.txt" --command "$_command" --conf "$conf" --own-conf "${own_conf:-}")
  while [ "${1#--}" != "$1" ]; do
    options+=("$1" "$2")
    shift 2
  done
  steps/report.sh "${options[@]}" "$exp" "$@"
  [ "$_recipe" = "$ARASID_ROOT" ] || cp "$exp/RESULTS" "$work/RESULTS"
}
