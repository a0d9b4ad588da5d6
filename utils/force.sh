# shellcheck shell=bash
# Takes `--force` out of the arguments of a step or a recipe, unless the script has a `force` of its own.
# ARASID_FORCE then names this call, so that a product which a recipe asks for twice is remade once.

if [ -z "${force+set}" ]; then
  # shellcheck disable=SC2034
  _more_usage="  --force # remake products even if they are up to date"
  _kept=()
  while [ $# -gt 0 ]; do
    case $1:${2:-} in
      --force:false) shift ;;
      --force=false:*) ;;
      --force:* | --force=true:*)
        export ARASID_FORCE=$$-$RANDOM$RANDOM
        [ "$1:${2:-}" != --force:true ] || shift
        ;;
      --:*) break ;;
      --*) case $1 in *=*) _kept+=("$1") ;; *) _kept+=("${@:1:2}") && { [ $# -eq 1 ] || shift; } ;; esac ;;
      *) break ;;
    esac
    shift
  done
  set -- ${_kept[@]+"${_kept[@]}"} "$@"
fi
