/* The run of a capture: its tracks and their names, the collector's warnings, and its last steps.
 */
#include "data/readers/nsys/capture.h"

#include <inttypes.h>

#include "data/diagnosis/causes.h"
#include "data/readers/unmeasured.h"

void capture_open(struct capture *capture, struct load *load, const struct input *input)
{
    struct profile *profile = load->profile;
    *capture = (struct capture){
        load,
        profile,
        input,
        .run = profile_add_run(profile, &(struct run){input->name, "Nsight Systems"}),
        .first_track = profile->tracks.count,
        .first_span = profile->spans.count,
        .first_launch = profile->launches.count,
        .first_sample = profile->samples.count};
    VEC_PUSH(&capture->strings, NULL);
    capture_open_gpu(capture);
}

void capture_set_duration(struct capture *capture, int64_t duration)
{
    struct run *run = &capture->profile->runs.at[capture->run];
    run->end = MAX(run->end, duration);
    run->has_range = run->end > 0;
}

void capture_set_command(struct capture *capture, struct text *words)
{
    capture->command = profile_take_text(capture->profile, words);
    profile_add_fact(capture->profile, capture->run, "Command", capture->command);
}

/* The program's process is also listed under the name that it had before its exec. */
void capture_name_process(struct capture *capture, uint64_t process, const char *name)
{
    uint32_t *known = number_map_slot(&capture->process_names, pid_of(process));
    if (name && !(*known && string_equal(name, "nsys-launcher")))
        *known = VEC_PUSH(&capture->strings, name);
}

void capture_name_gpu(struct capture *capture, uint32_t gpu, const char *name)
{
    *number_map_slot(&capture->gpu_names, gpu) = VEC_PUSH(&capture->strings, name);
}

const char *capture_gpu_name(const struct capture *capture, uint32_t gpu)
{
    return capture->strings.at[number_map_get(&capture->gpu_names, gpu)];
}

/* Not "Not all CUDA events might have been collected", which every capture range gets. */
static bool tells_of_loss(const char *text)
{
    static const char *const sources[] = {"CUDA", "CUPTI"};
    static const char *const losses[] = {"dropped", "Dropped", " lost"};
    return STRING_ANY(string_contains, text, sources) && STRING_ANY(string_contains, text, losses);
}

void capture_add_diagnostic(struct capture *capture, uint64_t severity, const char *text)
{
    /* 2 is a warning and 3 an error; the rest is a log of routine steps. */
    if (severity != 2 && severity != 3)
        return;
    profile_add_note(capture->profile, &(struct note){NOTE_WARNING, capture->run,
                                                      .title = "Nsight Systems", .text = text});
    if (tells_of_loss(text)) {
        const uint32_t gap =
            gap_open(capture->profile, CAUSE_RESULT_TRUNCATED, capture->input->name);
        gap_set_cause(capture->profile, gap, "Nsight Systems lost CUDA events while it recorded.");
        gap_add_evidence(capture->profile, gap, "%s", text);
        gap_set_fix(
            capture->profile, gap,
            "Record a shorter stretch, or with `nsys profile --cuda-flush-interval 1000 APP`.");
    }
    if (text && strstr(text, "ERR_NVGPUCTRPERM")) {
        const uint32_t gap =
            gap_open(capture->profile, CAUSE_COUNTERS_DENIED, capture->input->name);
        gap_add_evidence(capture->profile, gap, "%s", text);
        gap_set_fix(capture->profile, gap,
                    "Ask an administrator to load the nvidia module with "
                    "NVreg_RestrictProfilingToAdminUsers=0.");
    }
}

struct capture_thread *capture_thread(struct capture *capture, uint64_t id)
{
    uint32_t *place = number_map_slot(&capture->thread_places, pair_key(pid_of(id), tid_of(id)));
    if (!*place)
        *place = VEC_PUSH(&capture->threads, (struct capture_thread){pid_of(id), tid_of(id)}) + 1;
    return &capture->threads.at[*place - 1];
}

uint32_t capture_process_track(struct capture *capture, uint32_t pid)
{
    return profile_track(capture->profile, &(struct track){capture->run, TRACK_PROCESS, .id = pid});
}

uint32_t capture_thread_track(struct capture *capture, uint64_t id)
{
    if (capture->last_track && id == capture->last_thread)
        return capture->last_track;
    struct capture_thread *thread = capture_thread(capture, id);
    if (!thread->track)
        thread->track = profile_track(capture->profile,
                                      &(struct track){capture->run, TRACK_THREAD,
                                                      capture_process_track(capture, thread->pid),
                                                      thread->tid});
    capture->last_thread = id;
    return capture->last_track = thread->track;
}

uint32_t capture_gpu_track(struct capture *capture, uint32_t gpu)
{
    return profile_track(capture->profile, &(struct track){capture->run, TRACK_DEVICE, .id = gpu});
}

/* Last, since a report can name a process after its work. Those that did none are never named. */
static void name_tracks(struct capture *capture)
{
    struct profile *profile = capture->profile;
    for (uint32_t i = capture->first_track; i < profile->tracks.count; i++) {
        struct track *track = &profile->tracks.at[i];
        const uint32_t id = (uint32_t)track->id;
        const char *process = capture->strings.at[number_map_get(&capture->process_names, id)];
        if (track->kind == TRACK_PROCESS && process)
            track->name = profile_printf(profile, "%s (%" PRIu32 ")", process, id);
        if (track->kind == TRACK_DEVICE && capture_gpu_name(capture, id))
            track->name =
                profile_printf(profile, "GPU %" PRIu32 " (%s)", id, capture_gpu_name(capture, id));
    }
    for (uint32_t i = 0; i < capture->threads.count; i++) {
        const struct capture_thread *thread = &capture->threads.at[i];
        if (thread->track && thread->name)
            profile->tracks.at[thread->track].name =
                profile_printf(profile, "%s (%" PRIu32 ")", thread->name, thread->tid);
    }
}

static void explain_no_kernels(struct capture *capture)
{
    struct profile *profile = capture->profile;
    const uint32_t gap = gap_open(profile, CAUSE_NO_GPU_WORK, capture->input->name);
    gap_set_cause(profile, gap, "No CUDA kernel was captured.");
    gap_add_evidence(profile, gap, "%s has no kernel, and %s calls into CUDA.",
                     capture->input->name, capture->host.spans.count ? "some" : "no");
    gap_set_fix(
        profile, gap,
        "Record with `nsys profile --trace=cuda,nvtx %s`. Check that the program uses the GPU, "
        "that its workers exit normally, and that nsys is no older than the driver.",
        string_or(capture->command, "APP"));
}

static void explain_no_lines(struct capture *capture)
{
    struct profile *profile = capture->profile;
    /* One subject for all ranks, whose kernels are the same tasks. */
    const uint32_t gap = gap_open(profile, CAUSE_NO_SOURCE_COUNTERS, "the capture's kernels");
    gap_mark_harmless(profile, gap);
    gap_set_cause(profile, gap,
                  "Nsight Systems times each kernel as a whole, and does not look inside it.");
    gap_add_evidence(profile, gap, "%s has %" PRIu32 " launches, and nothing by instruction.",
                     capture->input->name, capture->gpu.kernel_count);
    gap_set_fix(profile, gap,
                "For a kernel's lines, build with `nvcc -O3 -lineinfo` and record with "
                "`ncu --set full --import-source yes -o report %s`.",
                string_or(capture->command, "APP"));
    for (uint32_t i = capture->first_launch; i < profile->launches.count; i++) {
        struct task *task = &profile->tasks.at[profile->launches.at[i].task];
        if (task->kind == TASK_KERNEL && !task->gaps)
            profile_attach_gap(profile, &task->gaps, gap);
    }
}

/* GPU work can finish after the capture is told to stop. */
static void cover_launches(struct capture *capture)
{
    struct run *run = &capture->profile->runs.at[capture->run];
    for (uint32_t i = capture->first_launch; i < capture->profile->launches.count && run->has_range;
         i++) {
        const struct launch *launch = &capture->profile->launches.at[i];
        if (launch->is_timed) {
            run->start = MIN(run->start, launch->start);
            run->end = MAX(run->end, launch->start + launch->duration);
        }
    }
}

static uint32_t locate_span(void *context, uint32_t index)
{
    struct capture *capture = context;
    const struct span *span = &capture->profile->spans.at[index];
    return capture_span_location(capture, span->name, span->kind);
}

bool capture_finish(struct capture *capture)
{
    struct profile *profile = capture->profile;
    capture_finish_ranges(capture);
    capture_finish_calls(capture);
    capture_finish_gpu(capture);

    struct host_stacks stacks;
    host_stacks_open(&stacks, profile, capture->first_span);
    stacks.locate = locate_span;
    stacks.context = capture;
    host_stacks_attach_launches(&stacks, capture->first_launch);
    capture_finish_waits(capture, &stacks);
    host_stacks_close(&stacks);

    capture_finish_series(capture);
    name_tracks(capture);
    unmeasured_launches_skip(profile, capture->first_launch);
    cover_launches(capture);
    const bool has_events = profile->spans.count > capture->first_span ||
                            profile->launches.count > capture->first_launch ||
                            profile->samples.count > capture->first_sample;
    if (capture->gpu.kernel_count)
        explain_no_lines(capture);
    else if (has_events)
        explain_no_kernels(capture);
    return has_events;
}

void capture_close(struct capture *capture)
{
    struct capture_gpu *gpu = &capture->gpu;
    struct capture_host *host = &capture->host;
    struct number_map *const maps[] = {&capture->process_names,
                                       &capture->gpu_names,
                                       &capture->thread_places,
                                       &gpu->ids,
                                       &gpu->streams,
                                       &gpu->ordinals,
                                       &host->known_calls,
                                       &host->pages,
                                       &host->mpi_domains,
                                       &host->mpi_processes,
                                       &host->ranks,
                                       &capture->code.cuts,
                                       &capture->code.explained,
                                       &capture->series.clocks};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        number_map_free(maps[i]);
    bytes_map_free(&gpu->sizes);
    bytes_map_free(&capture->code.functions);
    bytes_map_free(&capture->code.locations);
    bytes_map_free(&capture->series.known);
    for (uint32_t i = 0; i < capture->threads.count; i++) {
        struct capture_thread *thread = &capture->threads.at[i];
        free(thread->os_calls.at);
        free(thread->mpi_calls.at);
        free(thread->switches.at);
    }
    void *const arrays[] = {capture->strings.at, capture->threads.at,    gpu->commands.at,
                            gpu->origins.at,     host->calls.at,         host->spans.at,
                            host->ranges.at,     host->thread_labels.at, gpu->pageable.at};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
