/* Choosing the matches that each input record needs.
 *
 * The condition is worked out for many pairs at once, so the search for each record's first match
 * goes in waves. The first wave tries one pair of each record. The next tries two more of those
 * that have found nothing, then four, and so on. So no record tries more than twice the pairs it
 * must. */
#include "screen.h"

#include "bounds.h"
#include "pairs.h"

enum { MOST_PAIRS = 2048 };

/* One input record's search. */
typedef struct {
    matches_t rest; /* yet to be tried; or, if they are unlisted, all of them */
    size_t position, found;
} trial_t;

typedef struct {
    screen_t screen;
    round_t *round;
    size_t most; /* matches that a record needs */
    interval_maker_t maker;
    dfile_texts_t compared;

    /* The pairs that are waiting to be tested. They have no trials while marks are being made. */
    pairs_t pairs;
    trial_t **trials;
    verdict_t *verdicts;
    size_t repeated_size, row_size;
} screening_t;

static range_query_t make_query(screening_t *self, const bounds_t *ranges, size_t position)
{
    const join_t *join = self->screen.join;
    interval_t interval;
    if (seeks_ranges(&join->plan))
        interval_at(join, self->screen.keys, position, &interval);
    else
        interval = flow_compared_interval(
            &self->maker, join->comparison != NULL
                              ? dfile_text_at(self->compared, self->screen.frame->rows[position])
                              : (tbox_slice_t){0});
    range_query_t query = {ranges, .start = interval.start};
    flow_bounds_search(&ranges, 1, &interval.end, &query.reached);
    return query;
}

static int take(screening_t *self, trial_t *trial, const char *record)
{
    const screen_t *screen = &self->screen;
    matches_t *matches = &self->round->matches[trial->position];
    if (trial->found++ >= self->most)
        return 0;
    if (screen->take != NULL)
        return screen->take(screen->context, trial->position, record);
    if (matches->first == NULL) {
        matches->first = record;
        return 0;
    }
    const char **more = round_take(self->round, 2 * sizeof *more);
    if (more == NULL)
        return -1;
    *matches = list_matches((const char *[]){matches->first, record}, 2, more);
    return 0;
}

/* The frame gets an origin of its own, so that the faults go nowhere. */
static int test_pairs(screening_t *self)
{
    const screen_t *screen = &self->screen;
    const join_t *join = screen->join;
    const pairs_t pairs = self->pairs;
    self->pairs = (pairs_t){pairs.rows, .records = pairs.records};
    self->repeated_size = 0;
    dfile_origin_t origin = {0};
    dfile_frame_t frame = *screen->frame;
    frame.origin = &origin;
    const tbox_mark_t top = frame.stack->top;
    if (flow_pairs_test(join, &pairs, join->match_used, frame, self->verdicts) < 0)
        return -1;
    tbox_stack_pop_to(frame.stack, top);
    for (size_t i = 0; i < pairs.count; i++) {
        if (self->trials[i] == NULL && self->verdicts[i] == PASSES)
            mark(join, screen->marks, pairs.records[i]);
        if (self->trials[i] != NULL && self->verdicts[i] != FAILS &&
            take(self, self->trials[i], pairs.records[i]) < 0)
            return -1;
    }
    return 0;
}

/* Takes the record for the trial or, with none, marks it; but only once it has passed. */
static int try_pair(screening_t *self, trial_t *trial, size_t position, const char *record)
{
    const join_t *join = self->screen.join;
    if (!join->screens) {
        if (trial != NULL)
            return take(self, trial, record);
        mark(join, self->screen.marks, record);
        return 0;
    }
    pairs_t *pairs = &self->pairs;
    const uint32_t row = self->screen.frame->rows[position];
    if (pairs->count > 0 && pairs->rows[pairs->count - 1] == row) {
        if (self->row_size == 0)
            self->row_size = flow_repeat_size(join, self->screen.frame, row, join->match_used) + 1;
        self->repeated_size += self->row_size;
        pairs->has_repeats = true;
    } else {
        self->row_size = 0;
    }
    self->trials[pairs->count] = trial;
    pairs->rows[pairs->count] = row;
    pairs->records[pairs->count++] = record;
    pairs->size += held_size(join, record);
    return pairs->count < MOST_PAIRS && pairs->size + self->repeated_size < ROUND_SIZE
               ? 0
               : test_pairs(self);
}

static int finish_pairs(screening_t *self)
{
    return self->pairs.count > 0 ? test_pairs(self) : 0;
}

static int mark_matches(screening_t *self, size_t position)
{
    const screen_t *screen = &self->screen;
    const join_t *join = screen->join;
    matches_t matches = self->round->matches[position];
    if (is_unlisted(matches)) {
        records_t *records = &screen->workspace->records;
        if (flow_ranges_unmarked(join, make_query(self, matches.ranges, position), screen->marks,
                                 records) < 0)
            return -1;
        for (size_t i = 0; i < records->count; i++)
            if (try_pair(self, NULL, position, records->items[i]) < 0)
                return -1;
        return 0;
    }
    const bool is_all_or_none = !join->screens && !seeks_ranges(&join->plan);
    if (matches.first != NULL && is_all_or_none && is_marked(join, screen->marks, matches.first))
        return 0;
    while (matches.first != NULL) {
        const char *record = next_match(&matches);
        if (!is_marked(join, screen->marks, record) && try_pair(self, NULL, position, record) < 0)
            return -1;
    }
    return 0;
}

/* Tries the record's matches from number `first` up to `end`. */
static int try_some(screening_t *self, trial_t *trial, size_t first, size_t end)
{
    if (!is_unlisted(trial->rest)) {
        for (; first < end && trial->rest.first != NULL && trial->found < self->most; first++)
            if (try_pair(self, trial, trial->position, next_match(&trial->rest)) < 0)
                return -1;
        return 0;
    }
    const records_t *records = &self->screen.workspace->records;
    if (flow_ranges_list(self->screen.join, make_query(self, trial->rest.ranges, trial->position),
                         end, self->screen.workspace) < 0)
        return -1;
    if (records->count < end)
        trial->rest = (matches_t){0};
    for (size_t i = first; i < records->count && trial->found < self->most; i++)
        if (try_pair(self, trial, trial->position, records->items[i]) < 0)
            return -1;
    return 0;
}

static int choose_matches(screening_t *self)
{
    round_t *round = self->round;
    trial_t *trials = tbox_stack_push(round->stack, round->end - round->first, sizeof *trials);
    if (trials == NULL)
        return -1;
    size_t count = 0;
    for (size_t position = round->first; position < round->end; position++) {
        matches_t *matches = &round->matches[position];
        if (matches->first == NULL || (matches->more == NULL && self->screen.take == NULL))
            continue;
        trials[count++] = (trial_t){*matches, position, 0};
        *matches = (matches_t){0};
    }
    for (size_t first = 0, end = self->most; count > 0; first = end, end = 2 * end + 1) {
        for (size_t i = 0; i < count; i++)
            if (try_some(self, &trials[i], first, end) < 0)
                return -1;
        if (finish_pairs(self) < 0)
            return -1;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (trials[i].rest.first != NULL && trials[i].found < self->most)
                trials[kept++] = trials[i];
        count = kept;
    }
    return 0;
}

static int list_all(screening_t *self)
{
    round_t *round = self->round;
    workspace_t *workspace = self->screen.workspace;
    const size_t taken = round->taken;
    for (size_t position = round->first; position < round->end; position++) {
        matches_t *matches = &round->matches[position];
        if (!is_unlisted(*matches))
            continue;
        if (flow_ranges_list(self->screen.join, make_query(self, matches->ranges, position),
                             SIZE_MAX, workspace) < 0 ||
            round_keep(round, &workspace->records, matches) < 0)
            return -1;
        if (round->taken - taken >= ROUND_SIZE)
            round->end = position + 1;
    }
    return 0;
}

static int prepare(screening_t *self)
{
    const join_t *join = self->screen.join;
    const dfile_frame_t *frame = self->screen.frame;
    flow_interval_maker_init(&self->maker, join);
    if (join->comparison != NULL) {
        dfile_vector_t vector = frame->vectors[flow_compared_field(join->comparison)];
        if (dfile_vector_print(&vector, frame) < 0)
            return -1;
        self->compared = vector.texts;
    }
    if (!join->screens)
        return 0;
    self->pairs.rows = tbox_stack_push(frame->stack, MOST_PAIRS, sizeof(uint32_t));
    self->pairs.records = tbox_stack_push(frame->stack, MOST_PAIRS, sizeof(char *));
    self->trials = tbox_stack_push(frame->stack, MOST_PAIRS, sizeof(trial_t *));
    self->verdicts = tbox_stack_push(frame->stack, MOST_PAIRS, sizeof(verdict_t));
    return self->pairs.rows && self->pairs.records && self->trials && self->verdicts ? 0 : -1;
}

static int take_all(const screen_t *screen, const round_t *round)
{
    for (size_t position = round->first; position < round->end; position++)
        for (matches_t rest = round->matches[position]; rest.first != NULL;)
            if (screen->take(screen->context, position, next_match(&rest)) < 0)
                return -1;
    return 0;
}

int flow_screen(const screen_t *screen, round_t *round)
{
    const join_t *join = screen->join;
    if (!join->screens && !join->marks_all)
        return screen->take != NULL ? take_all(screen, round) : 0;
    const bool keeps_all = join->needed == FLOW_EVERY_MATCH && screen->take == NULL;
    if (keeps_all && join->comparison == NULL)
        return 0;
    screening_t self = {*screen, round, .most = most_matches(join->needed)};
    if (prepare(&self) < 0)
        return -1;
    for (size_t position = round->first; position < round->end && join->marks_all; position++)
        if (mark_matches(&self, position) < 0)
            return -1;
    return finish_pairs(&self) < 0 ? -1 : keeps_all ? list_all(&self) : choose_matches(&self);
}
