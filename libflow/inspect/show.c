/* Showing one stream: the streams that it does not need are left out, and so is every write. */
#include "../execution/state.h"
#include "../language/parser.h"
#include "flow/inspect.h"

static flow_stream_t *skip_write(void *context, flow_stream_t *stream, const flow_dfile_t *dfile,
                                 const flow_partitioning_t *how)
{
    (void)context, (void)dfile, (void)how;
    return stream;
}

int flow_show(flow_parser_t *parser, const char *stream)
{
    size_t last = parser->chain_count;
    while (last > 0 && !parser->chains[last - 1].is_wanted)
        last--;
    if (stream == NULL && last > 0)
        stream = parser->chains[last - 1].name;
    parser->run->instead_of_write = (flow_write_hook_t){.call = skip_write};
    parser->shows_last = true;
    return stream != NULL ? flow_want_only(parser, stream) : 0;
}
