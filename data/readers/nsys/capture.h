/* One capture of Nsight Systems while it becomes a run. A report and an export are both decoded
 * into the calls below, and all that gives their records a meaning is behind these.
 *
 * The duration and the GPUs come first. Then kinds of event may mix in any way, and the run is the
 * same. Times count from the start of the capture. Strings are interned, or NULL if absent. */
#ifndef HOTPANE_DATA_READERS_NSYS_CAPTURE_H
#define HOTPANE_DATA_READERS_NSYS_CAPTURE_H

#include "data/context/context.h"
#include "data/io/input.h"
#include "data/readers/host_stacks.h"
#include "data/readers/pageable.h"
#include "model/profile/builder.h"

/* A global id packs a machine, a process and a thread. */
static inline uint32_t pid_of(uint64_t global_id)
{
    return global_id >> 24 & 0xffffff;
}

static inline uint32_t tid_of(uint64_t global_id)
{
    return global_id & 0xffffff;
}

static inline int64_t capture_time(uint64_t recorded)
{
    return MAX(MIN((int64_t)recorded, TIME_LIMIT), -TIME_LIMIT);
}

/* Numbers that a report and an export share. */
enum {
    MEMORY_KIND_PAGEABLE = 0,
    CLASS_OS_CALL = 27
};

/* What all work of a GPU has. */
struct gpu_event {
    int64_t start;
    int64_t end;
    uint64_t process;
    uint32_t device; /* as its process numbers them */
    uint32_t stream;
    uint32_t correlation;
    bool has_times;
    bool has_stream; /* and a process, without which a stream's number says nothing */
};

struct launch_size {
    uint64_t along[3];
    bool is_known;
};

struct kernel_event {
    struct gpu_event work;
    const char *mangled;
    const char *shown;
    struct launch_size grid;
    struct launch_size block;
    double registers; /* this and the next two: NAN if absent */
    double shared_memory;
    double local_memory;
    bool is_graph_node;
};

enum command_kind {
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_GRAPH,
    COMMAND_KINDS
};

/* Work of a GPU that is no kernel. */
struct command_event {
    struct gpu_event work;
    enum command_kind kind;
    uint64_t number; /* a copy's direction, or a graph's id */
    double bytes;
    bool is_pageable;
};

struct host_event {
    int64_t start;
    int64_t end;
    uint64_t thread;
    const char *name;
};

struct nvtx_event {
    struct host_event range;
    uint64_t type;
    uint32_t domain;
    bool has_end;
};

struct switch_event {
    int64_t time;
    uint32_t state; /* the thread's, as ENUM_SAMPLING_THREAD_STATE numbers them; 0 if not known */
    bool is_in;
};

struct recorded_frame {
    const char *symbol;
    const char *module;
    uint64_t address;
    bool is_unresolved;
    bool is_in_kernel;
};

/* Innermost first. */
typedef VEC(struct recorded_frame) recorded_frames;

struct recorded_stack {
    uint32_t stack;
    const char *cut_mark; /* what Nsight Systems put in place of the outer frames */
};

struct os_call {
    int64_t start;
    int64_t end;
    const char *name;
    uint32_t stack;       /* its innermost frame is the call itself */
    int32_t depth_change; /* of the calls into CUDA and MPI round it, since the OS call before */
};

struct capture_thread {
    uint32_t pid;
    uint32_t tid;
    uint32_t track; /* once it has done something */
    const char *name;
    VEC(struct os_call) os_calls;
    VEC(struct host_event) mpi_calls;
    VEC(struct switch_event) switches;
};

struct launch_origin {
    uint32_t pid;
    uint32_t correlation;
};

struct capture_gpu {
    struct number_map ids;      /* from a process and its CUDA ordinal to the GPU's id, plus 1 */
    struct number_map streams;  /* from a process and a stream to its last track */
    struct number_map ordinals; /* by that track */
    struct bytes_map sizes;     /* gives an index in `strings` */
    VEC(struct command_event) commands;
    VEC(struct launch_origin) origins; /* by launch */
    pageable_tally pageable;
    uint32_t registers;
    uint32_t shared_memory;
    uint32_t local_memory;
    uint32_t kernel_count;
    uint32_t untimed;
};

struct capture_host {
    struct number_map known_calls; /* from the address of a recorded name to a place in `calls` */
    VEC(struct span) calls;        /* the name and kind of each, counted from 1 */
    struct number_map pages;       /* from a process and most of a correlation id to `spans` */
    index_list spans;
    VEC(struct nvtx_event) ranges;
    VEC(struct nvtx_event) thread_labels;
    struct number_map mpi_domains;   /* by process and domain */
    struct number_map mpi_processes; /* that have such a domain */
    struct number_map ranks;
};

struct capture_code {
    struct bytes_map functions;  /* by the address of a symbol, and its module */
    struct number_map cuts;      /* the gap of each mark */
    struct bytes_map locations;  /* by frame */
    struct number_map explained; /* by location */
};

struct capture_series {
    struct bytes_map known;   /* from a source and a metric id to a series, plus 1 */
    struct number_map clocks; /* the series that are clock frequencies */
    uint64_t unnamed_points;
};

struct capture {
    struct load *load;
    struct profile *profile;
    const struct input *input;
    uint32_t run;
    uint32_t first_track;
    uint32_t first_span;
    uint32_t first_launch;
    uint32_t first_sample;
    const char *command;

    string_list strings;             /* row 0 is NULL */
    struct number_map process_names; /* this and the next give an index in `strings` */
    struct number_map gpu_names;
    struct number_map thread_places; /* counted from 1 */
    VEC(struct capture_thread) threads;
    uint64_t last_thread; /* events come in long rows of one thread */
    uint32_t last_track;

    struct capture_gpu gpu;
    struct capture_host host;
    struct capture_code code;
    struct capture_series series;
};

void capture_open(struct capture *capture, struct load *load, const struct input *input);
/* Completes the run. False if it holds no event at all, which the caller must explain. */
bool capture_finish(struct capture *capture);
void capture_close(struct capture *capture);

void capture_set_duration(struct capture *capture, int64_t duration);
/* Also frees `words`. */
void capture_set_command(struct capture *capture, struct text *words);
void capture_name_process(struct capture *capture, uint64_t process, const char *name);
void capture_name_gpu(struct capture *capture, uint32_t gpu, const char *name);
void capture_add_diagnostic(struct capture *capture, uint64_t severity, const char *text);
/* Valid until the next call. */
struct capture_thread *capture_thread(struct capture *capture, uint64_t id);

/* Under CUDA_VISIBLE_DEVICES, each process numbers the GPUs its own way. */
void capture_map_device(struct capture *capture, uint32_t pid, uint32_t ordinal, uint32_t gpu);
void capture_add_kernel(struct capture *capture, const struct kernel_event *kernel);
void capture_add_command(struct capture *capture, const struct command_event *command);

void capture_add_cuda_call(struct capture *capture, const struct host_event *call,
                           uint32_t correlation);
void capture_add_nvtx(struct capture *capture, const struct nvtx_event *event);
void capture_add_rank(struct capture *capture, int64_t rank);
/* One call may be given several times: an export has a row for each of its requests. */
void capture_add_mpi_call(struct capture *capture, const struct host_event *call);
void capture_add_os_call(struct capture *capture, const struct host_event *call, uint32_t stack);
void capture_add_switch(struct capture *capture, uint64_t thread, struct switch_event event);

struct recorded_stack capture_stack(struct capture *capture, const recorded_frames *frames);
void capture_add_sample(struct capture *capture, uint64_t thread, int64_t time,
                        struct recorded_stack recorded);

/* A series is known by the type of its events and its place among their metrics. */
void capture_add_series(struct capture *capture, uint64_t type, uint64_t metric, const char *name);
void capture_add_point(struct capture *capture, uint64_t type, uint64_t metric, int64_t time,
                       double value);

/* Between the files behind these calls. */

uint32_t capture_process_track(struct capture *capture, uint32_t pid);
uint32_t capture_thread_track(struct capture *capture, uint64_t id);
uint32_t capture_gpu_track(struct capture *capture, uint32_t gpu);
const char *capture_gpu_name(const struct capture *capture, uint32_t gpu);
/* The span of a call into CUDA; none if it was not recorded. */
uint32_t capture_call(const struct capture *capture, uint32_t pid, uint32_t correlation);
/* The frame of a call, or of a range with no instance number. */
uint32_t capture_span_location(struct capture *capture, const char *name, enum span_kind kind);

void capture_open_gpu(struct capture *capture);
/* The steps of capture_finish, in this order. */
void capture_finish_ranges(struct capture *capture);
void capture_finish_calls(struct capture *capture);
void capture_finish_gpu(struct capture *capture);
void capture_finish_waits(struct capture *capture, struct host_stacks *stacks);
void capture_finish_series(struct capture *capture);

#endif
