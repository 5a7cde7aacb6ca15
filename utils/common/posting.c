/* Posting once in a unit of a job.
 *
 * The call commits with a temporary id, WORK.CALL.BEFORE. WORK is the unit. CALL is a hash of the
 * command, its control files and the contents of its other inputs, and its number among identical
 * calls. An attempt that finds its WORK.CALL in the receipts skips the call.
 *
 * BEFORE is a hash of the files that it posts to, as they were. It serves a script like
 *
 *     rm -f all.csv; dcat --append -o all.csv a.csv; dcat --append -o all.csv b.csv
 *
 * whose second attempt finds both ids in a receipt that no longer fits its file. Usually that is an
 * error, since nobody can tell whether the records are there. But all.csv is as it was before the
 * first call, so they are not: that id and the unit's later ones are retracted, and the calls run.
 */
#include "posting.h"

#include <inttypes.h>
#include <unistd.h>

#include "job.h"
#include "joblog/unit.h"

static tbox_transaction_t *posted; /* NULL unless the tool posts */
static joblog_hex_t announcement;  /* empty until there has been one */
static joblog_unit_t unit;
static joblog_call_t call = {.fd = -1};

typedef struct {
    char text[3 * sizeof(joblog_hex_t)];
} id_text_t;

typedef struct {
    uint64_t work, call, before;
} posting_t;

static id_text_t print_id(posting_t posting)
{
    id_text_t id;
    snprintf(id.text, sizeof id.text, "%" PRIx64 ".%" PRIx64 ".%" PRIx64, posting.work,
             posting.call, posting.before);
    return id;
}

/* False unless it is an id of this unit's. */
static bool parse_id(const char *id, posting_t *posting)
{
    char *rest;
    posting->work = strtoull(id, &rest, 16);
    posting->call = strtoull(rest + (*rest == '.'), &rest, 16);
    posting->before = strtoull(rest + (*rest == '.'), &rest, 16);
    return posting->work == unit.work && *rest == '\0';
}

static const char *output_path(size_t index)
{
    const tbox_output_t *output = tbox_transaction_output(posted, index);
    return output != NULL ? output->path : NULL;
}

static int use_id(const char *id)
{
    return tbox_transaction_once(posted, id, joblog_hex(unit.job).text);
}

static int begin_call(void)
{
    uint64_t what = job_command_hash(), inputs, where = JOBLOG_EMPTY_HASH;
    struct stat directory;
    if (stat(".", &directory) == 0)
        joblog_hash_number(&where, joblog_stream_identity(&directory));
    for (size_t i = 0; output_path(i) != NULL; i++)
        joblog_hash_text(&where, output_path(i));
    if (tbox_hash_other_inputs(posted, &inputs) < 0)
        return -1;
    joblog_hash_number(&what, inputs);
    return joblog_begin_call(&call, &unit, what, where);
}

/* The unit's ids in an output's receipt, oldest first. */
static int list_ids(const char *path, tbox_strings_t *ids)
{
    tbox_strings_t all = {0};
    int status = tbox_transaction_list_job(posted, path, joblog_hex(unit.job).text, &all);
    posting_t posting;
    for (size_t i = 0; i < all.count && status == 0; i++)
        if (parse_id(all.items[i], &posting))
            status = tbox_strings_add(ids, tbox_slice_of(all.items[i]));
    tbox_strings_free(&all);
    return status;
}

/* Whether it is an earlier attempt's, and its files have been put back to before it. */
static bool is_undone(const char *id, uint64_t now)
{
    posting_t posting;
    return parse_id(id, &posting) && posting.before == now &&
           (posting.call == call.id || !joblog_has_call(&unit, posting.call)) && use_id(id) < 0;
}

static int retract_undone(const char *path, uint64_t now)
{
    tbox_strings_t ids = {0};
    int status = list_ids(path, &ids);
    size_t first = 0;
    while (first < ids.count && !is_undone(ids.items[first], now))
        first++;
    for (size_t i = first; i < ids.count && status == 0; i++)
        status = tbox_transaction_retract(posted, ids.items[i]);
    tbox_strings_free(&ids);
    return status;
}

/* Returns 1 if an earlier attempt has made this call, with *posting as it had it. *other is set if
 * such an attempt has made one that this attempt has not. */
static int find_earlier(const char *path, posting_t *posting, const char **other)
{
    tbox_strings_t ids = {0};
    int found = list_ids(path, &ids);
    posting_t earlier;
    for (size_t i = 0; i < ids.count && found == 0 && parse_id(ids.items[i], &earlier); i++) {
        if ((found = earlier.call == call.id))
            *posting = earlier;
        else if (!joblog_has_call(&unit, earlier.call))
            *other = path;
    }
    tbox_strings_free(&ids);
    return found;
}

/* What goes to a pipe or to a redirected stdout is not kept, and the unit may need it. */
static bool has_needed_stream(void)
{
    struct stat errors;
    const bool has_errors = fstat(STDERR_FILENO, &errors) == 0;
    const struct stat *stream;
    for (size_t i = 0; (stream = tbox_transaction_stream(posted, i)) != NULL; i++)
        if (!S_ISCHR(stream->st_mode) && joblog_stream_identity(stream) != unit.console &&
            !(has_errors && joblog_stream_identity(stream) == joblog_stream_identity(&errors)))
            return true;
    return false;
}

static bool reads_own_output(void)
{
    const tbox_input_t *input;
    for (size_t i = 0; (input = tbox_transaction_input(posted, i)) != NULL; i++)
        if (input->is_output)
            return true;
    return false;
}

/* A call that only appends can do its work again for the stream's sake. Its commit is skipped. */
static int skip_or_repeat(void)
{
    if (!has_needed_stream())
        return TBOX_ALREADY_PUBLISHED;
    if (!reads_own_output())
        return 0;
    return tbox_fail(
        "an earlier attempt of this unit has published this call, and what it wrote to "
        "a pipe or to standard output cannot be made again; finish the unit's work by "
        "hand, and go on with -f and the next step");
}

static int post_once(void)
{
    posting_t posting = {.work = unit.work};
    if (begin_call() < 0 || tbox_hash_old_outputs(posted, &posting.before) < 0)
        return -1;
    posting.call = call.id;
    const char *other = NULL;
    int found = 0;
    for (size_t i = 0; output_path(i) != NULL && found == 0; i++)
        found = retract_undone(output_path(i), posting.before) < 0
                    ? -1
                    : find_earlier(output_path(i), &posting, &other);
    const int status = found < 0 ? -1 : use_id(print_id(posting).text);
    if (status < 0 && found > 0)
        return tbox_fail_within("an earlier attempt of this unit made this call");
    if (status == 0 && other != NULL)
        tbox_notify(
            "%s: an earlier attempt of this unit changed it too, by another command or from "
            "other data; both changes will stand",
            tbox_show_output(other).text);
    return status == TBOX_ALREADY_PUBLISHED ? skip_or_repeat() : status;
}

void posting_prepare(tbox_transaction_t *transaction)
{
    tbox_transaction_hash_pipes(transaction, joblog_find_unit(&unit));
}

int posting_begin(tbox_transaction_t *transaction, bool has_id)
{
    posted = tbox_transaction_accumulates(transaction) ? transaction : NULL;
    const int status = posted != NULL && !has_id && joblog_find_unit(&unit) ? post_once() : 0;
    tbox_transaction_hash_pipes(transaction, false);
    return status;
}

static bool is_posted_to(const tbox_output_t *output)
{
    const tbox_input_t *input;
    for (size_t i = 0; !output->appends && (input = tbox_transaction_input(posted, i)); i++)
        if (strcmp(input->path, output->path) == 0)
            return true;
    return output->appends;
}

static void announce_outputs(bool are_posted_to)
{
    const tbox_output_t *output;
    for (size_t i = 0; (output = tbox_transaction_output(posted, i)) != NULL; i++) {
        const joblog_event_t event = {
            JOBLOG_UPDATE,
            .details = {[JOBLOG_FILE] = output->path, [JOBLOG_ID] = announcement.text}};
        if (is_posted_to(output) == are_posted_to)
            tool_check(joblog_report(event));
    }
}

/* Every output gets a receipt for the runner to clear away. Its messages name the last. */
void posting_announce(void)
{
    if (posted == NULL || joblog_report_path() == NULL || announcement.text[0] != '\0')
        return;
    announcement = joblog_hex(joblog_new_id());
    announce_outputs(false);
    announce_outputs(true);
}

/* If this is lost, the runner is only more careful than it need be. */
void posting_withdraw(void)
{
    if (announcement.text[0] != '\0')
        joblog_report((joblog_event_t){JOBLOG_WITHDRAW, .details[JOBLOG_ID] = announcement.text});
}

void posting_complete(void)
{
    if (call.fd >= 0)
        joblog_complete_call(&call);
}
