/* Which of the binaries within reach is the one that ran, for each sampled kernel of a run. */
#ifndef HOTPANE_DATA_SYMBOLS_ZEBIN_MATCH_H
#define HOTPANE_DATA_SYMBOLS_ZEBIN_MATCH_H

#include "data/symbols/zebin.h"
#include "data/symbols/zebin_catalog.h"

/* From the least to the most that was found. */
enum zebin_outcome {
    ZEBIN_MISSING,
    ZEBIN_MISMATCH,
    ZEBIN_NO_LINES,
    ZEBIN_TIE, /* several fit, and give different lines */
    ZEBIN_FOUND,
};

struct zebin_choice {
    uint32_t task;
    VEC(struct zebin_site *) sites;
    enum zebin_outcome outcome;
    uint32_t kernel; /* in the catalog, from ZEBIN_NO_LINES on */
    uint32_t rival;  /* in a tie */
    uint64_t lines;  /* a digest of the lines that `kernel` gives */
};

/* How the run's offsets lie in one binary, over all the kernels that it defines. */
struct zebin_fit {
    uint32_t on_instruction;
    uint32_t within_instruction;
    uint32_t past_end;
};

struct zebin_match {
    struct zebin_catalog *catalog;
    VEC(struct zebin_choice) choices;
    VEC(struct zebin_fit) fits; /* by binary */
};

/* False if the user cancelled. Free it either way. */
bool zebin_match(struct zebin_match *match, struct load *load, struct zebin_site *sites,
                 uint32_t count);
void zebin_match_free(struct zebin_match *match);

/* The gap for a kernel whose outcome is not ZEBIN_FOUND, or whose binary has no rows for it. */
uint32_t zebin_explain_no_lines(const struct zebin_match *match, const struct zebin_choice *choice);
/* The gap for an unoptimised binary, or for offsets that lie past their kernel's end. */
uint32_t zebin_explain_build(const struct zebin_match *match, const struct zebin_choice *choice,
                             uint32_t stray_count);

#endif
