#!/usr/bin/env bash
# Enrols everyone with a room bank, scores each test window, and writes %ACC lines with and without the bank.
# Usage: steps/identify.sh [options] <system-dir> <enroll-dir> <test-dir> <result-dir>
# shellcheck disable=SC2034
set -euo pipefail

nj=1                       # parallel jobs
cmd=run.py                 # job runner
bank_config=conf/bank.conf # the room bank
bank_opts=""               # overrides, as in "--kind=schroeder"
statistics=""              # from gather_statistics.sh; without them, people are enrolled from their audio
embeddings=""              # of the tests, from extract_embeddings.sh; without them, a network hears the audio
group_size=4               # people in a home
all_fusions=false          # add the fusions of ARASID's Table 4
intervals=false            # give every line a 95% interval, and not only the means
keys=""                    # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 4 "$@"
