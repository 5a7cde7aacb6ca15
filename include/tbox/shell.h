/* Following a shell script's quotes, so that a value put into one stays text. */
#ifndef TBOX_SHELL_H
#define TBOX_SHELL_H

#include "tbox/memory.h"

enum { TBOX_DEEPEST_NESTING = 64, TBOX_ARITHMETIC = '+' };

/* What is open at a place in a script, innermost last: a quote, a backtick, '(' for $( or a
 * subshell, or TBOX_ARITHMETIC for each parenthesis of $(( )). Quoting starts afresh within $( ).
 */
typedef struct {
    char open[TBOX_DEEPEST_NESTING + 1];
    size_t depth;
} tbox_nesting_t;

char tbox_shell_innermost(const tbox_nesting_t *nesting);

/* Follows the shell over the token that starts `rest`, and returns its size. The depth must not be
 * past TBOX_DEEPEST_NESTING. */
size_t tbox_shell_pass_token(tbox_nesting_t *nesting, tbox_slice_t rest);

/* Whether the word at this index is the script of sh -c, or of a shell like it. */
bool tbox_shell_is_script(char *const words[], size_t index);

/* Fails if the shell would take some of the value for code or for quotes, were it put into a script
 * after the text `before`. Spaces and wildcards pass, as a script may mean them to act. */
int tbox_shell_check_value(tbox_slice_t before, tbox_slice_t value);

#endif
