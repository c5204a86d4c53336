#include "data/io/demangle.h"

#include "model/base/text.h"
#include "model/builder.h"

/* From the C++ runtime, whose header is not C. */
char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

const char *demangle(struct profile *profile, const char *name)
{
    /* Without the prefix, a C function named "f" would be read as the type float. */
    char *plain = string_starts_with(name, "_Z") ? cxa_demangle(name, NULL, NULL, NULL) : NULL;
    const char *interned = profile_intern(profile, plain ? plain : name);
    free(plain);
    return interned;
}
