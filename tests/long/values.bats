#!/usr/bin/env bats
# The properties of tests/cli/values.bats, with many more seeds.
load ../cli/common

@test "a value has one meaning, in any spelling and at any place" {
    for seed in {2..20}; do
        for property in 'spellings 14' 'positions 12' 'order 5' 'ordinary 8'; do
            python3 "$ROOT/tests/cli/values/${property% *}.py" "$seed" "${property#* }"
        done
    done
}
