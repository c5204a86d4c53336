#include "model/profile/profile.h"

#include <math.h>

#include "model/base/text.h"
#include "model/profile/builder.h"

struct profile *profile_new(void)
{
    struct profile *profile = alloc_zeroed(1, sizeof *profile);
    VEC_PUSH(&profile->metrics, (struct metric){0});
    VEC_PUSH(&profile->modules, (struct module){0});
    VEC_PUSH(&profile->files, (struct file){0});
    VEC_PUSH(&profile->functions, (struct function){0});
    VEC_PUSH(&profile->locations, (struct location){0});
    VEC_PUSH(&profile->stacks, (struct stack){0});
    VEC_PUSH(&profile->runs, (struct run){0});
    VEC_PUSH(&profile->tracks, (struct track){0});
    VEC_PUSH(&profile->tasks, (struct task){0});
    VEC_PUSH(&profile->launches, (struct launch){0});
    VEC_PUSH(&profile->joins, (struct join){0});
    VEC_PUSH(&profile->spans, (struct span){0});
    VEC_PUSH(&profile->operators, (struct tensor_operator){0});
    VEC_PUSH(&profile->steps, (struct loop_step){0});
    VEC_PUSH(&profile->gaps, (struct gap){0});
    VEC_PUSH(&profile->gap_links, (struct gap_link){0});
    for (uint32_t i = 1; i < COMMON_METRIC_COUNT; i++)
        profile_metric(profile, &common_metrics[i]);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    if (profile->cache)
        profile->free_cache(profile->cache);
    if (profile->origin.release)
        profile->origin.release(profile->origin.context);
    for (uint32_t i = 0; i < profile->gaps.count; i++)
        VEC_FREE(&profile->gaps.at[i].evidence);
    for (uint32_t i = 0; i < profile->series.count; i++)
        VEC_FREE(&profile->series.at[i].points);
    void *const arrays[] = {
        profile->metrics.at,   profile->modules.at,   profile->files.at, profile->functions.at,
        profile->locations.at, profile->stacks.at,    profile->runs.at,  profile->tracks.at,
        profile->tasks.at,     profile->launches.at,  profile->spans.at, profile->gaps.at,
        profile->gap_links.at, profile->frames.at,    profile->facts.at, profile->samples.at,
        profile->values.at,    profile->series.at,    profile->notes.at, profile->stack_gaps.at,
        profile->tool_rows.at, profile->operators.at, profile->steps.at, profile->joins.at,
    };
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    arena_free(&profile->arena);
    bytes_map_free(&profile->strings);
    bytes_map_free(&profile->index.rows);
    number_map_free(&profile->index.stacks);
    bytes_map_free(&profile->index.plain_name_rows);
    VEC_FREE(&profile->index.plain_names);
    free(profile->index.recent_lists);
    free(profile);
}

uint32_t profile_find_metric(const struct profile *profile, const char *id)
{
    for (uint32_t i = 1; i < profile->metrics.count; i++)
        if (string_equal(profile->metrics.at[i].id, id))
            return i;
    return METRIC_NONE;
}

const char *profile_fact(const struct profile *profile, const char *name)
{
    for (uint32_t i = 0; i < profile->facts.count; i++)
        if (string_equal(profile->facts.at[i].name, name))
            return profile->facts.at[i].value;
    return NULL;
}

/* The step that holds `time`, by its mark or by its own start and end. */
static uint32_t step_holding(const struct profile *profile, uint32_t run, int64_t time,
                             bool by_mark)
{
    const struct loop_step *steps = profile->steps.at;
    const uint32_t step =
        BISECT(i, profile->steps.count,
               steps[i].run < run ||
                   (steps[i].run == run &&
                    (by_mark ? profile->spans.at[steps[i].mark].end : steps[i].end) <= time));
    if (step == profile->steps.count || steps[step].run != run || !run)
        return 0;
    return steps[step - 1].run == run ||
                   time >= (by_mark ? steps[step].start : steps[step].own_start)
               ? step
               : 0;
}

uint32_t profile_step_at(const struct profile *profile, uint32_t run, int64_t time)
{
    return step_holding(profile, run, time, true);
}

uint32_t profile_launch_step(const struct profile *profile, uint32_t launch)
{
    const struct launch *row = &profile->launches.at[launch];
    const uint32_t run = profile->tracks.at[row->track].run;
    if (row->call)
        return step_holding(profile, run, profile->spans.at[row->call].start, true);
    return row->is_timed ? step_holding(profile, run, row->start, false) : 0;
}

uint32_t profile_track_of_kind(const struct profile *profile, uint32_t track, enum track_kind kind)
{
    while (track && profile->tracks.at[track].kind != kind)
        track = profile->tracks.at[track].parent;
    return track;
}

uint32_t profile_track_device(const struct profile *profile, uint32_t track)
{
    const uint32_t device = profile_track_of_kind(profile, track, TRACK_DEVICE);
    return device ? device : track;
}

uint32_t profile_launch_device(const struct profile *profile, uint32_t launch)
{
    return profile_track_device(profile, profile->launches.at[launch].track);
}

struct frame profile_frame(const struct profile *profile, uint32_t location, uint32_t depth)
{
    const struct location *place = &profile->locations.at[location];
    return depth < place->frame_count ? profile->frames.at[place->first_frame + depth]
                                      : (struct frame){0};
}

struct frame profile_outer_frame(const struct profile *profile, uint32_t location)
{
    return profile_frame(profile, location, profile->locations.at[location].frame_count - 1);
}

bool profile_has_cost(const struct profile *profile)
{
    return profile->samples.count > 0 || profile->launches.count > 1;
}

const char *profile_file_text(struct profile *profile, uint32_t file)
{
    if (!profile->files.at[file].text && profile->files.at[file].found_path &&
        profile->origin.read_text)
        profile->origin.read_text(profile->origin.context, file);
    return profile->files.at[file].text;
}

void profile_disassemble(struct profile *profile, uint32_t function)
{
    struct function *entry = &profile->functions.at[function];
    if (entry->is_disassembled || !profile->origin.disassemble)
        return;
    entry->is_disassembled = true;
    profile->origin.disassemble(profile->origin.context, function);
}
