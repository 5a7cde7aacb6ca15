/* The installed API: functions of the program's own. */
#include "handle.h"
#include "tbox/text.h"

enum { FEW_BYTES = 512 };

struct flow_call {
    tbox_buffer_t *result;
    bool has_failed; /* and has left a reason */
};

typedef struct {
    flow_function_t *function;
    void *context;
} definition_t;

int flow_return(flow_call_t *call, const char *text)
{
    const int status = tbox_buffer_add(call->result, tbox_slice_of(text != NULL ? text : ""));
    call->has_failed |= status < 0;
    return status;
}

int flow_refuse(flow_call_t *call, const char *reason)
{
    call->has_failed = true;
    return tbox_fail("%s", reason != NULL ? reason : "the function refused it");
}

/* The program gets strings, so the arguments are copied, with their pointers before them. */
static int call_with_strings(void *context, const tbox_slice_t arguments[], size_t count,
                             tbox_buffer_t *result)
{
    const definition_t *definition = context;
    size_t size = count * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        if (memchr(arguments[i].data, '\0', arguments[i].size) != NULL)
            return tbox_fail("%s holds a NUL byte", tbox_show(arguments[i]).text);
        size += arguments[i].size + 1;
    }
    const char *few[FEW_BYTES / sizeof(char *)];
    few[0] = NULL;
    const char **strings = size <= sizeof few ? few : tbox_new(size, 1);
    if (strings == NULL)
        return -1;
    char *to = (char *)(strings + count);
    for (size_t i = 0; i < count; to += arguments[i++].size + 1) {
        strings[i] = memcpy(to, arguments[i].data, arguments[i].size);
        to[arguments[i].size] = '\0';
    }
    flow_call_t call = {result, false};
    const int status = definition->function(definition->context, &call, strings, count);
    if (strings != few)
        free(strings);
    if (status < 0 && !call.has_failed)
        return flow_refuse(&call, NULL);
    return call.has_failed ? -1 : 0;
}

static int define(flow_t *flow, where_extension_t extension, definition_t definition)
{
    if (extension.name == NULL)
        return -1;
    if (definition.function == NULL || extension.fewest > extension.most)
        return tbox_fail("flow_define: %s needs a function, and `most` no less than `fewest`",
                         extension.name);
    for (size_t i = 0; i < flow->extension_count; i++)
        if (tbox_is_keyword(tbox_slice_of(extension.name), flow->extensions[i].name))
            return tbox_fail("flow_define: %s is defined already", extension.name);
    if ((extension.context = tbox_arena_new(&flow->arena, 1, sizeof definition)) == NULL ||
        TBOX_RESERVE(flow->extensions, flow->extension_capacity, flow->extension_count + 1) < 0)
        return -1;
    *(definition_t *)extension.context = definition;
    flow->extensions[flow->extension_count++] = extension;
    return 0;
}

int flow_define(flow_t *flow, const char *name, size_t fewest, size_t most, flow_result_t result,
                flow_function_t *function, void *context)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    const where_extension_t extension = {flow_handle_string(flow, name),
                                         fewest,
                                         most,
                                         result == Flow_number ? DFILE_NUMBER : DFILE_TEXT,
                                         call_with_strings,
                                         NULL};
    return flow_handle_check(flow, define(flow, extension, (definition_t){function, context}));
}
