#!/usr/bin/env bash
# Enrols everyone as recorded, in a bank, in a home's twelve noisy rooms, and in the room nearest each test's estimated
# RT60. Scores each way with each back end, which is named by its folder, and writes %EER and %ACC lines.
# Usage: steps/compare_enrolments.sh [options] <system-dir> <rooms-dir> <enroll-dir> <test-dir> <embedding-dir>
#   <estimates-dir> <result-dir> <backend-dir>...
# shellcheck disable=SC2034
set -euo pipefail

nj=1                       # parallel jobs
cmd=run.py                 # job runner
bank_config=conf/bank.conf # the room bank
bank_opts=""               # overrides, as in "--kind=schroeder"
room_seconds=4             # of speech in each of a home's rooms
keys=""                    # key=value pairs to add to each result line

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 8+ "$@"
