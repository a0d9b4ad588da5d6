#!/usr/bin/env bash
# Makes a system of a pretrained network (a hub name, a folder or an ONNX file), a model folder, or `builtin`.
# Usage: steps/import_network.sh <model> <system-dir>
set -euo pipefail

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh"
launch 2 "$@"
