/* A static binary cannot safely load the host's libraries, which were built for another C library.
 * The linker sends its calls of dlopen here, so that they find none. */
#include <stddef.h>

void *refuse_library(const char *name, int flags) __asm__("__wrap_dlopen");

void *refuse_library(const char *name, int flags)
{
    (void)name;
    (void)flags;
    return NULL;
}
