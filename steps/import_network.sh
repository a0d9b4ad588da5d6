#!/usr/bin/env bash
# Reads a pretrained network (a hub name, a folder or an ONNX file) into a system that compares by cosine.
# Usage: steps/import_network.sh <model> <system-dir>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
