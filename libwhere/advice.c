/* The spellings of functions that people bring from SQL, Miller and awk. */
#include "where/advice.h"

#include "tbox/text.h"

static const where_advice_t functions[] = {
    {"== eq equals is", "write ( = A B )"},
    {"<> ne", "write ( != A B )"},
    {"&&", "write ( and CONDITION... )"},
    {"||", "write ( or CONDITION... ), or ( concat X... ) to join texts"},
    {"!", "write ( not CONDITION )"},
    {"%", "write ( mod A B )"},
    {"** ^ pow", "write ( power X N )"},
    {"ceil", "write ( ceiling X )"},
    {"is-null isnull is-empty null", "write ( empty X )"},
    {"is-not-null is-not-empty", "write ( not ( empty X ) )"},
    {"ifnull nvl", "write ( coalesce X... )"},
    {"toupper ucase", "write ( upper X )"},
    {"tolower lcase", "write ( lower X )"},
    {"strlen len", "write ( length X )"},
    {"strftime", "write ( format-time X FORMAT )"},
    {"strptime", "write ( parse-time X FORMAT )"},
    {"date-trunc", "write ( truncate-time X UNIT )"},
    {"date-diff datediff", "write ( time-between FROM TO UNIT )"},
    {"date-add dateadd", "write ( add-time X N UNIT )"},
    {"current-date", "write ( today )"},
    {"mean average", "write ( avg X ), in a group or a window"},
    {"stdev std stddev-samp", "write ( stddev X ), in a group or a window"},
    {"var var-samp", "write ( variance X ), in a group or a window"},
    {"corr", "write ( correlation X Y ), in a group or a window"},
    {"distinct distinct-count nunique", "write ( count-distinct X ), in a group or a window"},
    {"quantile quantile-disc p90", "write ( percentile X PERCENT ), in a group or a window"},
    {"string-agg group-concat", "write ( list X SEPARATOR ), in a group or a window"},
    {"lag shift", "write ( previous X [N] ), in a window"},
    {"lead", "write ( next X [N] ), in a window"},
    {"cumsum rsum", "write ( running-sum X ), in a window"},
    {"min max", "an aggregate stands in a group or a window, and least and greatest compare the "
                "values of one record"},
    {"count count-distinct sum avg first last median percentile list variance stddev correlation "
     "records",
     "an aggregate stands in a group or a window, as in ( group ( total ( sum $charge ) ) )"},
    {"row-number rank dense-rank running running-sum rolling previous next fill-down interpolate "
     "carried allocate",
     "it stands in ( window [( by KEY... )] [( order KEY... )] ( NAME X )... )"},
    {0},
};

static bool is_among(const sexpr_t *word, const char *names)
{
    for (size_t size; *names != '\0'; names += size + (names[size] == ' '))
        if (size = strcspn(names, " "), tbox_is_keyword((tbox_slice_t){names, size}, word->text))
            return true;
    return false;
}

int where_advise_from(const where_advice_t table[], const char *kind, const sexpr_t *word)
{
    for (; table->names != NULL && word->text != NULL; table++)
        if (is_among(word, table->names))
            return tbox_sexpr_fail(word, "unknown %s %s; %s", kind,
                                   tbox_show(tbox_slice_of(word->text)).text, table->advice);
    return 0;
}

int where_advise(const char *kind, const sexpr_t *word)
{
    return where_advise_from(functions, kind, word);
}
