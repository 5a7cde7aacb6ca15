/* The installed API: the inputs that a program feeds, and the outputs that it catches. */
#include <fcntl.h>
#include <unistd.h>

#include "../execution/state.h"
#include "handle.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"
#include "tbox/text.h"

/* Nothing about the files is left to be guessed, and every value comes back as it went in. */
#define FORMAT ":csv,header,raw,sep=44"

static flow_port_t *find_port(const flow_t *flow, const char *name, bool is_input)
{
    flow_port_t *port = flow->ports;
    while (port != NULL &&
           !(port->is_input == is_input &&
             tbox_equal_ignoring_case(tbox_slice_of(port->name), tbox_slice_of(name))))
        port = port->next;
    return port;
}

static int make_directory(flow_t *flow)
{
    if (flow->directory != NULL)
        return 0;
    char *path = tbox_format("%s/dfile-flow-XXXXXX", tbox_scratch_directory());
    if (path == NULL)
        return -1;
    if ((flow->directory = mkdtemp(path)) != NULL)
        return 0;
    tbox_set_error_errno("cannot make a directory in %s", tbox_scratch_directory());
    free(path);
    return -1;
}

static const char *keep(flow_t *flow, char *text)
{
    const char *kept = text != NULL ? flow_handle_string(flow, text) : NULL;
    free(text);
    return kept;
}

static flow_port_t *add_port(flow_t *flow, const char *name, bool is_input)
{
    flow_port_t *port = tbox_arena_new(&flow->arena, 1, sizeof *port);
    if (port == NULL || (port->name = flow_handle_string(flow, name)) == NULL ||
        make_directory(flow) < 0)
        return NULL;
    if (find_port(flow, name, is_input) != NULL) {
        tbox_set_error("the flow has an %s named %s already", is_input ? "input" : "output", name);
        return NULL;
    }
    const size_t number = ++flow->port_count;
    if ((port->dfile = keep(flow, tbox_format("%%d/%zu.csv" FORMAT, number))) == NULL ||
        (port->path = keep(flow, tbox_format("%s/%zu.csv", flow->directory, number))) == NULL)
        return NULL;
    port->is_input = is_input;
    port->next = flow->ports;
    return flow->ports = port;
}

/* Failures are reported by the calls of dfile.h, so the flow only keeps the reason. */
static dfile_t *open_port(flow_t *flow, const flow_port_t *port, dfile_bind_t *binds,
                          unsigned short count)
{
    const dfile_tag_t tag = {"%d", flow->directory};
    dfile_t *dfile = NULL;
    dfile_cfg_t cfg;
    if (dfile_cfg(&cfg, port->dfile) == 0) {
        cfg.dfile_name = port->name;
        if (port->is_input)
            dfile = dfile_write_open(&cfg, binds, count, &tag, 1, 1, 1, Dfile_trunc);
        else
            dfile = binds != NULL ? dfile_read_open(&cfg, binds, count, &tag, 1, 1, 1)
                                  : dfile_read_open_dynamic(&cfg, &tag, 1, 1);
        dfile_cfg_free(&cfg);
    }
    if (dfile == NULL)
        snprintf(flow->error, sizeof flow->error, "%s", tbox_error());
    return dfile;
}

/* An input that has only its header, for the flow to be compiled against. Closing the program's
 * handle puts another file in its place. */
static int hold_place(flow_t *flow, flow_port_t *port, dfile_bind_t *binds, unsigned short count)
{
    dfile_t *empty = open_port(flow, port, binds, count);
    if (empty == NULL || dfile_write_close(empty) < 0) {
        snprintf(flow->error, sizeof flow->error, "%s", tbox_error());
        return -1;
    }
    if ((port->placeholder = open(port->path, O_RDONLY | O_CLOEXEC)) < 0)
        return flow_handle_check(flow, tbox_fail_errno("%s", port->path));
    port->has_placeholder = true;
    return 0;
}

dfile_t *flow_feed(flow_t *flow, const char *name, const dfile_bind_t *binds,
                   unsigned short bind_count)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return NULL;
    flow_port_t *port = add_port(flow, name, true);
    if (flow_handle_check(flow, port != NULL ? 0 : -1) < 0 ||
        hold_place(flow, port, (dfile_bind_t *)binds, bind_count) < 0)
        return NULL;
    return open_port(flow, port, (dfile_bind_t *)binds, bind_count);
}

int flow_catch(flow_t *flow, const char *name)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    return flow_handle_check(flow, add_port(flow, name, false) != NULL ? 0 : -1);
}

dfile_t *flow_results(flow_t *flow, const char *name, dfile_bind_t *binds,
                      unsigned short bind_count)
{
    if (flow_handle_require(flow, FLOW_FINISHED, __func__) < 0)
        return NULL;
    const flow_port_t *port = name != NULL ? find_port(flow, name, false) : NULL;
    if (port != NULL)
        return open_port(flow, port, binds, bind_count);
    flow_handle_check(flow,
                      tbox_fail("flow_results: no output of that name was given to flow_catch"));
    return NULL;
}

/* The port of that name, or else the dfile. */
static int describe(const flow_t *flow, const char *name, bool is_input, flow_dfile_t *dfile)
{
    flow_port_t *port = find_port(flow, name, is_input);
    *dfile = flow_dfile(flow->run, name, NULL);
    if (port == NULL)
        return 0;
    port->is_used = true;
    dfile->tags.of['d'] = flow->directory;
    if ((dfile->entry = flow_find_entry(flow->run, port->dfile)) == NULL)
        return -1;
    dfile->entry->name = port->name;
    return 0;
}

static flow_stream_t *read_named(void *context, const char *name)
{
    const flow_t *flow = context;
    flow_dfile_t dfile;
    flow_input_t *input =
        describe(flow, name, true, &dfile) == 0 ? flow_open_input(flow->run, &dfile) : NULL;
    if (input != NULL && dfile.entry != NULL)
        flow_rest_input(input); /* what is open is only the placeholder */
    return flow_read(flow->run, input);
}

static flow_stream_t *write_named(void *context, flow_stream_t *stream, const char *name)
{
    flow_dfile_t dfile;
    return describe(context, name, false, &dfile) == 0 ? flow_write_dfile(stream, &dfile) : NULL;
}

static flow_stream_t *read_default(void *context)
{
    return read_named(context, "-");
}

static int write_default(void *context, flow_stream_t *stream, bool written)
{
    return written || write_named(context, stream, "-") != NULL ? 0 : -1;
}

void flow_ports_connect(flow_t *flow, flow_ends_t *ends)
{
    ends->read = read_default;
    ends->write = write_default;
    ends->read_named = read_named;
    ends->write_named = write_named;
    ends->context = flow;
}

int flow_ports_check_used(const flow_t *flow)
{
    for (const flow_port_t *port = flow->ports; port != NULL; port = port->next)
        if (!port->is_used)
            return tbox_fail("the flow never %s %s; check the name",
                             port->is_input ? "reads" : "writes", port->name);
    return 0;
}

int flow_ports_check_fed(const flow_t *flow)
{
    struct stat placeholder, file;
    for (const flow_port_t *port = flow->ports; port != NULL; port = port->next) {
        if (!port->is_input)
            continue;
        if (fstat(port->placeholder, &placeholder) < 0 || stat(port->path, &file) < 0)
            return tbox_fail_errno("%s", port->path);
        if (tbox_same_file(&placeholder, &file))
            return tbox_fail("the input %s is not complete; close it with dfile_write_close first",
                             port->name);
    }
    return 0;
}

void flow_ports_remove(flow_t *flow)
{
    for (const flow_port_t *port = flow->ports; port != NULL; port = port->next) {
        if (port->has_placeholder)
            close(port->placeholder);
        unlink(port->path);
    }
    if (flow->directory != NULL)
        rmdir(flow->directory);
    free(flow->directory);
}
