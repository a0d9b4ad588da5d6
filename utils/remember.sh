# shellcheck shell=bash disable=SC2154
# Parses a recipe's options, and takes those that are not given from its work folder's memory. utils/recipe.sh sources
# it, with the names of the recipe's options in _names.

# These say what to do this time, and on which machine. None of them changes a figure.
_passing=" stage stop_stage work nj cmd install forget "
# These describe one corpus, and so do not outlive it.
_of_corpus=" dataset corpus download background trials "
_paths="corpus work conf own_conf background rooms noise trials top meeting crema speechocean an4 arabic_commands"

# _parse ARGUMENT...: sets these options. Paths are taken from where the user stands.
_parse() {
  # shellcheck source=utils/parse_options.sh
  . "$_utils/parse_options.sh"
  [ $# -eq 0 ] || die "unexpected argument '$1'; see --help"
  for _name in $_paths; do
    case ${!_name:-} in "" | /*) ;; *) printf -v "$_name" %s "$PWD/${!_name}" ;; esac
  done
  [ ! -e "${embedding:-}" ] || embedding=$(cd "$(dirname "$embedding")" && pwd -P)/$(basename "$embedding")
}

# _chosen: a `--name=value` line for each option that is worth remembering and is not at its default.
_chosen() {
  local _place _name
  for _place in "${!_names[@]}"; do
    _name=${_names[_place]}
    [[ $_passing != *" $_name "* && ${!_name} != "${_defaults[_place]}" ]] || continue
    [[ ${!_name} != *$'\n'* ]] || die "--${_name//_/-} cannot hold a line break"
    printf '%s\n' "--${_name//_/-}=${!_name}"
  done
}

# _recall ARGUMENT...: parses them after the remembered options, less those that are to be forgotten.
_recall() {
  local _line _name _given _dropped _kept=() _stored _now
  _dropped=" ${forget//,/ } " && _dropped=${_dropped// --/ } && _dropped=${_dropped//-/_}
  for _name in $_dropped; do
    [[ " all ${_names[*]} " == *" $_name "* ]] || die "--forget takes all, or names of options; not '$_name'"
  done
  [ -f "$_memory" ] || return 0
  _stored=$(sed -e $'s/\r$//' -e $'1s/^\xef\xbb\xbf//' "$_memory") # also if Windows saved it
  _given=$(_chosen)
  if [ "$stage" = 0 ] && grep -E '^--(dataset|corpus|download)=' <<<"$_given" | grep -qvxFe "$_stored"; then
    _dropped+=$_of_corpus
  fi
  while IFS= read -r _line; do
    case $_line in "" | "#"*) continue ;; esac
    _name=${_line%%=*} && _name=${_name#--} && _name=${_name//-/_}
    [[ $_dropped != *" all "* && $_dropped != *" $_name "* ]] || continue
    [[ $_line == --*=* && " ${_names[*]} " == *" $_name "* && $_passing != *" $_name "* ]] ||
      die "$_memory: '$_line' is no option to remember; mend that line, or give --forget all"
    _kept+=("$_line")
  done <<<"$_stored"
  _parse ${_kept[@]+"${_kept[@]}"}
  _parse "$@"
  _now=$(_chosen)
  while IFS= read -r _line; do
    case $_line in --*) ;; *) continue ;; esac
    if ! grep -qxFe "$_line" <<<"$_now"; then
      echo "No longer: $_line" >&2
    elif ! grep -qxFe "$_line" <<<"$_given"; then
      echo "Remembered: $_line" >&2
    fi
  done <<<"$_stored"
}

# _remember: called as each stage begins. A command that fails in its first stage leaves the memory as it was, so that
# a slip of the hand is not kept. One that is interrupted does not, so that it can be carried on.
_remember() {
  _first_stage=false
  [ -z "${_remembered:-}" ] || return 0
  _remembered=true _first_stage=true _before=""
  [ ! -f "$_memory" ] || _before=$(<"$_memory")
  trap 'case $_first_stage:$? in true:[12]) _store "$_before" ;; esac' EXIT
  _store "$_options"
}

_store() {
  mkdir -p "${_memory%/*}" && printf '%s\n' "$1" >"$_memory.$$" && mv "$_memory.$$" "$_memory" || exit
}

forget=""
_more_usage="${_more_usage:-}"$'\n''  --forget "" # options that the work folder is to remember no longer, or all'
_names+=(forget) _defaults=()
for _name in "${_names[@]}"; do _defaults+=("${!_name}"); done
_parse "$@"
_memory=${work:-$_recipe}/exp/options
[ "$_recipe" = "$ARASID_ROOT" ] || _memory+=.${_recipe##*/}
_recall "$@"
_options=$(_chosen)
