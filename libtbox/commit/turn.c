/* Taking turns. An updating run is one that reads a file which it also writes.
 *
 * Before it reads, it locks all its outputs exclusively, and its other inputs against updating runs
 * only. So updating runs give the result of running one after another, even where each reads what
 * the other writes; and yet a plain replacement of a tariff need not wait for those that read it.
 */
#include "guard.h"
#include "receipt.h"
#include "transaction.h"

typedef struct {
    tbox_transaction_t *transaction;
    tbox_table_t written; /* the places of the outputs */
    tbox_claims_t claims;
    tbox_place_t place;
    tbox_source_t *standard_input; /* if that is a regular file */
} survey_t;

/* `tool <ledger -o ledger` updates the ledger too. The shell has opened it already, so if it has
 * been replaced by the time our turn comes, all that we can do is fail. */
static int note_if_standard_input(survey_t *survey, const char *target)
{
    tbox_source_t *source = survey->standard_input;
    struct stat file;
    if (source == NULL || lstat(target, &file) < 0 || !tbox_same_file(&file, &source->shown.file))
        return 0;
    source->shown.is_output = survey->transaction->is_updating = true;
    return tbox_guard_note(&survey->place, &source->shown.file);
}

static int add_target(survey_t *survey, const char *path)
{
    tbox_transaction_t *transaction = survey->transaction;
    const char *target =
        tbox_arena_string(&transaction->arena, tbox_slice_of(tbox_follow_links(path).text));
    const int found = target != NULL ? tbox_find_place(&survey->place, target) : -1;
    bool added;
    void *unused;
    if (found <= 0)
        return found;
    if (tbox_table_lookup(&survey->written, tbox_place_key(&survey->place), 0, &added, &unused) <
            0 ||
        note_if_standard_input(survey, target) < 0)
        return -1;
    return added ? tbox_claims_add(&survey->claims, target, TBOX_UPDATE | TBOX_WRITE) : 0;
}

/* A folder that may be written but not listed need not stop a run; the guard still covers it. */
static int add_output(survey_t *survey, const char *path)
{
    if (!tbox_is_pattern(path))
        return add_target(survey, path);
    tbox_strings_t paths = {0};
    tbox_list_partitions(path, &paths);
    int status = 0;
    for (size_t i = 0; i < paths.count && status == 0; i++)
        status = add_target(survey, paths.items[i]);
    tbox_strings_free(&paths);
    return status;
}

static int add_input(survey_t *survey, tbox_source_t *source)
{
    void *unused;
    int found = tbox_find_place(&survey->place, source->target);
    if (found > 0)
        found =
            tbox_table_lookup(&survey->written, tbox_place_key(&survey->place), 0, NULL, &unused);
    if (found < 0)
        return -1;
    source->shown.is_output = found;
    survey->transaction->is_updating |= found;
    return found ? 0 : tbox_claims_add(&survey->claims, source->target, TBOX_UPDATE | TBOX_SHARED);
}

static int list_claims(survey_t *survey)
{
    tbox_transaction_t *transaction = survey->transaction;
    for (size_t i = 0; i < transaction->input_count; i++) {
        tbox_source_t *source = transaction->inputs[i];
        if (S_ISREG(source->shown.file.st_mode) && !tbox_is_named_file(source))
            survey->standard_input = source;
    }
    for (size_t i = 0; i < transaction->output_count; i++)
        if (add_output(survey, transaction->outputs[i].path) < 0)
            return -1;
    for (size_t i = 0; i < transaction->foreseen.count && !transaction->has_begun; i++)
        if (add_output(survey, transaction->foreseen.items[i]) < 0)
            return -1;
    for (size_t i = 0; i < transaction->input_count; i++)
        if (tbox_is_named_file(transaction->inputs[i]) &&
            add_input(survey, transaction->inputs[i]) < 0)
            return -1;
    return 0;
}

int tbox_take_turn(tbox_transaction_t *transaction)
{
    if (transaction->output_count == 0 && transaction->foreseen.count == 0)
        return 0;
    transaction->is_updating = transaction->foresees_update && !transaction->has_begun;
    survey_t survey = {transaction, .standard_input = NULL};
    int status = tbox_table_init(&survey.written) < 0 ? -1 : list_claims(&survey);
    tbox_table_free(&survey.written);
    if (status < 0 || !transaction->is_updating || transaction->has_begun) {
        tbox_claims_free(&survey.claims);
        return status;
    }
    transaction->turn = survey.claims;
    return tbox_transaction_save_pipes(transaction) < 0
               ? -1
               : tbox_claim_all(survey.claims.at, survey.claims.count, &transaction->wait);
}
