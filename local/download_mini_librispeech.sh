#!/usr/bin/env bash
# Fetches Mini LibriSpeech (about 450 MB) into <folder>/LibriSpeech. Run it again to resume.
# Usage: local/download_mini_librispeech.sh <folder>
# Set ARASID_MIRROR to fetch the same two archives from elsewhere.
set -euo pipefail
# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
[ $# -eq 1 ] || die "expected one folder; see --help"

for part in dev-clean-2 train-clean-5; do
  arasid-recipe download -- "${ARASID_MIRROR:-https://www.openslr.org/resources/31}/$part.tar.gz" "$1"
done
