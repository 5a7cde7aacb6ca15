/* A time zone's file. */
#include "../../libtbox/tzif.h"
#include "harness.h"

void fuzz_one(tbox_slice_t input)
{
    tbox_tzif_t zone;
    if (tbox_tzif_parse(input, &zone) < 0) {
        fuzz_check_reason();
    } else {
        const int64_t year_11000 = INT64_C(285000000000);
        require(zone.count > 0 && zone.transitions[0].utc == INT64_MIN);
        for (size_t i = 0; i < zone.count; i++) {
            const tbox_transition_t *change = &zone.transitions[i];
            require(abs(change->offset) <= TBOX_LARGEST_OFFSET);
            require(i == 0 || (change[-1].utc < change->utc && llabs(change->utc) < year_11000));
        }
    }
    free(zone.transitions);
}
