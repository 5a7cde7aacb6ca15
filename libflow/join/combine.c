/* Combining input records with their matches.
 *
 * Each call takes four steps, on a bounded number of pairs:
 *
 *     list     a pair for each match, or with the blank record for an input record that has none
 *     test     make blank the pairs that fail the `match` condition
 *     choose   keep what the mode and the choice say, and deal with records that are left unmatched
 *     frame    gather the fields
 *
 * The pairs of one input record may run on into the next call, or the next round. All that need be
 * remembered of it is the match that is chosen so far. */
#include "combine.h"

#include "pairs.h"

enum { FEWEST_PAIRS = 4096, LOOKAHEAD = 16 };

/* This stands for the record of a pair on which the condition could not be worked out. */
static const char refused[1];

static int list_pairs(const join_t *join, const round_t *round, const dfile_frame_t *frame,
                      combiner_t *combiner, pairs_t *pairs)
{
    const size_t most = tbox_max(frame->count, FEWEST_PAIRS), end = round->end, width = join->width;
    uint32_t *const rows = tbox_stack_push(frame->stack, most, sizeof *rows);
    const char **const records = tbox_stack_push(frame->stack, most, sizeof *records);
    if (rows == NULL || records == NULL)
        return -1;

    const char *const blank = join->blank, *const *next = combiner->next;
    size_t position = combiner->position, count = 0, size = 0, repeated_size = 0, row_size = 0;
    while (position < end && count < most && size + repeated_size < ROUND_SIZE) {
        const uint32_t row = rows[count] = frame->rows[position];
        const char *record;
        if (__builtin_expect(next == NULL, 1)) {
            record = round->matches[position].first ? round->matches[position].first : blank;
            next = round->matches[position].more;
            row_size = 0;
        } else {
            record = *next++;
            next = *next != NULL ? next : NULL;
            row_size =
                row_size > 0 ? row_size : flow_repeat_size(join, frame, row, join->paired_used) + 1;
            repeated_size += row_size;
        }
        size += flow_flat_size(records[count++] = record, width);
        position += next == NULL;
    }
    combiner->position = position;
    combiner->next = next;
    *pairs = (pairs_t){rows, records, count, size, .has_repeats = repeated_size > 0};
    return 0;
}

static int test_pairs(const join_t *join, const dfile_frame_t *input, const pairs_t *pairs)
{
    tbox_stack_t *stack = input->stack;
    const size_t most = pairs->count;
    pairs_t tested = {tbox_stack_push(stack, most, sizeof(uint32_t)),
                      tbox_stack_push(stack, most, sizeof(char *)), 0, pairs->size,
                      pairs->has_repeats};
    verdict_t *verdicts = tbox_stack_push(stack, most, sizeof *verdicts);
    if (tested.rows == NULL || tested.records == NULL || verdicts == NULL)
        return -1;
    for (size_t i = 0; i < most; i++) {
        tested.rows[tested.count] = pairs->rows[i];
        tested.records[tested.count] = pairs->records[i];
        tested.count += pairs->records[i] != join->blank;
    }
    if (flow_pairs_test(join, &tested, join->paired_used, *input, verdicts) < 0)
        return -1;
    for (const char **record = pairs->records; record < pairs->records + most; record++) {
        const verdict_t verdict = *record != join->blank ? *verdicts++ : FAILS;
        if (verdict != PASSES)
            *record = verdict == FAILS ? join->blank : refused;
    }
    return 0;
}

/* One call's choosing. Kept pairs are written over those that have been looked at. */
typedef struct {
    const join_t *join;
    flow_work_t *work;
    uint64_t *marks;
    pairs_t kept;
    bool keeps_each, has_faulted;

    const char *chosen; /* of the present input record; or NULL */
    bool is_refused;
} chooser_t;

static inline void keep(chooser_t *chooser, uint32_t row, const char *record)
{
    chooser->kept.rows[chooser->kept.count] = row;
    chooser->kept.records[chooser->kept.count++] = record;
}

static inline void take_match(chooser_t *chooser, uint32_t row, const char *record)
{
    const join_t *join = chooser->join;
    if (chooser->marks != NULL)
        mark(join, chooser->marks, record);
    if (chooser->keeps_each)
        keep(chooser, row, record);
    if (chooser->chosen == NULL || join->plan.choice == FLOW_LAST_MATCH) {
        chooser->chosen = record;
    } else if (join->plan.choice == FLOW_ONLY_MATCH && !chooser->has_faulted) {
        flow_explain_two_matches(join, &chooser->work->frame, row, chooser->chosen, record);
        dfile_frame_fault(&chooser->work->frame, row, NULL);
        chooser->has_faulted = true;
    }
}

static inline void take_unmatched(chooser_t *chooser, uint32_t row)
{
    const join_t *join = chooser->join;
    const flow_join_t *plan = &join->plan;
    flow_work_t *work = chooser->work;
    work->unmatched++;
    if (plan->required && !chooser->has_faulted) {
        flow_explain_no_match(join, &work->frame, row);
        dfile_frame_fault(&work->frame, row, NULL);
        chooser->has_faulted = true;
    } else if (plan->diverts) {
        work->diverted.rows[work->diverted.count++] = row;
    } else if (plan->mode != FLOW_INNER && plan->mode != FLOW_SEMI) {
        keep(chooser, row, join->blank);
    }
}

static void count_rejected(const flow_work_t *work)
{
    if (work->frame.origin->refused != NULL)
        work->frame.origin->refused->count++;
}

TBOX_PREFETCHER void prefetch_mark(const chooser_t *chooser, const char *record)
{
    if (record != chooser->join->blank && record != refused)
        __builtin_prefetch(&chooser->marks[record_number(chooser->join, record) / 64], 1);
}

static inline void choose(chooser_t *chooser, const pairs_t *pairs, bool is_open)
{
    const char *const blank = chooser->join->blank;
    const bool keeps_one = !chooser->keeps_each && chooser->join->plan.mode != FLOW_ANTI;
    for (size_t i = 0; i < pairs->count; i++) {
        const uint32_t row = pairs->rows[i];
        const char *record = pairs->records[i];
        if (chooser->marks != NULL && i + LOOKAHEAD < pairs->count)
            prefetch_mark(chooser, pairs->records[i + LOOKAHEAD]);
        chooser->is_refused |= record == refused;
        if (record != blank && record != refused)
            take_match(chooser, row, record);
        if (i + 1 < pairs->count ? pairs->rows[i + 1] == row : is_open)
            continue;
        if (chooser->is_refused)
            count_rejected(chooser->work);
        else if (chooser->chosen == NULL)
            take_unmatched(chooser, row);
        else if (keeps_one)
            keep(chooser, row, chooser->chosen);
        chooser->chosen = NULL;
        chooser->is_refused = false;
    }
}

/* The chosen record waits in the combiner between calls, as its round may be over by the next. */
static int choose_pairs(const join_t *join, uint64_t marks[], combiner_t *combiner,
                        flow_work_t *work, pairs_t *pairs, bool is_open)
{
    const flow_join_t *plan = &join->plan;
    tbox_buffer_t *waiting = &combiner->chosen;
    chooser_t chooser = {join,
                         work,
                         marks,
                         *pairs,
                         .is_refused = combiner->is_refused,
                         .keeps_each = plan->choice == FLOW_EVERY_MATCH &&
                                       plan->mode != FLOW_SEMI && plan->mode != FLOW_ANTI};
    chooser.kept.count = 0;
    chooser.kept.size += waiting->size;
    if (waiting->size > 0) {
        char *copy = tbox_stack_push(work->frame.stack, waiting->size, 1);
        if (copy == NULL)
            return -1;
        chooser.chosen = memcpy(copy, waiting->data, waiting->size);
    }
    if (plan->diverts && flow_start_diverting(work) < 0)
        return -1;
    choose(&chooser, pairs, is_open);

    *pairs = chooser.kept;
    combiner->is_refused = chooser.is_refused;
    waiting->size = 0;
    if (chooser.chosen == NULL)
        return 0;
    return tbox_buffer_add(waiting,
                           (tbox_slice_t){chooser.chosen, held_size(join, chooser.chosen)});
}

/* The commonest case of all: no record has two matches, and one that has none is only dropped or
 * kept. There is then little to choose. */
static bool is_plain(const join_t *join, const combiner_t *combiner, const pairs_t *pairs)
{
    const flow_join_t *plan = &join->plan;
    return !pairs->has_repeats && combiner->chosen.size == 0 && join->match == NULL &&
           plan->mode != FLOW_ANTI && plan->mode != FLOW_FULL;
}

/* Returns false, having done nothing, if some record needs more than that. */
static bool choose_plainly(const join_t *join, flow_work_t *work, pairs_t *pairs)
{
    const char *const blank = join->blank, **const records = pairs->records;
    uint32_t *const rows = pairs->rows;
    const size_t count = pairs->count;
    size_t kept = 0;
    while (kept < count && records[kept] != blank)
        kept++;
    if (kept < count && (join->plan.required || join->plan.diverts))
        return false;
    if (join->plan.mode == FLOW_OUTER) {
        for (size_t i = kept; i < count; i++)
            work->unmatched += records[i] == blank;
        return true;
    }
    for (size_t i = kept; i < count; i++) {
        rows[kept] = rows[i];
        kept += (records[kept] = records[i]) != blank;
    }
    work->unmatched += count - kept;
    pairs->count = kept;
    return true;
}

int flow_join_combine(const join_t *join, const round_t *round, uint64_t marks[],
                      combiner_t *combiner, flow_work_t *work)
{
    dfile_frame_t *frame = &work->frame;
    if (!work->repeated)
        combiner->position = round->first;
    pairs_t pairs;
    if (list_pairs(join, round, frame, combiner, &pairs) < 0 ||
        (join->match != NULL && test_pairs(join, frame, &pairs) < 0))
        return -1;
    const bool is_over = combiner->position == round->end;
    const bool is_open = is_over ? round->is_open : combiner->next != NULL;
    if ((is_open || !is_plain(join, combiner, &pairs) || !choose_plainly(join, work, &pairs)) &&
        choose_pairs(join, marks, combiner, work, &pairs, is_open) < 0)
        return -1;

    if (join->plan.adds_nothing) {
        frame->rows = pairs.rows;
        frame->count = pairs.count;
    } else if (flow_pairs_frame(join, &pairs, join->paired_used, frame) < 0) {
        return -1;
    }
    for (size_t i = 0; i < join->used_count && frame->count > 0 && !join->plan.adds_nothing; i++)
        frame->vectors[join->input->count + join->used_copies[i]].codes = round->codes;
    return is_over ? 0 : TBOX_AGAIN;
}

void flow_combiner_free(combiner_t *combiner)
{
    tbox_buffer_free(&combiner->chosen);
}
