/* Loading an optional library, and looking up its functions. */
#include "engine_loading.h"

#include <dlfcn.h>
#include <pthread.h>

#include "tbox/error.h"

static int find_functions(engine_library_t *library)
{
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; handle != NULL && library->names[i] != NULL; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (function == NULL)
            return tbox_fail("the library %s lacks %s", library->file, library->names[i]);
        memcpy((char *)(library + 1) + i * sizeof function, &function, sizeof function);
    }
    if (handle == NULL)
        return tbox_fail("this needs the library %s: %s; install it", library->file, dlerror());
    return 0;
}

int engine_load(engine_library_t *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const int status = library->is_loaded ? 0 : find_functions(library);
    library->is_loaded = status == 0;
    pthread_mutex_unlock(&lock);
    return status;
}
