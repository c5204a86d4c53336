/* Which GPUs this machine has, and what this user may measure. It only reads /dev, /proc and /sys.
 */
#ifndef HOTPANE_DATA_COLLECT_MACHINE_H
#define HOTPANE_DATA_COLLECT_MACHINE_H

#include "data/collect/collectors.h"

/* What stands in the way. Both are NULL if nothing does. */
struct obstacle {
    const char *cause;
    const char *fix;
};

bool machine_has_gpu(enum vendor vendor);
/* For a collector that is installed: a missing driver, then a missing permission. */
struct obstacle machine_obstacle(struct arena *arena, const struct collector *collector,
                                 enum analysis analysis);

#endif
