/* A field's notation: the conventions that its values follow, and what its sample shows. */
#ifndef DFILE_NOTATION_H
#define DFILE_NOTATION_H

#include <pthread.h>
#include <stdatomic.h>

#include "dfile/value.h"

/* What a field must do in one way throughout. A value may show a *sign* of which way. */
typedef enum {
    DFILE_DECIMAL_MARK, /* '.' or ',' */
    DFILE_CURRENCY,     /* a numeral's `currency` */
    DFILE_DATE_ORDER,   /* a dfile_dates_t */
    DFILE_CLOCK,        /* see dfile_clock_of; it binds only a field that is put on one clock */
    DFILE_CONVENTION_COUNT,
} dfile_convention_t;

typedef struct {
    atomic_bool is_sought; /* in the sample, so `sampled` is set */
    int sampled;           /* the first sign there, or 0 */
    atomic_int sign;       /* that one, or else the first that any value showed */
    const char *example;   /* of `sign`, with its place */
    atomic_bool is_polled; /* so `is_opposed` is set */
    bool is_opposed;       /* some file's own first sign is not `sampled` */
} dfile_custom_t;

/* How many of the values in a sample are of each kind. */
typedef struct {
    size_t numbers;
    size_t eights, fourteens; /* those of the numbers that tbox_read_digit_time takes */
    size_t dates, times;      /* unreadable ones too */
    size_t texts;
} dfile_tally_t;

/* What the samples of all the files show together. */
typedef struct {
    bool has_file_of_numbers;

    /* The first sign of each convention. Ambiguous values may not follow it if the files are
     * divided: one has another sign, or has such values and no sign of its own. */
    int signs[DFILE_CONVENTION_COUNT];
    bool is_divided[DFILE_CONVENTION_COUNT];
    const char *rivals[DFILE_CONVENTION_COUNT]; /* the first with another sign; or NULL */
} dfile_survey_t;

/* One of the fields whose values have come together in a field. */
typedef struct {
    struct dfile_sample *sample; /* or NULL */
    size_t field;
    char point;
    dfile_dates_t dates;
    const struct dfile_digest *digest; /* in place of a sample; or NULL */
    bool has_json_numbers;
} dfile_contributor_t;

struct dfile_notation {
    dfile_dates_t dates;
    const tbox_zone_t *zone; /* or NULL */
    bool has_several_zones;  /* its contributors differ, so a local time cannot be placed */
    bool has_mixed_options;  /* they differ in accounting, decimal-comma or dates= */
    dfile_contributor_t *contributors;
    size_t contributor_count;
    size_t spare_count;  /* of places after those, which the first to merge with it may take */
    tbox_annex_t *annex; /* for examples */

    /* The rest is found when it is first wanted, under the lock, and then never changes. */
    pthread_mutex_t lock;
    dfile_custom_t customs[DFILE_CONVENTION_COUNT];
    atomic_bool is_tallied, is_surveyed;
    dfile_tally_t tally; /* of the first file that has any value */
    dfile_survey_t survey;
};

/* The notation of one field of an input. */
dfile_notation_t *dfile_notation_new(const dfile_entry_t *entry, struct dfile_sample *sample,
                                     size_t field, tbox_arena_t *arena);

/* Each of these may have to read the sample, and returns -1 or NULL if it cannot. The first reads
 * only as far as the sign, which it returns, or 0. The second, which follows it, reads each file as
 * far as its own sign, and returns whether one has another. */
int dfile_sampled_sign(dfile_notation_t *notation, dfile_convention_t convention);
int dfile_is_opposed(dfile_notation_t *notation, dfile_convention_t convention);
const dfile_tally_t *dfile_tally(dfile_notation_t *notation);
const dfile_survey_t *dfile_survey(dfile_notation_t *notation);

/* Notes that a value shows this sign. Returns 1 if it contradicts the custom's example. */
int dfile_note_sign(const dfile_interpreter_t *interpreter, dfile_convention_t convention, int sign,
                    tbox_slice_t text, uint32_t row);

/* The sign that an ambiguous value follows if the sample shows none; or 0, if it is then refused.
 */
static inline int dfile_customary_mark(const tbox_numeral_t *numeral)
{
    return numeral->is_ambiguous && numeral->point == '.' ? '.' : 0;
}

static inline int dfile_customary_order(tbox_time_spelling_t spelling)
{
    return spelling == TBOX_DOTTED_TIME ? DFILE_DMY : 0;
}

/* Whether the text is a usual word for no value, such as NA. */
bool dfile_stands_for_null(tbox_slice_t text);

/* The order that such a time shows, or 0. */
static inline int dfile_date_order_of(tbox_time_spelling_t spelling)
{
    return spelling == TBOX_DAY_FIRST ? DFILE_DMY : spelling == TBOX_MONTH_FIRST ? DFILE_MDY : 0;
}

/* UTC shows neither, as it may stand beside both. */
static inline int dfile_clock_of(tbox_instant_t time)
{
    return time.form == TBOX_LOCAL_TIME ? TBOX_LOCAL_TIME : time.offset != 0 ? TBOX_OFFSET_TIME : 0;
}

/* Where the run takes rejects, text in a field that has mostly numbers or times need not fail it.
 * Refuses such text, and accepts any other. */
dfile_verdict_t dfile_check_stray_text(const dfile_interpreter_t *interpreter, tbox_slice_t text);

#endif
