/* The profilers that hotpane can run, and how to ask each for data by line. */
#ifndef HOTPANE_DATA_COLLECT_COLLECTORS_H
#define HOTPANE_DATA_COLLECT_COLLECTORS_H

#include "model/base/arena.h"
#include "model/base/error.h"

enum analysis {
    ANALYSIS_HOTSPOTS,
    ANALYSIS_GPU_HOTSPOTS,
    ANALYSIS_GPU_OFFLOAD,
    ANALYSIS_OTHER, /* any other of VTune's, passed on by name */
    ANALYSIS_COUNT
};

enum vendor {
    VENDOR_NONE,
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_COUNT
};

struct analysis_info {
    const char *name;
    const char *suffix; /* of a numbered result: r000hs */
};

struct vendor_info {
    const char *name;
    const char *line_flags; /* how to build its code optimised and with lines */
    const char *driver_fix;
    const char *counters_fix;
};

/* An option of a command. A value may hold {dir}, {kernel}, {count} and {analysis}. */
struct setting {
    const char *flag;
    const char *value; /* NULL if it takes none */
};

enum {
    SETTING_LIMIT = 8
};

struct recipe {
    bool exists;
    const char *environment[SETTING_LIMIT];
    struct setting settings[SETTING_LIMIT];
    /* The flag is NULL where the collector cannot do this. */
    struct setting kernel;
    struct setting launch_count;
    const char *default_launch_count; /* for a collector that replays kernels */
    const char *implied_knobs[4];     /* VTune's knobs that ask for what it does anyway */
    bool needs_counters;
};

struct collector {
    const char *name;
    enum vendor vendor; /* of the GPUs that it profiles */
    const char *home;   /* where it is usually installed */
    const char *install;
    const char *verb;
    struct setting output;
    const char *separator;      /* before the program */
    const char *leave_no_trace; /* an option that keeps a trial run out of the home folder */
    const char *knob_flag;      /* VTune's alone */
    struct recipe recipes[ANALYSIS_COUNT];
};

/* Something that a collector prints when it fails, and what to do about it. */
struct symptom {
    const char *text;
    const char *cause;
    const char *fix; /* NULL for the vendor's `counters_fix` */
};

extern const struct analysis_info analyses[ANALYSIS_COUNT];
extern const struct vendor_info vendors[VENDOR_COUNT];
/* In order of preference. */
extern const struct collector collectors[];
extern const size_t collector_count;

/* NULL with `error` set. */
const struct collector *collector_named(const char *name, struct error *error);
bool collector_is_installed(const struct collector *collector);
/* How to get one that is not on PATH. */
const char *collector_install_advice(struct arena *arena, const struct collector *collector);
/* The first known symptom in a collector's output; NULL if there is none. */
const struct symptom *symptom_find(const char *output, size_t size);
const char *symptom_fix(const struct symptom *symptom, const struct collector *collector);

#endif
