/* libFuzzer's entry, and the private directory in which a target runs. */
#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tbox/tempfile.h"

static char directory[PATH_MAX / 2];

_Noreturn void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not so: %s (%s)\n", file, line, condition, tbox_error());
    abort();
}

void fuzz_check_reason(void)
{
    require(tbox_error()[0] != '\0' && strpbrk(tbox_error(), "\r\n\033") == NULL);
}

char *fuzz_file(const char *name, tbox_slice_t bytes)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    unlink(path); /* some file systems flush a file that is emptied and written again */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(fd >= 0 && tbox_write(fd, bytes.data, bytes.size) == 0 && close(fd) == 0);
    return path;
}

unsigned fuzz_take_byte(tbox_slice_t *input)
{
    if (input->size == 0)
        return 0;
    *input = tbox_slice_from(*input, 1);
    return (unsigned char)input->data[-1];
}

tbox_slice_t fuzz_take_part(tbox_slice_t *input)
{
    const char *end = memchr(input->data, '\f', input->size);
    tbox_slice_t part = {input->data, end != NULL ? (size_t)(end - input->data) : input->size};
    *input = tbox_slice_from(*input, part.size + (end != NULL));
    return part;
}

bool fuzz_has_costly_pattern(tbox_slice_t text)
{
    size_t repeats = 0;
    for (const char *at = text.data; at < text.data + text.size; at++) {
        repeats += *at == '*' || *at == '+' || *at == '?';
        if (*at == '{' || (at[0] == '\\' && at[1] >= '1' && at[1] <= '9' && repeats > 0))
            return true;
    }
    return repeats > 4;
}

/* The linker's --wrap sends the project's calls of these here. */
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *old, size_t size) __asm__("__real_realloc");
void real_free(void *memory) __asm__("__real_free");
void *noted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *noted_realloc(void *old, size_t size) __asm__("__wrap_realloc");
void noted_free(void *memory) __asm__("__wrap_free");
int reserve_on_heap(tbox_region_t *region, size_t capacity) __asm__("__wrap_tbox_region_reserve");
void free_on_heap(tbox_region_t *region) __asm__("__wrap_tbox_region_free");
_Noreturn void escape_death(void) __asm__("__wrap_tool_die");

static _Thread_local bool in_call;
static jmp_buf way_out;
static void *live[1 << 16];
static size_t live_count;

static void *note(void *memory)
{
    if (in_call && memory != NULL) {
        require(live_count < TBOX_COUNT(live));
        live[live_count++] = memory;
    }
    return memory;
}

static void forget(const void *memory)
{
    for (size_t i = in_call ? live_count : 0; i-- > 0;) {
        if (live[i] == memory) {
            live[i] = live[--live_count];
            live[live_count] = NULL;
            return;
        }
    }
}

void *noted_calloc(size_t count, size_t size)
{
    return note(real_calloc(count, size));
}

void *noted_realloc(void *old, size_t size)
{
    forget(old);
    return note(real_realloc(old, size));
}

void noted_free(void *memory)
{
    forget(memory);
    real_free(memory);
}

/* On the heap, a region is noted like the rest, and has its bounds checked. */
int reserve_on_heap(tbox_region_t *region, size_t capacity)
{
    if (region->data != NULL && capacity <= region->capacity)
        return 0;
    char *data = noted_calloc(capacity + TBOX_PADDING, 1);
    require(data != NULL);
    if (region->data != NULL)
        memcpy(data, region->data, region->capacity);
    noted_free(region->data);
    *region = (tbox_region_t){data, capacity};
    return 0;
}

void free_on_heap(tbox_region_t *region)
{
    noted_free(region->data);
    *region = (tbox_region_t){0};
}

_Noreturn void escape_death(void)
{
    require(in_call);
    fuzz_check_reason();
    longjmp(way_out, 1);
}

bool fuzz_survives(void (*call)(const char *path), const char *path)
{
    if (setjmp(way_out) != 0) {
        while (live_count > 0)
            noted_free(live[live_count - 1]);
        in_call = false;
        return false;
    }
    in_call = true;
    call(path);
    in_call = false;
    while (live_count > 0) /* or the leak detector would take them for still in use */
        live[--live_count] = NULL;
    return true;
}

static void check_message(void *context, tbox_severity_t severity, const char *message)
{
    (void)context, (void)severity;
    require(strpbrk(message, "\r\n\033") == NULL);
}

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static void start(void)
{
    snprintf(directory, sizeof directory, "%s/dfile-fuzz-XXXXXX", tbox_scratch_directory());
    require(mkdtemp(directory) != NULL && atexit(remove_directory) == 0);
    require(clearenv() == 0 && setenv("CFGPATH", directory, true) == 0);
    tbox_set_handler(check_message, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (directory[0] == '\0')
        start();
    tbox_buffer_t input = {0};
    require(tbox_buffer_add(&input, (tbox_slice_t){(const char *)data, size}) == 0);
    fuzz_one(tbox_buffer_slice(&input));
    tbox_buffer_free(&input);
    return 0;
}
