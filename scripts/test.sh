#!/bin/sh
# Runs a build folder's tests, and ends with a count in which skipped tests are not passes.
set -u

build=$1
shift
ctest --test-dir "$build" --output-on-failure --no-tests=error --output-junit results.xml "$@"
status=$?
count() {
    grep -c "<testcase .*status=\"$1\"" "$build/results.xml"
}
echo "$(count run) passed, $(count fail) failed, $(count notrun) skipped"
exit $status
