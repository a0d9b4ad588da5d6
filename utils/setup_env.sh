#!/usr/bin/env bash
# Makes .venv and installs arasid into it, unless that is done. With ARASID_ENV set, only checks that environment.
# Usage: utils/setup_env.sh [extra ...]    `recipe` is always among them; for example: utils/setup_env.sh test lint
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"
# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/parse_options.sh"

if [ "$ARASID_ENV" != "$ARASID_ROOT/.venv" ]; then
  [ -x "$ARASID_ENV/bin/arasid-recipe" ] && exit 0
  echo "$0: arasid is not installed in ARASID_ENV=$ARASID_ENV; run '$ARASID_ENV/bin/pip install -e \".[recipe]\"'" >&2
  exit 1
fi

set -- recipe "$@"
extras=$(IFS=, && echo "$*")
state="$ARASID_ROOT $(cat "$ARASID_ROOT"/{pyproject.toml,requirements.lock} | cksum)"
installed=true
for part in "$@"; do
  mark=$ARASID_ENV/.installed-$part
  if [ ! -f "$mark" ] || [ "$(cat "$mark")" != "$state" ]; then installed=false; fi
done
! $installed || exit 0

python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "arasid needs Python 3.11 or later; set PYTHON")'
echo "Installing arasid and its libraries into $ARASID_ENV" >&2
# pip takes a half-written library for a whole one, so an environment of ours that was interrupted starts afresh.
unfinished=$ARASID_ENV/.unfinished
if [ -f "$unfinished" ] || ! "$ARASID_ENV/bin/python" -m pip --version >/dev/null 2>&1; then
  "$python" -m venv --clear "$ARASID_ENV"
  touch "$unfinished"
fi
# Python 3.11 writes and reads a .pth file in the locale's encoding, and LC_ALL=C has no accents. So pip runs without
# it, and the source's path is then made relative.
env -u LC_ALL LC_CTYPE=C "$ARASID_ENV/bin/python" -m pip install --quiet --constraint "$ARASID_ROOT/requirements.lock" \
  --editable "${ARASID_ROOT}[$extras]"
for link in "$ARASID_ENV"/lib/python*/site-packages/__editable__.arasid-*.pth; do echo ../../../../src >"$link"; done
rm -f "$unfinished"
for part in "$@"; do echo "$state" >"$ARASID_ENV/.installed-$part"; done
