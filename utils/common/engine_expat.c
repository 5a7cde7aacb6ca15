/* Parsing XML through expat, within bounds on its time and memory. */
#include "engine_workbook.h"

#ifdef HAVE_XLSX
#include <expat.h>

#include "engine_loading.h"

#define EXPAT(X)                      \
    X(XML_ParserCreate)               \
    X(XML_ParserFree)                 \
    X(XML_SetUserData)                \
    X(XML_SetElementHandler)          \
    X(XML_SetCharacterDataHandler)    \
    X(XML_SetStartDoctypeDeclHandler) \
    X(XML_Parse)                      \
    X(XML_StopParser)                 \
    X(XML_GetErrorCode)               \
    X(XML_ErrorString)
ENGINE_LIBRARY(expat, "libexpat.so.1", EXPAT);

/* expat holds an unfinished tag, and every open element. */
enum { LONGEST_TAG = 4 << 20, DEEPEST = 256 };

typedef struct {
    XML_Parser parser;
    dfile_xml_handlers_t handlers;
    void *context;
    size_t depth, silence; /* the bytes since a handler was last called */
    bool has_failed;       /* in a handler; expat may yet call a few more */
} parsing_t;

int engine_load_expat(void)
{
    return engine_load(&expat.library);
}

static void note(parsing_t *self, int status)
{
    self->silence = 0;
    if (status < 0) {
        self->has_failed = true;
        expat.XML_StopParser(self->parser, XML_FALSE);
    }
}

static const char *without_prefix(const char *name)
{
    for (const char *at = name; *at != '\0'; at++)
        if (*at == ':' && at[1] != '\0')
            return at + 1;
    return name;
}

static void start_element(void *parser, const char *name, const char **attributes)
{
    parsing_t *self = parser;
    if (!self->has_failed)
        note(self, ++self->depth > DEEPEST
                       ? tbox_fail("the XML is nested deeper than the limit of %d", DEEPEST)
                       : self->handlers.start(self->context, without_prefix(name), attributes));
}

static void end_element(void *parser, const char *name)
{
    parsing_t *self = parser;
    self->depth--;
    if (!self->has_failed && self->handlers.end != NULL)
        note(self, self->handlers.end(self->context, without_prefix(name)));
}

static void add_text(void *parser, const char *text, int size)
{
    parsing_t *self = parser;
    self->silence = 0;
    if (!self->has_failed && self->handlers.text != NULL)
        note(self, self->handlers.text(self->context, (tbox_slice_t){text, (size_t)size}));
}

/* Its entities could make a few bytes into gigabytes. */
static void refuse_doctype(void *parser, const char *name, const char *system_id,
                           const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    note(parser, tbox_fail("the XML has a DOCTYPE, which no workbook may have"));
}

void *engine_new_parser(const dfile_xml_handlers_t *handlers, void *context)
{
    parsing_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    *self = (parsing_t){expat.XML_ParserCreate(NULL), *handlers, .context = context};
    if (self->parser == NULL) {
        tbox_set_error("out of memory");
        free(self);
        return NULL;
    }
    expat.XML_SetUserData(self->parser, self);
    expat.XML_SetElementHandler(self->parser, start_element, end_element);
    expat.XML_SetCharacterDataHandler(self->parser, add_text);
    expat.XML_SetStartDoctypeDeclHandler(self->parser, refuse_doctype);
    return self;
}

int engine_parse(void *parser, tbox_slice_t bytes)
{
    parsing_t *self = parser;
    if ((self->silence += bytes.size) > LONGEST_TAG)
        return tbox_fail("the XML has a tag longer than the limit of %d MiB", LONGEST_TAG >> 20);
    if (expat.XML_Parse(self->parser, bytes.data, (int)bytes.size, bytes.size == 0) ==
        XML_STATUS_OK)
        return 0;
    const enum XML_Error error = expat.XML_GetErrorCode(self->parser);
    return self->has_failed ? -1
           : error == XML_ERROR_NO_MEMORY
               ? tbox_fail("out of memory")
               : tbox_fail("the workbook is damaged (XML: %s)", expat.XML_ErrorString(error));
}

void engine_free_parser(void *parser)
{
    expat.XML_ParserFree(((parsing_t *)parser)->parser);
    free(parser);
}
#endif
