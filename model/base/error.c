#include "model/base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
    /* Built apart, because a caller may quote the message that it replaces. */
    struct error built;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(built.message, sizeof built.message, format, arguments);
    va_end(arguments);
    *error = built;
    return false;
}
