#!/bin/sh
# How close fast mode comes to normal mode: bench/find_modes.sh FILE [FLAGS], with the flags of
# `anywave bench`. Each mode chooses with an empty user database; then both choices of each problem
# are timed in turn on the same tensors, so that the search's own luck does not count.
# ANYWAVE_DEVICE chooses the device.
set -eu
anywave=${ANYWAVE:-$(dirname "$0")/../build/anywave}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export ANYWAVE_USER_DB_PATH="$work"

"$anywave" warm "$@" >&2 # as a system database would
ANYWAVE_FIND_MODE=fast ANYWAVE_LOG=info "$anywave" bench "$@" -V 0 -i 1 2>"$work/fast" >/dev/null ||
    { cat "$work/fast" >&2 && exit 1; }
"$anywave" tune "$@" | tail -n 1 >&2
"$anywave" db list >"$work/normal"
"$anywave" log "$work/fast" "$work/normal" --time
