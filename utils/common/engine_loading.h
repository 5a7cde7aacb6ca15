/* Optional libraries that are loaded only when a run needs them, so that no other run starts later
 * for them. Each is a struct of its functions, under their own names:
 *
 *     #define EXPAT(X) X(XML_Parse) X(XML_ParserFree)
 *     ENGINE_LIBRARY(expat, "libexpat.so.1", EXPAT);
 *
 *     engine_load(&expat.library) ... expat.XML_Parse(...)
 */
#ifndef ENGINE_LOADING_H
#define ENGINE_LOADING_H

#include <stdbool.h>

typedef struct {
    const char *file;
    const char *const *names; /* up to a NULL */
    bool is_loaded;
} engine_library_t;

#define ENGINE_POINTER(name) __typeof__(name) *(name);
#define ENGINE_NAME(name) #name,
#define ENGINE_LIBRARY(variable, file, FUNCTIONS)                                \
    static const char *const variable##_names[] = {FUNCTIONS(ENGINE_NAME) NULL}; \
    static struct {                                                              \
        engine_library_t library;                                                \
        FUNCTIONS(ENGINE_POINTER)                                                \
    }(variable) = {.library = {(file), variable##_names, false}}

/* Fills in the pointers that follow the library, unless that has been done. Any thread may call it.
 */
int engine_load(engine_library_t *library);

#endif
