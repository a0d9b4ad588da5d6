# shellcheck shell=bash
# The recipe's environment. Every script sources this; do so yourself to call arasid-recipe by hand.
ARASID_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
export ARASID_ROOT
export ARASID_ENV="${ARASID_ENV:-$ARASID_ROOT/.venv}" # set it to use a Python environment of your own
case ":$PATH:" in
  *":$ARASID_ROOT/utils:"*) ;;
  *) export PATH="$ARASID_ROOT/utils:$ARASID_ENV/bin:$PATH" ;;
esac
export LC_ALL=C PYTHONUTF8=1 PYTHONUNBUFFERED=1
# Jobs are the parallelism. One thread each also keeps sums in one order, so that runs repeat.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1
export OMP_WAIT_POLICY=PASSIVE # training has threads, which must not spin while other jobs want the processor
# Without these, glibc gives every freed array back to the kernel, and small array steps take up to twice as long.
export MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432
