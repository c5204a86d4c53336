/* Why VTune left an address without a name or a line. */
#ifndef HOTPANE_DATA_READERS_VTUNE_UNKNOWNS_H
#define HOTPANE_DATA_READERS_VTUNE_UNKNOWNS_H

#include "data/readers/vtune/code.h"

bool vtune_is_placeholder(const char *name, const char *module_name);
/* Whether the name stands for frames that the collector could not unwind. */
bool vtune_is_stack_gap(const char *name);

/* Attaches the gap for what a new location lacks, and offers its module for repair. */
void vtune_explain_location(struct vtune_result *result, uint32_t location,
                            const struct vtune_segment *segment);

/* Gaps that are also raised for the result as a whole. */
uint32_t vtune_not_finalized(struct vtune_result *result, const char *cause, const char *evidence);
uint32_t vtune_stack_truncated(struct vtune_result *result);
/* Tells the reader of VTune's warning about kernel symbols when no sample was in the kernel. */
void vtune_explain_kernel_warning(struct vtune_result *result);

#endif
