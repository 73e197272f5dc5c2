#!/usr/bin/env bash
# Run pytest on Windows Python, and end with its count. Only a run that reaches the count can pass: after a crash,
# Wine's exit status may be 0.
#
# GDAL has been seen to crash there, rarely, as it closes a JPEG 2000 file. So a run without a count is repeated once.
set -o pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
for attempt in 1 2; do
    bash "$(dirname "$0")/windows.sh" -m pytest --ignore tests/qgis "$@" | tee "$log"
    status=$?
    tail -n 3 "$log" | grep -qaE '[0-9]+ (passed|failed|skipped|deselected|errors?).* in [0-9.]+s' && exit $status
    echo "Attempt $attempt of 2 ended without pytest's count." >&2
done
exit 1
