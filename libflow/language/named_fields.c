/* Which fields a flow can ask of a dfile, where its text shows that before anything is bound.
 *
 * A JSON file's fields are known for certain only by reading all of it. That is spared if every
 * stream that reads it comes to a group or a keep, and names only keys that the first records have.
 * A mistake here can cause an error for a late key, but never its loss. */
#include "../execution/state.h"
#include "parser.h"

typedef struct {
    tbox_strings_t *named;
    tbox_strings_t computed;
} survey_t;

static int add_name(survey_t *survey, const char *name)
{
    name += name[0] == '$';
    for (size_t i = 0; i < survey->computed.count; i++)
        if (same_name(survey->computed.items[i], name))
            return 0;
    return tbox_strings_add(survey->named, tbox_slice_of(name));
}

static int add_names(survey_t *survey, const sexpr_t *list)
{
    const bool lists_fields = tbox_sexpr_is_form(list, "by") || tbox_sexpr_is_form(list, "keep");
    const bool sets_fields =
        tbox_sexpr_is_form(list, "compute") || tbox_sexpr_is_form(list, "group");
    for (size_t i = 0; i < list->count; i++) {
        const sexpr_t *item = &list->items[i];
        if (item->text != NULL) {
            if ((item->text[0] == '$' || (lists_fields && i > 0)) &&
                add_name(survey, item->text) < 0)
                return -1;
        } else if (add_names(survey, item) < 0 ||
                   (sets_fields && item->count > 0 && item->items->text != NULL &&
                    tbox_strings_add(&survey->computed, tbox_slice_of(item->items->text)) < 0)) {
            return -1;
        }
    }
    return 0;
}

/* Returns 1 if the steps from `first` on come to one that passes on only what it names. */
static int survey_chain(const chain_t *chain, size_t first, tbox_strings_t *named)
{
    survey_t survey = {.named = named};
    int status = 0;
    for (const sexpr_t *step = chain->steps + first;
         step < chain->steps + chain->count && status == 0; step++) {
        const bool narrows = tbox_sexpr_is_form(step, "group") || tbox_sexpr_is_form(step, "keep");
        if (!narrows && !tbox_sexpr_is_form(step, "where") &&
            !tbox_sexpr_is_form(step, "compute") && !tbox_sexpr_is_form(step, "limit"))
            break;
        status = add_names(&survey, step) < 0 ? -1 : narrows;
    }
    tbox_strings_free(&survey.computed);
    return status;
}

static bool reads(const sexpr_t *step, const char *dfile)
{
    const sexpr_t sources = flow_sources_of(step);
    for (size_t i = 0; dfile != NULL && i < sources.count; i++)
        if (sources.items[i].text != NULL && strcmp(sources.items[i].text, dfile) == 0)
            return true;
    return false;
}

static int survey_flow(const flow_parser_t *parser, const char *dfile, tbox_strings_t *named)
{
    int status = 1;
    for (const chain_t *chain = parser->chains; chain < parser->chains + parser->chain_count;
         chain++) {
        const bool is_bare =
            !tbox_sexpr_is_form(chain->steps, "read") && !tbox_sexpr_is_form(chain->steps, "from");
        for (size_t step = !is_bare; step < chain->count; step++)
            if (reads(&chain->steps[step], dfile))
                return 0;
        if ((is_bare ? dfile == NULL : reads(chain->steps, dfile)) &&
            (status = survey_chain(chain, !is_bare, named)) <= 0)
            break;
    }
    return status;
}

static void release_names(void *names)
{
    tbox_strings_free(names);
}

int flow_foresee_fields(flow_parser_t *parser, const char *dfile)
{
    enum { MOST_CHAINS = 100 }; /* each dfile surveys them all */
    flow_run_t *run = parser->run;
    if (run->is_inspected || parser->ends.input_filter != NULL || parser->chain_count > MOST_CHAINS)
        return 0;
    tbox_strings_t *named = flow_own(run, flow_allocate(run, 1, sizeof *named), release_names);
    const int status = named != NULL ? survey_flow(parser, dfile, named) : -1;
    run->named_fields = status > 0 ? named : NULL;
    return status < 0 ? -1 : 0;
}
