# shellcheck shell=bash
# Source this after setting defaults. `--foo-bar v` and `--foo-bar=v` set foo_bar, which must already exist.
# --help prints the calling script's head, down to the line that sources this, so it cannot drift from the defaults.
# Unless the script has a `config` of its own, `--config FILE` sources name=value lines, which other options override.

usage() {
  sed -n -e '/parse_options\.sh"\{0,1\}$/q' -e '/step\.sh"/q' -e '/recipe\.sh"/q' -e '/^#!/d' -e '/^# shellcheck/d' -e '/^set -/d' -e '/^\. /d' \
    -e 's/^# \{0,1\}//p' -e 's/^\([a-z][a-z0-9_]*\)=/  --\1 /p' "$0" |
    sed -e ':again' -e 's/^\(  --[a-z0-9-]*\)_/\1-/' -e 't again'
  [ -z "${_more_usage:-}" ] || echo "$_more_usage"
}

die() {
  echo "${0##*/}: error: $*" >&2
  exit 2
}

_option_names=()
_option_values=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit 0 ;;
    --) shift && break ;;
    --*=*) _name=${1%%=*} _value=${1#*=} && shift ;;
    --*) [ $# -ge 2 ] || die "$1 needs a value" && _name=$1 _value=$2 && shift 2 ;;
    *) break ;;
  esac
  _option=$_name
  _name=${_name#--}
  _name=${_name//-/_}
  if [ "$_name" = config ] && [ -z "${config+set}" ]; then
    [ -r "$_value" ] || die "cannot read --config $_value"
    eval "$(sed -e $'s/\r$//' -e $'1s/^\xef\xbb\xbf//' "$_value")" # as `source` would, also if Windows saved it
    continue
  fi
  case $_name in "" | [!a-z]* | *[!a-z0-9_]*) die "invalid option $_option" ;; esac
  [ -n "${!_name+set}" ] || die "invalid option $_option; see --help"
  case ${!_name}:$_value in
    true:true | true:false | false:true | false:false) ;;
    true:* | false:*) die "$_option takes true or false, not '$_value'" ;;
  esac
  _option_names+=("$_name")
  _option_values+=("$_value")
done
for ((_index = 0; _index < ${#_option_names[@]}; _index++)); do
  printf -v "${_option_names[_index]}" %s "${_option_values[_index]}"
done
