#!/usr/bin/env bash
# Runs the quick tests, installing what they need first. Arguments go to pytest: `-m slow` runs the other tier.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=path.sh
. ./path.sh
utils/setup_env.sh test
exec python -m pytest -q -n 2 --dist loadfile "$@"
