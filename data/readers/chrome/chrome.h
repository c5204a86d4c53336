/* Traces in Chrome's trace event format, for readers whose tool writes one among other files. */
#ifndef HOTPANE_DATA_READERS_CHROME_CHROME_H
#define HOTPANE_DATA_READERS_CHROME_CHROME_H

#include "data/readers/reader.h"

bool chrome_recognises(const struct input *input);
/* Adds the trace's tracks, launches, spans and counters to `run`, and gives the run the rank that
 * the trace records unless it has one. Why its kernels have no lines is left to the caller to say.
 * On false, `load->error` is set. */
bool chrome_read_into(struct load *load, const struct input *input, uint32_t run);

#endif
