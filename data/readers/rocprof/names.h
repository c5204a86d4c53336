/* What the names of rocprofv3's files say. Their content does not tell which run they are of. */
#ifndef HOTPANE_DATA_READERS_ROCPROF_NAMES_H
#define HOTPANE_DATA_READERS_ROCPROF_NAMES_H

#include "data/io/input.h"

/* "out/1234_kernel_trace.csv.gz" has the folder "out", the prefix "1234_" and the suffix
 * "kernel_trace". A thread trace's folder is the one that holds its ui_output_… */
struct file_name {
    const char *folder;
    const char *prefix;
    const char *suffix; /* NULL if it is not named as the profiler names files */
    const char *trace;  /* "ui_output_agent_A_dispatch_D", or NULL */
};

struct file_name file_name_of(struct arena *arena, const struct input *input);

#endif
