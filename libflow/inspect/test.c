/* A flow's tests. Each is a run of its own, in which a read takes the text that the test gives, a
 * write goes nowhere, and only the streams that the test expects something of are wanted. */
#include "../execution/state.h"
#include "../language/parser.h"
#include "flow/inspect.h"
#include "mismatch.h"
#include "tbox/regex.h"

/* So many more records than are expected are enough to show what is wrong. */
enum { FIRST_CLAUSE = 2, MOST_SURPLUS = 1000 };

static const sexpr_rule_t rules[] = {
    {"given", "DFILE TEXT", 2, 2, SEXPR_ATOMS | SEXPR_REPEATS},
    {"expect", "STREAM TEXT", 2, 2, SEXPR_ATOMS | SEXPR_REPEATS},
    {"expect-failure", "PATTERN", 1, 1, SEXPR_ATOMS},
    {0},
};

typedef struct {
    const sexpr_t *clause;
    flow_collection_t *expected, *actual;
} expectation_t;

typedef struct {
    const sexpr_t *clause;
    flow_run_t *run;
    flow_parser_t *parser;
    expectation_t *expectations;
    size_t count;
} test_t;

/* A test may name a dfile without its options. */
static bool names_dfile(const char *word, const char *dfile)
{
    const size_t size = strlen(word);
    return same_name(word, dfile) || (strncmp(word, dfile, size) == 0 && dfile[size] == ':');
}

static const sexpr_t *find_given(const test_t *test, const char *name)
{
    const sexpr_t *given = sexpr_clause(test->clause, "given");
    while (given != NULL && !names_dfile(given->items[1].text, name))
        given = sexpr_next_clause(test->clause, "given", given);
    return given;
}

static int unindent(const char *text, tbox_buffer_t *csv)
{
    for (size_t size; *(text += strspn(text, " \t\r\n")) != '\0'; text += size) {
        size = strcspn(text, "\n");
        if (tbox_buffer_add(csv, tbox_slice_trim((tbox_slice_t){text, size})) < 0 ||
            tbox_buffer_format(csv, "\n") < 0)
            return -1;
    }
    return 0;
}

/* Reads the TEXT of ( KEYWORD NAME TEXT ). Its times are as those of the dfile `like`, if that is
 * not NULL and can be found. */
static flow_stream_t *read_text(test_t *test, const sexpr_t *clause, const char *like)
{
    flow_dfile_t dfile = {.name = clause->items[1].text,
                          .entry = flow_find_entry(test->run, "-:csv,header,sep=44")};
    tbox_buffer_t csv = {0};
    const bool failed = dfile.entry == NULL || unindent(clause->items[2].text, &csv) < 0 ||
                        flow_use_scratch(test->run, dfile.entry, tbox_buffer_slice(&csv)) < 0;
    tbox_buffer_free(&csv);
    if (failed)
        return NULL;
    const dfile_entry_t *real = like != NULL ? flow_find_entry(test->run, like) : NULL;
    dfile.entry->name = dfile.name;
    if (real != NULL) {
        dfile.entry->zone = real->zone;
        dfile.entry->dates = real->dates;
    }
    return flow_placed(clause, flow_read(test->run, flow_open_input(test->run, &dfile)));
}

static flow_stream_t *read_given(void *context, const char *name)
{
    const sexpr_t *given = find_given(context, name);
    if (given != NULL)
        return read_text(context, given, name);
    tbox_set_error("a test reads no real input; add ( given %s TEXT )", name);
    return NULL;
}

static flow_stream_t *read_default(void *context)
{
    return read_given(context, "-");
}

static int watch(test_t *test, expectation_t *expectation, flow_stream_t *stream)
{
    const sexpr_t *clause = expectation->clause;
    flow_stream_t *expected = read_text(test, clause, NULL);
    const size_t count = expected != NULL ? expected->layout->count : 0;
    flow_choice_t *choices = flow_allocate(test->run, count, sizeof *choices);
    if (expected == NULL || choices == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const ssize_t field =
            dfile_layout_require(stream->layout, tbox_slice_of(expected->layout->names[i]));
        if (field < 0)
            return sexpr_fail_within(clause);
        choices[i].field = (size_t)field;
    }
    const size_t most = strlen(clause->items[2].text) + MOST_SURPLUS;
    expectation->expected = flow_collect(expected);
    expectation->actual = flow_collect(flow_limit(flow_choose(stream, choices, count), most));
    return expectation->expected != NULL && expectation->actual != NULL ? 0 : -1;
}

static int watch_named(test_t *test, const char *name, flow_stream_t *stream)
{
    for (expectation_t *each = test->expectations; each < test->expectations + test->count; each++)
        if (each->actual == NULL && names_dfile(each->clause->items[1].text, name) &&
            watch(test, each, stream) < 0)
            return -1;
    return 0;
}

static flow_stream_t *watch_write(void *context, flow_stream_t *stream, const flow_dfile_t *dfile,
                                  const flow_partitioning_t *how)
{
    (void)how;
    const test_t *test = context;
    const bool is_hidden = flow_find_chain(test->parser, test->parser->chain_count, dfile->name);
    return is_hidden || watch_named(context, dfile->name, stream) == 0 ? stream : NULL;
}

static int watch_stream(void *context, const chain_t *chain)
{
    return watch_named(context, chain->name != NULL ? chain->name : "-", chain->end);
}

static int ignore_last(void *context, flow_stream_t *stream, bool written)
{
    (void)context, (void)stream, (void)written;
    return 0;
}

static int stop_at_name(void *word, const char *dfile)
{
    return names_dfile(word, dfile) ? -1 : 0;
}

/* Wants the stream of that name, or the one that writes the dfile of that name. */
static int want_expected(flow_parser_t *parser, const sexpr_t *word)
{
    const chain_t *named = flow_find_chain(parser, parser->chain_count, word->text);
    for (chain_t *chain = parser->chains; chain < parser->chains + parser->chain_count; chain++) {
        const sexpr_t steps = {.items = chain->steps, .count = chain->count};
        if (named != NULL ? chain == named
                          : (chain->name == NULL && strcmp(word->text, "-") == 0) ||
                                flow_visit_written(&steps, stop_at_name, (char *)word->text) < 0) {
            chain->is_wanted = true;
            return 0;
        }
    }
    flow_want_only(parser, word->text);
    return sexpr_fail_within(word);
}

/* For a test of a failure: wants each stream for which enough is given. */
static void want_runnable(const test_t *test)
{
    const flow_parser_t *parser = test->parser;
    for (size_t index = 0; index < parser->chain_count; index++) {
        chain_t *chain = &parser->chains[index];
        const bool has_start =
            flow_sources_of(chain->steps).count > 0 && !sexpr_is(chain->steps->items, "join");
        chain->is_wanted = has_start || find_given(test, "-") != NULL;
        for (size_t step = 0; step < chain->count; step++) {
            const sexpr_t sources = flow_sources_of(&chain->steps[step]);
            for (size_t i = 0; i < sources.count && sources.items[i].text != NULL; i++) {
                const chain_t *earlier = flow_find_chain(parser, index, sources.items[i].text);
                chain->is_wanted &= earlier != NULL
                                        ? earlier->is_wanted
                                        : find_given(test, sources.items[i].text) != NULL;
            }
        }
    }
}

/* A stream that is given is one ( read ) of its own name. */
static int replace_given_stream(const test_t *test, chain_t *chain)
{
    const sexpr_t *given = chain->name != NULL ? find_given(test, chain->name) : NULL;
    if (given == NULL)
        return 0;
    sexpr_t *step = flow_allocate(test->run, 3, sizeof *step);
    if (step == NULL)
        return -1;
    step[0] = *given;
    step[0].items = step + 1;
    step[0].count = 2;
    step[1] = given->items[0];
    step[1].text = "read";
    step[1].bare = strlen(step[1].text);
    step[2] = given->items[1];
    *chain = (chain_t){chain->name, step, .count = 1};
    return 0;
}

static int choose_streams(test_t *test)
{
    flow_parser_t *parser = test->parser;
    if (!(test->expectations =
              flow_allocate(test->run, test->clause->count, sizeof *test->expectations)))
        return -1;
    for (chain_t *chain = parser->chains; chain < parser->chains + parser->chain_count; chain++) {
        chain->is_wanted = false;
        if (replace_given_stream(test, chain) < 0)
            return -1;
    }
    for (const sexpr_t *expect = sexpr_clause(test->clause, "expect"); expect != NULL;
         expect = sexpr_next_clause(test->clause, "expect", expect)) {
        test->expectations[test->count++].clause = expect;
        if (want_expected(parser, &expect->items[1]) < 0)
            return -1;
    }
    if (test->count == 0)
        want_runnable(test);
    return 0;
}

static int execute(test_t *test, const flow_parser_t *loaded, const char *text, const char *source)
{
    const flow_ends_t ends = {read_default,
                              ignore_last,
                              read_given,
                              .context = test,
                              .as_written = loaded->ends.as_written,
                              .extensions = loaded->ends.extensions,
                              .extension_count = loaded->ends.extension_count};
    if ((test->parser = flow_load(test->run, text, source, &ends)) == NULL)
        return -1;
    test->run->instead_of_write = (flow_write_hook_t){watch_write, test};
    test->parser->stream_bound = watch_stream;
    return choose_streams(test) < 0 || flow_bind(test->parser) < 0
               ? -1
               : flow_parse_execute(test->parser);
}

/* These two append to `faults` what is wrong, if anything. */
static int judge_failure(const sexpr_t *pattern, bool has_failed, tbox_buffer_t *faults)
{
    if (!has_failed)
        return tbox_buffer_format(faults, "# the flow succeeds, and a failure is expected\n");
    char reason[TBOX_ERROR_SIZE];
    snprintf(reason, sizeof reason, "%s", tbox_error());
    tbox_regex_t *regex = tbox_regex_new(pattern->text, true);
    if (regex == NULL)
        return sexpr_fail_within(pattern);
    tbox_matcher_t *matcher = tbox_regex_borrow(regex);
    int status = matcher != NULL ? tbox_match(matcher, tbox_slice_of(reason), NULL, 0) : -1;
    if (matcher != NULL)
        tbox_regex_give_back(regex, matcher);
    tbox_regex_free(regex);
    if (status == 0)
        status = tbox_buffer_format(faults, "# it fails for another reason: %s\n", reason);
    return status < 0 ? -1 : 0;
}

static int judge(const test_t *test, bool has_failed, tbox_buffer_t *faults)
{
    const sexpr_t *failure = sexpr_clause(test->clause, "expect-failure");
    if (failure != NULL)
        return judge_failure(&failure->items[1], has_failed, faults);
    if (has_failed)
        return tbox_buffer_format(faults, "# %s\n", tbox_error());
    for (const expectation_t *each = test->expectations; each < test->expectations + test->count;
         each++)
        if (flow_report_mismatch(each->clause->items[1].text, each->expected, each->actual,
                                 faults) < 0)
            return -1;
    return 0;
}

/* In TAP, a # in a name would start a directive. */
static int report_result(const test_t *test, int number, const tbox_buffer_t *faults,
                         tbox_buffer_t *report)
{
    int status = tbox_buffer_format(report, "%sok %d - ", faults->size > 0 ? "not " : "", number);
    for (const char *at = test->clause->items[1].text; *at != '\0' && status == 0; at++)
        status = *at == '#' ? tbox_buffer_format(report, "\\#")
                            : flow_show_value(report, (tbox_slice_t){at, 1});
    return status < 0 ? -1 : tbox_buffer_format(report, "\n%s", tbox_buffer_slice(faults).data);
}

static int check_test(const sexpr_t *clause)
{
    if (clause->count <= FIRST_CLAUSE || clause->items[1].text == NULL)
        return sexpr_fail(
            clause, "expected ( test NAME ( given DFILE TEXT )... ( expect STREAM TEXT )... )");
    if (sexpr_check_clauses(clause, FIRST_CLAUSE, rules) < 0)
        return -1;
    if ((sexpr_clause(clause, "expect") == NULL) ==
        (sexpr_clause(clause, "expect-failure") == NULL))
        return sexpr_fail(clause, "a test has either ( expect ) or ( expect-failure )");
    return 0;
}

int flow_test(flow_parser_t *parser, const char *text, const char *source, tbox_buffer_t *report)
{
    const sexpr_t *forms = &parser->forms, *first = sexpr_clause(forms, "test");
    int count = 0, failed = 0, status = 0;
    for (const sexpr_t *each = first; each != NULL; each = sexpr_next_clause(forms, "test", each)) {
        if (check_test(each) < 0)
            return -1;
        count++;
    }
    if (count == 0)
        return sexpr_fail(forms, "the flow has no ( test )");
    if (tbox_buffer_format(report, "1..%d\n", count) < 0)
        return -1;
    count = 0;
    for (const sexpr_t *each = first; each != NULL && status == 0;
         each = sexpr_next_clause(forms, "test", each)) {
        test_t test = {each, .run = flow_run_new(&parser->run->settings)};
        tbox_buffer_t faults = {0};
        if (test.run == NULL || judge(&test, execute(&test, parser, text, source) < 0, &faults) < 0)
            status = -1;
        else
            status = report_result(&test, ++count, &faults, report);
        failed += faults.size > 0;
        tbox_buffer_free(&faults);
        flow_run_free(test.run);
    }
    return status < 0 ? -1 : failed;
}
