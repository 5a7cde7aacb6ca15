/* The changes and the master's keys go to one sorter. It is stable, so each key comes out with its
 * upserts, then its deletes, and then its master records. What those amount to goes to a second
 * sorter, by the number of the master record that it is for.
 *
 * With the master b a c, upserts of a and z, and a delete of c, the first sorter gives
 *
 *     a upsert, a 1, b 0, c delete, c 2, z upsert
 *
 * and the second: replace 1, drop 2, add z. */
#include "amendments.h"

#include "flow/spill.h"

typedef enum { UPSERT, DELETE, MASTER, KIND_COUNT } kind_t;

/* It starts each payload of the first sorter, before an upsert's record or a delete's place. */
typedef struct {
    uint64_t number : 62; /* among those of its kind */
    uint64_t kind : 2;
} header_t;

/* What is known of the key that is being settled. */
typedef struct {
    tbox_buffer_t key, record;
    uint64_t first_upsert;
    bool is_upserted, is_deleted, is_placed;
} change_t;

struct flow_amendments {
    flow_step_t *step;
    size_t memory;
    bool is_sorted;
    tbox_feed_t by_key, by_number;
    tbox_buffer_t payload;
    uint64_t counts[KIND_COUNT];

    change_t change;
    uint64_t masters_settled, clash_number;
};

flow_amendments_t *flow_amendments_new(flow_step_t *step, size_t memory, bool is_sorted)
{
    flow_amendments_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    *self = (flow_amendments_t){step, memory, is_sorted, .clash_number = UINT64_MAX};
    if ((self->by_key.sorter = flow_sorter_new(step, memory / 2)) != NULL)
        return self;
    free(self);
    return NULL;
}

static int feed(flow_amendments_t *self, tbox_feed_t *to, tbox_slice_t key, tbox_slice_t head,
                tbox_slice_t rest)
{
    self->payload.size = 0;
    if (tbox_buffer_add(&self->payload, head) < 0 || tbox_buffer_add(&self->payload, rest) < 0)
        return -1;
    return tbox_feed_add(to, key, tbox_buffer_slice(&self->payload));
}

static int add(flow_amendments_t *self, kind_t kind, tbox_slice_t key, tbox_slice_t rest)
{
    const header_t header = {self->counts[kind]++, kind};
    return feed(self, &self->by_key, key, (tbox_slice_t){(const char *)&header, sizeof header},
                rest);
}

int flow_amendments_upsert(flow_amendments_t *self, tbox_slice_t key, tbox_slice_t record)
{
    return add(self, UPSERT, key, record);
}

int flow_amendments_delete(flow_amendments_t *self, tbox_slice_t key, dfile_place_t place)
{
    return add(self, DELETE, key,
               (tbox_slice_t){(const char *)&place, place.file != NULL ? sizeof place : 0});
}

int flow_amendments_master(flow_amendments_t *self, tbox_slice_t key)
{
    return add(self, MASTER, key, tbox_slice_of(""));
}

static int amend(flow_amendments_t *self, uint64_t number, bool replaces, tbox_slice_t record)
{
    char key[sizeof number + TBOX_PADDING] = {0};
    tbox_store_word(key, __builtin_bswap64(number)); /* so that bytes order it */
    return feed(self, &self->by_number, (tbox_slice_t){key, sizeof number},
                (tbox_slice_t){replaces ? "\1" : "\0", 1}, record);
}

/* An upsert that has taken no master record's place is of a new key. */
static int end_key(flow_amendments_t *self)
{
    change_t *change = &self->change;
    const uint64_t number =
        self->is_sorted ? self->masters_settled : self->counts[MASTER] + change->first_upsert;
    if (change->record.size > 0 && !change->is_placed &&
        amend(self, number, false, tbox_buffer_slice(&change->record)) < 0)
        return -1;
    change->key.size = change->record.size = 0;
    change->is_upserted = change->is_deleted = change->is_placed = false;
    return 0;
}

static int settle_master(flow_amendments_t *self, uint64_t number)
{
    change_t *change = &self->change;
    self->masters_settled++;
    if (!change->is_upserted && !change->is_deleted)
        return 0;
    const bool is_due = !change->is_deleted && !change->is_placed;
    change->is_placed |= is_due;
    return amend(self, number, true,
                 is_due ? tbox_buffer_slice(&change->record) : tbox_slice_of(""));
}

static int settle_pair(flow_amendments_t *self, tbox_slice_t key, tbox_slice_t payload,
                       dfile_place_t *clash)
{
    change_t *change = &self->change;
    if (!tbox_slice_equal(key, tbox_buffer_slice(&change->key)) &&
        (end_key(self) < 0 || tbox_buffer_add(&change->key, key) < 0))
        return -1;
    header_t header;
    memcpy(&header, payload.data, sizeof header);
    payload = tbox_slice_from(payload, sizeof header);
    if (header.kind == MASTER)
        return settle_master(self, header.number);
    if (header.kind == DELETE) {
        if (change->is_upserted && payload.size > 0 && header.number < self->clash_number) {
            self->clash_number = header.number;
            memcpy(clash, payload.data, sizeof *clash);
        }
        change->is_deleted = true;
        return 0;
    }
    if (!change->is_upserted)
        change->first_upsert = header.number;
    change->is_upserted = true;
    change->record.size = 0;
    return tbox_buffer_add(&change->record, payload);
}

int flow_amendments_settle(flow_amendments_t *self, dfile_place_t *clash)
{
    *clash = (dfile_place_t){0};
    if (tbox_feed_flush(&self->by_key) < 0 ||
        tbox_sorter_finish(self->by_key.sorter, TBOX_BY_PAIR) < 0 ||
        (self->by_number.sorter = flow_sorter_new(self->step, self->memory / 2)) == NULL)
        return -1;
    tbox_slice_t key, payload;
    int status = 0;
    while (status == 0 && (status = tbox_sorter_next(self->by_key.sorter, &key, &payload)) > 0)
        status = settle_pair(self, key, payload, clash);
    if (status < 0 || end_key(self) < 0 || tbox_feed_flush(&self->by_number) < 0)
        return -1;
    return tbox_sorter_finish(self->by_number.sorter, TBOX_BY_PAIR);
}

int flow_amendments_next(flow_amendments_t *self, flow_amendment_t *amendment)
{
    tbox_slice_t key, payload;
    const int status = tbox_sorter_next(self->by_number.sorter, &key, &payload);
    *amendment = status <= 0 ? (flow_amendment_t){.number = UINT64_MAX}
                             : (flow_amendment_t){__builtin_bswap64(tbox_load_word(key.data)),
                                                  payload.data[0], tbox_slice_from(payload, 1)};
    return status < 0 ? -1 : 0;
}

static void free_feed(flow_step_t *step, tbox_feed_t *feed)
{
    flow_sorter_free(step, feed->sorter);
    tbox_feed_end(feed, -1); /* which so does not flush */
}

void flow_amendments_free(flow_amendments_t *self)
{
    if (self == NULL)
        return;
    free_feed(self->step, &self->by_key);
    free_feed(self->step, &self->by_number);
    tbox_buffer_free(&self->payload);
    tbox_buffer_free(&self->change.key);
    tbox_buffer_free(&self->change.record);
    free(self);
}
