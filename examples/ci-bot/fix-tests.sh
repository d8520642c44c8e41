#!/bin/sh
# Has an agent mend the failing tests of the Git checkout in the current directory.
# Usage: fix-tests.sh TEST_COMMAND OUTPUT_FOLDER
set -eu
tests=${1:?Give the command that runs the tests.}
out=${2:?Give a folder outside the checkout for the results.}
# Outside a checkout no patch can be made, so this fails before any tokens are spent.
git rev-parse --git-dir > /dev/null
mkdir -p "$out"
rm -f "$out/fix.patch"

status=0
tenuto run --untrusted --no-network --no-stdin --on-ask deny \
    --allow 'write(src/**)' --allow "bash(=$tests)" \
    --max-turns 30 --max-tokens 500000 --max-time 10m \
    --verify "$tests" \
    "\`$tests\` fails. Mend the cause in src/, and say what it was." > "$out/report.md" || status=$?

case $status in
    0)
        git add --intent-to-add src
        git diff --binary -- src > "$out/fix.patch"
        echo "The tests pass with $out/fix.patch."
        ;;
    3) echo "The agent kept asking for what it may not do." ;;
    5) echo "The budget ran out before the tests passed." ;;
    *) echo "The run failed or was stopped. The log above says why." ;;
esac
exit $status
