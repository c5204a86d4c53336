/* One or more recordings, in a form that knows no vendor.
 *
 * Plain structs in arrays, joined by 32-bit indices. In every array that something points into,
 * row 0 is an all-zero row that stands for "none" or "unknown": an index left out of an
 * initialiser is therefore none, and following it is safe. Strings are interned (equal text, equal
 * address), NULL when unknown, and freed with the profile. Times are nanoseconds on the run's own
 * clock. Readers fill a profile through builder.h. */
#ifndef HOTPANE_MODEL_PROFILE_PROFILE_H
#define HOTPANE_MODEL_PROFILE_PROFILE_H

#include "model/base/map.h"
#include "model/profile/breakdown.h"
#include "model/profile/metric.h"

#define NS_PER_SECOND 1e9
#define CUT_ROOT_NAME "[Stack cut short]"

static inline double to_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / NS_PER_SECOND;
}

enum module_kind {
    MODULE_CPU,
    MODULE_GPU,
    MODULE_OS_KERNEL,
    MODULE_JIT,
};

/* What a module's recorded addresses are, for the symbol resolver. */
enum addressing {
    ADDRESS_FINAL,       /* the reader has resolved all that can be: the resolver keeps out */
    ADDRESS_LINKED,      /* link-time virtual addresses */
    ADDRESS_FILE_OFFSET, /* offsets in the file; the resolver turns them into linked addresses */
};

struct module {
    const char *path; /* as recorded */
    const char *name; /* the base name of `path` unless given */
    enum module_kind kind;
    bool is_system; /* a library of the system or a vendor, not the user's code */

    /* What the recording knows of the file's identity; NULL or 0 if it does not. */
    const char *build_id; /* lower-case hexadecimal */
    const char *md5;
    uint64_t inode;
    int64_t recorded_at; /* Unix seconds */
    const char *host;

    enum addressing addressing;
    const char *found_path; /* the file that passed its identity check */
    uint32_t gaps;          /* this and each `gaps` below: the head of a list in `gap_links` */
};

struct file {
    const char *path; /* as recorded, normalised */
    bool is_system;   /* a header or library of the system or a vendor */

    /* What the recording knows of the file's identity; NULL or 0 if it does not. */
    const char *md5;
    uint64_t size;
    int64_t modified_at; /* Unix seconds */

    const char *found_path; /* where it is on this machine */
    const char *text;       /* embedded, or read on demand: use profile_file_text */
    size_t text_size;
    bool is_embedded;
    uint32_t gaps;
};

struct function {
    const char *name; /* whole and demangled */
    const char *linkage_name;
    const char *short_name; /* only if the profiler has its own */
    uint32_t module;
    uint32_t file;
    uint32_t line;
    bool is_file_local;  /* a namesake in another file is another function */
    bool is_system;      /* implied by a system module */
    bool is_placeholder; /* the name stands in for one that is not known: "func@0x1a40" */
    bool is_unconfirmed; /* the profiler may have given it another function's cost */
    bool is_disassembled;
    /* Derived on each load, for the frames of named ranges. */
    bool is_range;
    uint32_t any_step; /* for the mark of one step: the function that stands for all steps */
    uint32_t gaps;
    const char *outlined_from; /* the function around an OpenMP region, if `name` does not say */
    uint64_t start;            /* of a placeholder that only its unwinding rules delimit; else 0 */
};

struct frame {
    uint32_t function;
    uint32_t file;
    uint32_t line; /* 0: none */
};

/* How far a location's line can be taken at its word. */
enum line_meaning {
    LINE_EXACT,
    LINE_WHOLE_KERNEL, /* a kernel's or function's definition stands for all of it */
    LINE_LAUNCH_SITE,  /* the host code that launched it stands for a kernel with no lines */
};

struct location {
    uint32_t module;
    uint32_t section; /* tells apart code sections that all start at address 0 */
    uint64_t address;
    bool has_address;
    enum line_meaning meaning;
    const char *instruction;
    const char *intermediate; /* what the instruction was compiled from, if the result has it */
    uint32_t awaited;        /* the access or barrier that most of its samples wait for, if known */
    const char *sync_object; /* the lock or file that the waits here are for */
    /* The inline chain in `frames`: innermost first, the physical function last. May be empty. */
    uint32_t first_frame;
    uint32_t frame_count;
    uint32_t gaps;
};

/* A call stack: `location`, called from the stack `parent`, which has a lower index. */
struct stack {
    uint32_t parent;
    uint32_t location;
};

struct run {
    const char *name; /* the result, as the user named it */
    const char *tool;
    /* The metric that counts the event which took its samples: CPU time, cycles... May be none. */
    uint32_t event;
    uint32_t
        samples_event; /* what its METRIC_SAMPLES counts since it joined unlike runs; or none */
    int32_t rank;
    bool has_rank;    /* recorded; otherwise profile_finish numbers the runs in order */
    bool is_replayed; /* kernels were run one by one, so gaps and overlap were not seen */
    /* The recorded range. Without one, profile_finish takes the first and last timed event. */
    bool has_range;
    int64_t start;
    int64_t end;
    /* Figures of the whole run that the tool states, and that win over our own; 0 if none. */
    double elapsed_seconds;
    double paused_seconds; /* of the elapsed time: nothing was recorded, though the program ran */
    double gpu_busy_seconds;
    bool is_gpu_busy_estimated;
    uint32_t cpu_count; /* that it was allowed, or else that its machine had; 0 if unknown */
    uint32_t gaps;
};

enum track_kind {
    TRACK_PROCESS,
    TRACK_THREAD, /* its parent, if any, is a process */
    TRACK_DEVICE,
    TRACK_QUEUE, /* its parent is a device */
};

struct track {
    uint32_t run;
    enum track_kind kind;
    uint32_t parent;
    int64_t id;       /* pid, tid, device or queue number */
    const char *name; /* as rows show it; say the id in it, since namesakes share a row */
    bool is_in_order; /* a queue that starts no kernel before the last one is ending: a CUDA stream
                       */
};

enum task_kind {
    TASK_KERNEL,
    TASK_TRANSFER,
    TASK_OTHER, /* barriers and the like: listed and drawn, but neither GPU nor transfer time */
};

struct task {
    const char *name; /* whole and demangled; tasks with one name are one task */
    enum task_kind kind;
    uint32_t function; /* the kernel's own function; profile_finish makes one if it is left out */
    bool is_pageable;  /* most of its bytes are copied from or to host memory that is not pinned */
    uint32_t gaps;
};

/* One run of a task or, where a result gives only totals, all of them together. */
struct launch {
    uint32_t task;
    uint32_t track;           /* a queue or a device: required */
    uint32_t thread;          /* the host thread or process that issued it */
    uint32_t stack;           /* the host's frames, operators and named ranges at that moment */
    uint32_t call;            /* the span of the host call */
    uint32_t site;            /* the location that stands for it if it has no samples */
    uint32_t tensor_operator; /* that it is the work of, forward or backward */
    uint32_t join;            /* what a kernel report says of launches like it */
    uint32_t total_of;        /* 0 for a single launch, else how many these totals cover */
    bool is_timed;            /* `start` is known */
    bool is_unmeasured;       /* `duration` is not */
    int64_t start;
    int64_t duration;
    const char *global_size; /* work size in the vendor's own terms: "128 x 128 x 1" */
    const char *local_size;
    /* A metric goes on a launch or on its samples, never on both. Others may share the list. */
    struct values values;
};

enum join_doubt {
    JOIN_SURE,
    JOIN_OTHER_TIME,   /* a launch took much more or less time in the report */
    JOIN_OTHER_SHAPE,  /* the report has no launch of this size, or several that may be it */
    JOIN_OTHER_BUILD,  /* the kernel has another number of registers there */
    JOIN_PART_OF_NAME, /* one side's name is cut so short that it fits several kernels */
    JOIN_DOUBTS
};

/* Launches of a timeline that are alike, with what a kernel report measured of others like them.
 * Each has a share of the figures and of the lent samples. None of those is a time. */
struct join {
    uint32_t launch;    /* the first of them: the lent samples and the tool's rows name it */
    const char *report; /* the result that it comes from */
    const char *kernel; /* as that spells it */
    enum join_doubt doubt;
    bool is_by_time;    /* shares follow the launches' time, not their number */
    bool lends_samples; /* those of `launch` stand for them all */
    double launches;    /* these two: of them all */
    double seconds;
    double measured_launches; /* these two: in the report; 0 if it does not say */
    double measured_seconds;
    struct values values; /* of them all, with the sums of the lent samples */
};

/* A cost at a place in the code: one sample, or the sum of many. */
struct sample {
    uint32_t stack;
    uint32_t charged; /* the stack that the profiler itself charges, if it is not `stack` */
    uint32_t track;   /* required without a launch */
    uint32_t task;    /* for GPU code; implied by `launch` */
    uint32_t launch;
    bool is_timed;
    int64_t time;
    struct values values;
};

enum span_kind {
    SPAN_CALL,     /* into the GPU's runtime or driver */
    SPAN_OPERATOR, /* of a framework, or any other timed function */
    SPAN_RANGE,    /* named by the user */
    SPAN_WAIT,     /* a call that blocks until the GPU is done */
};

struct span {
    uint32_t track;
    uint32_t parent;
    enum span_kind kind;
    const char *name;
    int64_t start;
    int64_t end;
    uint32_t stack;     /* that ends in it; timeline_derive makes one from the names if need be */
    uint32_t step_mark; /* if the profiler says that it marks a step: the step's number + 1 */
};

/* One turn of the program's main loop. It ends when its mark and the GPU work that it launched have
 * both ended, and starts where the one before ended. */
struct loop_step {
    uint32_t run;
    uint32_t mark;   /* a span */
    uint32_t number; /* as recorded, else its place from 0 */
    bool is_guessed; /* from a range that repeats, not from a mark of the profiler */
    bool is_slow;    /* one of a few that take much longer than the usual step */
    bool is_usual;   /* neither slow, nor a stub that launched nothing */
    int64_t start;
    int64_t
        own_start; /* later, if the GPU first had to finish what was launched before all steps */
    int64_t end;
};

/* A framework's operator on tensors of one size. */
struct tensor_operator {
    const char *name;
    const char *shapes; /* "4096x2048x32768"; NULL if they were not recorded */
};

/* The value over the interval that ends at `time`; NAN if it was not measured. */
struct point {
    int64_t time;
    double value;
};

struct series {
    const char *id;
    const char *title;
    enum unit unit;
    bool is_default; /* plotted until the user chooses */
    bool is_held;    /* a value holds from its time until the next point, not up to its time */
    bool is_device_memory; /* the bytes that the program has allocated on one GPU; held */
    uint32_t track;
    uint32_t launch; /* if set, times count from the start of that launch */
    VEC(struct point) points;
};

struct fact {
    uint32_t run;
    const char *name; /* "Command", "Host", "CPU", "GPU", "Analysis", "Started"... */
    const char *value;
};

enum note_kind {
    NOTE_INFORMATION,
    NOTE_WARNING,
    NOTE_ADVICE,
};

/* What a profiler's advice is about, so that it can be held against the figures. */
enum note_topic {
    NOTE_ON_ANYTHING,
    NOTE_ON_NOTHING, /* it is given to nearly every kernel */
    NOTE_ON_COALESCING,
    NOTE_ON_BANKS,
    NOTE_ON_DIVERGENCE,
    NOTE_ON_ARITHMETIC,
    NOTE_ON_STALLS,
    NOTE_ON_FILLING, /* occupancy, and uneven load */
    NOTE_TOPICS
};

/* Something that the collector or the reader has to say, about a run, a task or an instruction. */
struct note {
    enum note_kind kind;
    uint32_t run;
    uint32_t task;
    uint32_t location;
    const char *title;
    const char *text;
    double gain; /* the tool's estimate of the speed-up, in percent; 0 if none */
    enum note_topic topic;
    double
        saved_seconds; /* of the run, by that gain; derived on each load, where runs were joined */
};

/* A row of the page that the profiler itself shows for a launch. */
struct tool_row {
    uint32_t launch;
    const char *section;
    const char *label;
    const char *unit; /* the tool's word, with no prefix: "byte/s", "ns" */
    const char *text; /* in place of an amount */
    double amount;
};

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

/* What the viewer can ask the user for, to mend a gap. */
enum remedy {
    REMEDY_NONE,
    REMEDY_BINARY_DIRECTORY,
    REMEDY_SOURCE_DIRECTORY,
};

/* What a gap puts in doubt. */
enum topic {
    TOPIC_PLACE,     /* it is the reason why a function or line is unknown or wrong */
    TOPIC_WHOLENESS, /* cost may be missing, so no verdict is sure and no gate passes */
    TOPIC_SOURCE_TEXT,
    TOPIC_TIMES,
    TOPIC_CALLERS,
    TOPIC_SAMPLE_COUNT,
};

/* Something that could not be established, or that may mislead. Gaps of one cause make a finding.
 */
struct gap {
    const char *id;
    const char *title;
    const char *subject; /* the module, file, kernel or result concerned */
    const char *cause;   /* one plain sentence */
    const char *fix;
    string_list evidence;
    enum severity severity; /* at most: a finding about under 1% of the cost is a note */
    enum remedy remedy;
    enum topic topic;
    bool is_about_result;   /* its severity does not depend on a share */
    bool misleads_lines;    /* the Source pane must warn of it */
    bool has_stated_share;  /* otherwise the share is the cost of what the gap is attached to */
    double stated_share;    /* 0 to 1 */
    uint64_t skipped_count; /* of things of the kind in `subject`, which a reader passed over */
};

struct gap_link {
    uint32_t gap;
    uint32_t next;
};

/* What a profile came from, for all that is fetched on demand. Any of the functions may be NULL. */
struct origin {
    void *context;
    void (*read_text)(void *context, uint32_t file); /* fills in `text` from `found_path` */
    void (*disassemble)(void *context, uint32_t function);
    void (*release)(void *context);
};

/* How builder.c finds the rows that are already there. */
struct builder_index {
    struct bytes_map rows;
    struct number_map stacks;
    uint32_t *recent_lists;           /* of launches' values: where each starts, by its hash */
    uint32_t first_value;             /* of the last run */
    struct bytes_map plain_name_rows; /* by mangled name, counted from 1 */
    string_list plain_names;
    uint32_t late_names; /* that the demangler gave up on, for the time that they took */
};

struct profile {
    /* Row 0 is "none". */
    VEC(struct metric) metrics;
    VEC(struct module) modules;
    VEC(struct file) files;
    VEC(struct function) functions;
    VEC(struct location) locations;
    VEC(struct stack) stacks;
    VEC(struct run) runs;
    VEC(struct track) tracks;
    VEC(struct task) tasks;
    VEC(struct launch) launches;
    VEC(struct join) joins;
    VEC(struct span) spans;
    VEC(struct tensor_operator) operators;
    VEC(struct loop_step) steps; /* by run, in order; derived on each load */
    VEC(struct gap) gaps;
    VEC(struct gap_link) gap_links;

    /* Every row is real. */
    VEC(struct frame) frames;
    VEC(struct sample) samples;
    value_list values;
    VEC(struct series) series;
    VEC(struct fact) facts;
    VEC(struct note) notes;
    VEC(struct tool_row) tool_rows; /* by launch, then in the order to show them */
    index_list stack_gaps; /* by stack, up to the last that has any: most profiles have none */

    /* The reader's own measure of cost, for a result with no samples to rank code by. */
    uint32_t own_metric;

    /* Set by profile_finish. */
    uint32_t primary;     /* the basis of every share; none if the profile holds no cost */
    uint32_t code_metric; /* what ranks the code inside a kernel */
    uint32_t event_count; /* the main event, if it is no clock and every run has its periods */
    uint32_t slot_count;
    bool has_maxima; /* else all slots add up */
    struct breakdown breakdown;
    bool is_primary_chosen; /* by the user */
    bool may_use_threads;   /* for the work on it */
    /* What the queries have worked out (query/cache.h). Only one that may write to the profile
     * adds to it. */
    struct cache *cache;
    void (*free_cache)(struct cache *cache);

    struct arena arena;
    struct bytes_map strings;
    struct builder_index index;
    struct origin origin;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* METRIC_NONE if there is no such id. */
uint32_t profile_find_metric(const struct profile *profile, const char *id);
/* The first of that name, in any run; NULL if there is none. */
const char *profile_fact(const struct profile *profile, const char *name);
/* The step in which a thread of this run did something at this time; none outside all steps. */
uint32_t profile_step_at(const struct profile *profile, uint32_t run, int64_t time);
/* Its GPU, or the track itself if that is under none. */
uint32_t profile_track_device(const struct profile *profile, uint32_t track);
uint32_t profile_launch_device(const struct profile *profile, uint32_t launch);
uint32_t profile_launch_step(const struct profile *profile, uint32_t launch);
/* The track itself or its ancestor of that kind; none if there is no such. */
uint32_t profile_track_of_kind(const struct profile *profile, uint32_t track, enum track_kind kind);
/* The frame at `depth` in a location's inline chain, from the innermost; all zeroes past its end.
 */
struct frame profile_frame(const struct profile *profile, uint32_t location, uint32_t depth);
/* The last frame of that chain: the physical function and the outermost call site. */
struct frame profile_outer_frame(const struct profile *profile, uint32_t location);
bool profile_has_cost(const struct profile *profile);

/* NAN if absent. */
static inline double profile_value(const struct profile *profile, struct values values,
                                   uint32_t metric)
{
    return values_amount(profile->values.at, values, metric);
}

/* For JSON and CSV, where a function that is known only by its start has no name. */
static inline const char *function_recorded_name(const struct function *function)
{
    return function->start ? NULL : function->name;
}

static inline bool sample_is_lent(const struct profile *profile, const struct sample *sample)
{
    return sample->launch &&
           profile->joins.at[profile->launches.at[sample->launch].join].lends_samples;
}

/* Its innermost frame. */
static inline struct frame profile_stack_frame(const struct profile *profile, uint32_t stack)
{
    return profile_frame(profile, profile->stacks.at[stack].location, 0);
}

static inline uint32_t profile_stack_gaps(const struct profile *profile, uint32_t stack)
{
    return stack < profile->stack_gaps.count ? profile->stack_gaps.at[stack] : 0;
}

/* These two fetch on first use. The text is NULL if it cannot be had; its size is in the file. */
const char *profile_file_text(struct profile *profile, uint32_t file);
void profile_disassemble(struct profile *profile, uint32_t function);

#endif
