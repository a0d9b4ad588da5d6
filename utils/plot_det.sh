#!/usr/bin/env bash
# Draws the DET curves of score files over one Kaldi or VoxCeleb trial list, as PNG, PDF or SVG.
# Usage: utils/plot_det.sh [options] <scores>... <trials> <plot>
# shellcheck disable=SC2034
set -euo pipefail

conditions="" # a table of each test's condition, such as utt2condition: a curve for each, and a panel for each file
title=""

# shellcheck source=utils/step.sh
. "$(dirname "$0")/step.sh"
launch 3+ "$@"
