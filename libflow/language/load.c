/* Loading a flow's text, with the files that it includes, as definitions, streams and tests. */
#include <sys/stat.h>

#include "../execution/state.h"
#include "parser.h"
#include "tbox/control.h"
#include "tbox/file.h"

enum { FIRST_STEP = 2, MOST_FILES = 100 }; /* ( stream NAME STEP... ) */

typedef struct {
    struct stat identity;
    bool is_open; /* it is being loaded */
} file_t;

typedef struct {
    flow_parser_t *parser;
    file_t files[MOST_FILES];
    size_t file_count;
} loader_t;

static int add_chain(flow_parser_t *parser, const sexpr_t *place, chain_t chain)
{
    if (parser->chain_count == FLOW_MOST_STEPS)
        return sexpr_fail(place, "there are more steps than the limit of %d", FLOW_MOST_STEPS);
    if (TBOX_RESERVE(parser->chains, parser->chain_capacity, parser->chain_count + 1) < 0)
        return -1;
    parser->chains[parser->chain_count++] = chain;
    return 0;
}

static int add_stream(flow_parser_t *parser, const sexpr_t *clause, bool is_included)
{
    static const sexpr_rule_t rules[] = {{"stream", "NAME STEP...", 2, SEXPR_MANY, 0}, {0}};
    if (sexpr_check_clause(clause, rules) < 0)
        return -1;
    const char *name = sexpr_atom(&clause->items[1], "the stream's name");
    if (name == NULL)
        return -1;
    if (flow_find_chain(parser, parser->chain_count, name) != NULL)
        return sexpr_fail(&clause->items[1], "there is a stream named %s already",
                          tbox_show(tbox_slice_of(name)).text);
    return add_chain(parser, clause,
                     (chain_t){name, clause->items + FIRST_STEP, clause->count - FIRST_STEP,
                               is_included, .is_wanted = !is_included});
}

static int load(loader_t *loader, const char *text, const char *source, bool is_included);

/* A path is from the folder of the file that names it. */
static const char *find_included(flow_run_t *run, const sexpr_t *word)
{
    const char *slash = strrchr(word->source, '/');
    const int size = slash != NULL && word->text[0] != '/' ? (int)(slash + 1 - word->source) : 0;
    return flow_format(run, "%.*s%s", size, word->source, word->text);
}

/* A file that is included twice is loaded once. */
static int include(loader_t *loader, const sexpr_t *clause)
{
    static const sexpr_rule_t rules[] = {{"include", "FILE", 1, 1, SEXPR_ATOMS}, {0}};
    flow_run_t *run = loader->parser->run;
    const char *path =
        sexpr_check_clause(clause, rules) < 0 ? NULL : find_included(run, &clause->items[1]);
    struct stat identity;
    if (path == NULL)
        return -1;
    if (stat(path, &identity) < 0) {
        tbox_set_error_errno("%s", path);
        return sexpr_fail_within(clause);
    }
    for (const file_t *file = loader->files; file < loader->files + loader->file_count; file++)
        if (tbox_same_file(&file->identity, &identity))
            return file->is_open ? sexpr_fail(clause, "%s includes itself, in a circle", path) : 0;
    if (loader->file_count == MOST_FILES)
        return sexpr_fail(clause, "more files are included than the limit of %d", MOST_FILES);

    file_t *file = &loader->files[loader->file_count++];
    *file = (file_t){identity, true};
    tbox_buffer_t text = {0};
    const bool failed = tbox_control_load(path, &text) < 0 || flow_note_read(run, path) < 0 ||
                        load(loader, tbox_buffer_slice(&text).data, path, true) < 0;
    tbox_buffer_free(&text);
    file->is_open = false;
    return failed ? sexpr_fail_within(clause) : 0;
}

/* Returns 1 having taken a form that is no step, 0 for any other, or -1. An included stream's
 * variables are filled in only once it is wanted. */
static int load_form(loader_t *loader, const sexpr_t *item, bool is_included)
{
    flow_parser_t *parser = loader->parser;
    const bool defines = tbox_sexpr_is_form(item, "define"),
               includes = tbox_sexpr_is_form(item, "include");
    if (tbox_sexpr_is_form(item, "stream"))
        return add_stream(parser, item, is_included) < 0 ? -1 : 1;
    if (!defines && !includes)
        return tbox_sexpr_is_form(item, "test");
    if (is_included && flow_expand_variables(parser->run, (sexpr_t *)item) < 0)
        return -1;
    return (defines ? flow_add_definition(&parser->definitions, item) : include(loader, item)) < 0
               ? -1
               : 1;
}

/* The forms may stand with no ( flow ) around them. */
static int load(loader_t *loader, const char *text, const char *source, bool is_included)
{
    flow_parser_t *parser = loader->parser;
    flow_run_t *run = parser->run;
    sexpr_t *root = tbox_sexpr_parse_all(text, source);
    if (flow_keep_tree(run, root) == NULL || (!is_included && flow_expand_variables(run, root) < 0))
        return -1;
    sexpr_t forms = *root;
    if (root->count == 1 && tbox_sexpr_is_form(root->items, "flow")) {
        forms.items = root->items->items + 1;
        forms.count = root->items->count - 1;
    }
    sexpr_t *steps = flow_allocate(run, forms.count, sizeof *steps);
    if (steps == NULL)
        return -1;
    size_t step_count = 0;
    bool has_streams = is_included;
    for (const sexpr_t *item = forms.items; item < forms.items + forms.count; item++) {
        const int status = load_form(loader, item, is_included);
        if (status < 0)
            return -1;
        has_streams |= tbox_sexpr_is_form(item, "stream");
        if (status == 0)
            steps[step_count++] = *item;
    }
    if (step_count > 0 && has_streams)
        return sexpr_fail(steps, "expected ( stream NAME STEP... ), or a define, include or test");
    if (!is_included)
        parser->forms = forms;
    return step_count > 0
               ? add_chain(parser, root, (chain_t){NULL, steps, step_count, .is_wanted = true})
               : 0;
}

static void release_parser(void *parser)
{
    free(((flow_parser_t *)parser)->chains);
}

flow_parser_t *flow_load(flow_run_t *run, const char *text, const char *source,
                         const flow_ends_t *ends)
{
    flow_parser_t *parser = flow_own(run, flow_allocate(run, 1, sizeof *parser), release_parser);
    loader_t *loader = flow_allocate(run, 1, sizeof *loader);
    if (parser == NULL || loader == NULL)
        return NULL;
    *parser = (flow_parser_t){.run = run, .ends = *ends, .definitions.run = run};
    run->passes = getenv("DFILE_PASSES");
    run->as_written = ends->as_written;
    run->extensions = ends->extensions;
    run->extension_count = ends->extension_count;
    loader->parser = parser;
    if (ends->is_from_file && stat(source, &loader->files->identity) == 0)
        loader->files[loader->file_count++].is_open = true;
    return load(loader, text, source, false) < 0 || flow_check_definitions(&parser->definitions) < 0
               ? NULL
               : parser;
}
