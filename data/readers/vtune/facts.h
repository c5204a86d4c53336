/* What a result says about its run: settings, the collector's warnings, the time it covers. */
#ifndef HOTPANE_DATA_READERS_VTUNE_FACTS_H
#define HOTPANE_DATA_READERS_VTUNE_FACTS_H

#include "data/readers/vtune/result.h"

/* The setting that holds the analysis's command-line name, such as "gpu-hotspots". */
#define SETTING_ANALYSIS "alias"

/* `marker` is the .vtune file. It, the config folder and the database may each be missing. */
void vtune_read_facts(struct vtune_result *result, const struct input *marker);

#endif
