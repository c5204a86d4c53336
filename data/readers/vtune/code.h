/* VTune's dictionaries of code: modules, functions, and addresses with their lines. */
#ifndef HOTPANE_DATA_READERS_VTUNE_CODE_H
#define HOTPANE_DATA_READERS_VTUNE_CODE_H

#include "data/readers/vtune/result.h"

/* `dd_function_instance.type`. Any other value is a function with a frame of its own. */
enum instance_kind {
    INSTANCE_INLINED = 1,
    INSTANCE_LOOP = 2,
};

/* `dd_function.type`. */
enum function_role {
    ROLE_USER = 0,
    ROLE_OVERHEAD = 2,
    ROLE_BOGUS = 3,
    ROLE_SYNCHRONIZATION = 5,
    ROLE_SYSTEM_OVERHEAD = 6,
};

/* A part of a module: `dd_module_segment`. All zeroes for an address in no module. */
struct vtune_segment {
    int64_t row;
    uint32_t module;
    uint32_t section;
    const char *kernel; /* the GPU kernel that it holds, if the result says */
    bool is_windows;
    bool was_not_found; /* VTune could not open the file */
    bool has_symbol_file;
    enum addressing addressing; /* what its addresses are, should they need repair */
};

/* One address, as one level of inlining or of loops sees it: `dd_code_location`. */
struct vtune_place {
    const struct vtune_segment *segment;
    uint64_t address;
    bool has_address;
    bool is_outer_level; /* it repeats an address for an enclosing inlined call or loop */
    struct frame frame;  /* a loop has a line but no function */
    int kind;
    int role;
    const char *subrole; /* such as "%BusyWaitOnLock" */
};

void vtune_code_open(struct vtune_result *result);
void vtune_code_close(struct vtune_result *result);

/* Never NULL: a row that is not there gives an empty place. Valid while the result is read. */
const struct vtune_place *vtune_place(struct vtune_result *result, int64_t code_location);
/* The location at `place` with this inline chain, and with a gap for whatever it lacks. */
uint32_t vtune_location(struct vtune_result *result, const struct vtune_place *place,
                        const struct frame *frames, uint32_t count);

#endif
