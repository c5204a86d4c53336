/* An error on its way up to `main`, which alone prints it. */
#ifndef HOTPANE_MODEL_BASE_ERROR_H
#define HOTPANE_MODEL_BASE_ERROR_H

#include "model/base/alloc.h"

struct error {
    char message[2048];
};

/* Write "FILE: the fault. The remedy." Returns false, so a caller can `return error_set(...)`. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);

#endif
