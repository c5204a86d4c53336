/* The small parsers of lines of text, which all get the same input. */
#ifndef HOTPANE_TESTS_FUZZ_LISTINGS_H
#define HOTPANE_TESTS_FUZZ_LISTINGS_H

#include <stddef.h>

/* As kallsyms, nvdisasm's output, remembered folders and source text. `path` holds the same. */
void parse_listings(const char *path, const char *text, size_t size);

#endif
