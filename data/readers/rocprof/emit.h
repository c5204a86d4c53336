/* The two halves of recording_emit: work over time, and costs in the code. */
#ifndef HOTPANE_DATA_READERS_ROCPROF_EMIT_H
#define HOTPANE_DATA_READERS_ROCPROF_EMIT_H

#include "data/readers/rocprof/recording.h"

#define PC_SAMPLING_COMMAND \
    "rocprofv3 --kernel-trace --pc-sampling-beta-enabled --pc-sampling-method host_trap " \
    "--pc-sampling-unit time --pc-sampling-interval 1 --output-format json -- APP"

/* Either may be none. */
uint32_t emit_kernel(struct recording *recording, const char *name, uint32_t module);
uint32_t emit_device(struct recording *recording, const char *agent);
/* Call it once the dispatches have their launches. False if the user cancels. */
bool emit_code_costs(struct recording *recording);

#endif
