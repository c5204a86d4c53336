#include "model/study.h"

#include "model/base/path.h"
#include "model/builder.h"
#include "model/lines.h"

struct file_pair {
    bool is_known;
    uint32_t after;
    uint32_t *lines; /* NULL: by number, for the reason in `doubt` */
    uint32_t line_count;
    const char *doubt;
};

/* Metrics go by their index in AFTER, so one that only BEFORE has needs a row there, absent. */
static void define_vanished_metrics(struct profile *after, const struct profile *before)
{
    for (uint32_t i = COMMON_METRIC_COUNT; i < before->metrics.count; i++) {
        struct metric metric = before->metrics.at[i];
        if (!metric.present || profile_find_metric(after, metric.id))
            continue;
        metric.present = false;
        metric.numerator = metric.denominator = metric.weight = metric.flag_only_with = METRIC_NONE;
        profile_metric(after, &metric);
    }
}

struct study *study_new(struct profile *after, struct profile *before)
{
    struct study *study = alloc_zeroed(1, sizeof *study);
    study->profiles[AFTER] = after;
    study->profiles[BEFORE] = before;
    if (before) {
        define_vanished_metrics(after, before);
        study->file_pair_count = before->files.count;
        study->file_pairs = alloc_zeroed(before->files.count, sizeof *study->file_pairs);
    }
    return study;
}

void study_free(struct study *study)
{
    if (!study)
        return;
    for (uint32_t i = 0; i < study->file_pair_count; i++)
        free(study->file_pairs[i].lines);
    free(study->file_pairs);
    for (enum side side = AFTER; side < SIDE_COUNT; side++) {
        short_names_free(&study->names[side]);
        table_free(study->launch_tables[side]);
        profile_free(study->profiles[side]);
    }
    free(study);
}

const char *study_short_name(struct study *study, enum side side, const char *name)
{
    if (!study->has_names[side])
        short_names_build(&study->names[side], study->profiles[side]);
    study->has_names[side] = true;
    return short_name(&study->names[side], name);
}

const char *line_stands_for(const struct profile *profile, const struct place *place)
{
    const enum line_meaning meaning = profile->locations.at[place->location].meaning;
    if (!place->frame.line || meaning == LINE_EXACT)
        return NULL;
    if (meaning == LINE_LAUNCH_SITE)
        return "launch site";
    return place->task ? "whole kernel" : "whole function";
}

void study_label(struct study *study, struct text *text, enum side side, const struct place *place,
                 enum group_key key)
{
    const struct profile *profile = study->profiles[side];
    const char *name = place_name(profile, place, key);
    if (name && (key == BY_TASK || key == BY_FUNCTION)) {
        text_add(text, study_short_name(study, side, name));
    } else if (name && key == BY_SOURCE_LINE && place->frame.line) {
        text_printf(text, "%s:%u", path_base(name), place->frame.line);
        if (line_stands_for(profile, place))
            text_printf(text, " (%s)", line_stands_for(profile, place));
    } else if (name && (key == BY_SOURCE_LINE || key == BY_SOURCE_FILE)) {
        text_printf(text, "%s%s", path_base(name), key == BY_SOURCE_LINE ? ":[Unknown]" : "");
    } else {
        if (key == BY_LAUNCH && place->launch)
            text_add(text, "Launch ");
        if (key == BY_RANK && place->track)
            text_add(text, "Rank ");
        place_describe(text, profile, place, key);
    }
}

uint32_t study_metric(const struct study *study, enum side side, uint32_t metric)
{
    if (side == AFTER || metric < COMMON_METRIC_COUNT)
        return metric;
    return profile_find_metric(study->profiles[side],
                               study->profiles[AFTER]->metrics.at[metric].id);
}

double study_launch_count(struct study *study, enum side side, const struct time_range *range,
                          uint32_t task)
{
    const struct profile *profile = study->profiles[side];
    struct table **table = &study->launch_tables[side];
    const struct time_range *kept = *table ? &(*table)->query.scope.range : NULL;
    if (!kept || kept->is_set != range->is_set || kept->from != range->from ||
        kept->to != range->to) {
        table_free(*table);
        *table = table_by(profile, &(struct scope){*range}, BY_TASK);
    }
    const uint32_t row =
        number_map_get(&(*table)->ids, place_id(profile, &(struct place){.task = task}, BY_TASK));
    return row ? totals_get(profile, (*table)->rows.at[row - 1].totals, METRIC_LAUNCHES) : NAN;
}

static size_t common_ending(const char *a, const char *b)
{
    const size_t lengths[] = {strlen(a), strlen(b)};
    size_t common = 0;
    while (common < MIN(lengths[0], lengths[1]) &&
           a[lengths[0] - common - 1] == b[lengths[1] - common - 1])
        common++;
    return common + (common == lengths[0] && common == lengths[1]);
}

/* The namesake of `path` whose path ends most like it; none on a tie. */
static uint32_t nearest_namesake(const struct profile *profile, const char *path)
{
    uint32_t best = 0;
    size_t best_length = 0;
    const char *name = path ? path_base(path) : NULL;
    for (uint32_t i = 1; path && i < profile->files.count; i++) {
        const char *other = profile->files.at[i].path;
        const size_t length = string_equal(path_base(other), name) ? common_ending(other, path) : 0;
        if (length >= best_length)
            best = length > best_length ? i : 0;
        best_length = MAX(best_length, length);
    }
    return best;
}

static bool text_misleads(const struct profile *profile, uint32_t file)
{
    for (uint32_t link = profile->files.at[file].gaps; link;
         link = profile->gap_links.at[link].next)
        if (profile->gaps.at[profile->gap_links.at[link].gap].misleads_lines)
            return true;
    return false;
}

static void align_pair(struct study *study, struct file_pair *pair, uint32_t before_file)
{
    const uint32_t files[SIDE_COUNT] = {[AFTER] = pair->after, [BEFORE] = before_file};
    line_list lines[SIDE_COUNT] = {0};
    for (enum side side = AFTER; side < SIDE_COUNT; side++) {
        struct profile *profile = study->profiles[side];
        const char *text = profile_file_text(profile, files[side]);
        if (!text)
            pair->doubt = "its text is missing";
        else if (text_misleads(profile, files[side]))
            pair->doubt = "the text here is not the one that was built";
        else
            lines[side] = lines_split(text, profile->files.at[files[side]].text_size);
    }
    if (!pair->doubt) {
        pair->lines = lines_align(&lines[BEFORE], &lines[AFTER]);
        pair->line_count = lines[BEFORE].count;
    }
    VEC_FREE(&lines[AFTER]);
    VEC_FREE(&lines[BEFORE]);
}

static const struct file_pair *pair_of(struct study *study, uint32_t file)
{
    /* Disassembling may name more files, but none that has a cost. */
    struct file_pair *pair = &study->file_pairs[file < study->file_pair_count ? file : 0];
    if (pair->is_known || pair == study->file_pairs)
        return pair;
    pair->is_known = true;
    const struct profile *after = study->profiles[AFTER];
    const uint32_t match = nearest_namesake(after, study->profiles[BEFORE]->files.at[file].path);
    if (match && nearest_namesake(study->profiles[BEFORE], after->files.at[match].path) == file) {
        pair->after = match;
        align_pair(study, pair, file);
    }
    return pair;
}

struct frame study_follow_line(struct study *study, struct frame before)
{
    const struct file_pair *pair = pair_of(study, before.file);
    struct frame after = {.file = pair->after, .line = pair->after ? before.line : 0};
    if (pair->lines)
        after.line = before.line <= pair->line_count ? pair->lines[before.line] : 0;
    return after;
}

const char *study_alignment_doubt(struct study *study, uint32_t before_file)
{
    return pair_of(study, before_file)->doubt;
}
