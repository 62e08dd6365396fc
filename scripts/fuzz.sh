#!/bin/sh
# Fuzzes some of the targets, or all, for so many seconds each.
# Usage: scripts/fuzz.sh COUNT|all SECONDS [PATTERN]
# The commit's hash picks the first of the COUNT, so one commit always gets the same targets, and in time each target
# gets its turn. PATTERN keeps the targets whose line, such as "shared/sqltext FuzzSplit", it matches.
set -eu
cd "$(dirname "$0")/.."
count=$1
seconds=$2

targets=$(git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's|/[^/]*:func | |')
targets=$(echo "$targets" | grep -E -e "${3:-.}") || { echo "No fuzz target matches $3" >&2 && exit 1; }
total=$(echo "$targets" | wc -l)
if [ "$count" != all ] && [ "$count" -lt "$total" ]; then
  first=$((0x$(git rev-parse HEAD | cut -c 1-7) % total))
  targets=$(printf '%s\n%s\n' "$targets" "$targets" | sed -n "$((first + 1)),$((first + count))p")
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
while read -r folder target; do
  if go test "./$folder" -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "${seconds}s" -fuzzminimizetime 200x \
    >"$log" 2>&1 </dev/null || {
    # When the time is up, Go now and then reports its own deadline as a failure, with no input to blame.
    grep -qx ' *context deadline exceeded' "$log" && ! grep -q 'Failing input' "$log"
  }; then
    echo "ok    $folder $target, $(sed -n 's/.*execs: \([0-9]*\).*/\1/p' "$log" | tail -n 1 | grep . || echo 0) inputs"
    continue
  fi
  status=1
  echo "FAIL  $folder $target"
  cat "$log"
  input=$(sed -n 's/.*Failing input written to //p' "$log")
  if [ -n "$input" ]; then
    echo "The input is now in $folder/$input:"
    sed 's/^/    /' "$folder/$input"
    echo "With that file in place, this repeats the failure:"
    echo "    go test ./$folder -run '$target/$(basename "$input")'"
  fi
done <<END
$targets
END
exit $status
