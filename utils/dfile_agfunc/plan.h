/* What is to be worked out for each group, and where its results go. */
#ifndef PLAN_H
#define PLAN_H

#include "job.h"
#include "tbox/style.h"

/* Those that the user asks for are their flags. */
typedef enum {
    KEY_TEXT,  /* had back from the encoded key, so that a group need not keep it */
    KEY_VALUE, /* as the group's first record spells it */
    COUNT = 'c',
    SUM = 's',
    AVERAGE = 'a',
    MINIMUM = 'm',
    MAXIMUM = 'M',
    NUMERIC_MINIMUM = 'n',
    NUMERIC_MAXIMUM = 'N',
} kind_t;

/* A function as the command line has it: SOURCE,RESULT,FORMAT, less what does not apply. */
typedef struct {
    kind_t kind;
    tbox_slice_t source, result;
    bool styled;
    tbox_style_t style;

    size_t field; /* of the source */
    size_t cell;  /* where its part of a group's state lies */
} function_t;

typedef struct {
    const dfile_layout_t *input;
    dfile_key_t key;
    function_t *functions; /* one for each field of the results, and so the keys first */
    size_t function_count, function_capacity;
    size_t state_size;

    dfile_layout_t *results;
    char point; /* the output's */
    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
} plan_t;

/* A faulty argument is a usage error. */
void plan_add_function(plan_t *plan, kind_t kind, const char *argument);

/* Finds the fields, and opens the output. `key` may be NULL. */
void plan_complete(plan_t *plan, const dfile_layout_t *input, const char *key,
                   const job_dfile_t *output);

void plan_free(plan_t *plan);

#endif
