# shellcheck shell=bash
# What every script in steps/ and utils/ sources after its defaults: the environment, the options, and `launch`,
# which hands both to the package function of the same name.

_utils=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=path.sh
. "$_utils/../path.sh"
# shellcheck source=utils/force.sh
. "$_utils/force.sh"
# shellcheck source=utils/parse_options.sh
. "$_utils/parse_options.sh"

# launch COUNT ARGUMENT...: COUNT is the number of arguments, or N+ for at least N.
launch() {
  local _count=$1 _name _options=()
  shift
  case $_count in
    *+) [ $# -ge "${_count%+}" ] ;;
    *) [ $# -eq "$_count" ] ;;
  esac || { usage >&2 && exit 2; }
  command -v arasid-recipe >/dev/null || die "arasid is not installed; run utils/setup_env.sh"
  while read -r _name; do
    _options+=("--${_name//_/-}=${!_name}")
  done < <(sed -n 's/^\([a-z][a-z0-9_]*\)=.*/\1/p' "$0")
  _name=${0##*/}
  exec arasid-recipe "${_name%.sh}" ${_options[@]+"${_options[@]}"} -- "$@"
}
