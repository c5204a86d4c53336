#include "model/analysis/summary.h"

#include "model/analysis/inputs.h"
#include "model/base/errand.h"
#include "model/compare/change.h"
#include "model/query/cache.h"
#include "model/text/fit.h"
#include "model/text/format.h"
#include "model/timeline/steps.h"

#define STRAY_LINE_SHARE 0.05
#define LINELESS_FACTOR 4

enum {
    CHANGES_NAMED = 3
};

const char *line_meaning_title(const struct profile *profile, const struct place *place)
{
    switch (profile->locations.at[place->location].meaning) {
    case LINE_WHOLE_KERNEL:
        return place->task ? "Whole kernel" : "Whole function";
    case LINE_LAUNCH_SITE:
        return "Launched from";
    default:
        return "Hottest line";
    }
}

static void describe_top_row(struct summary *summary, struct text *text, const struct node *node)
{
    const struct profile *profile = summary->pair->profiles[AFTER];
    const double *totals = node_totals(node, AFTER);
    const double share =
        totals_share(profile, totals, outline_sum(summary->top, AFTER), summary->metric);
    struct text label = {0};
    pair_label(summary->pair, &label, AFTER, node_place(node), node->key);
    text_add(text, name_fit(&summary->arena, text_string(&label), NAME_WIDTH_IN_SENTENCE));
    text_free(&label);
    if (isnan(share)) {
        text_add(text, " comes first, but the result gives it no time");
        return;
    }
    text_printf(text, " takes %s of %s", format_share(share).text,
                format_in_sentence(&summary->arena, profile->metrics.at[summary->metric].title));
    const struct term_metrics metrics = terms_find(profile);
    const struct diagnosis diagnosis = kernel_diagnose(&metrics, totals);
    const struct stall stall = diagnosis.stall;
    if (diagnosis.cause && node->key == BY_TASK &&
        !(diagnosis.cause == KERNEL_LATENCY && stall.metric))
        text_printf(text, ", and is bound by %s%s", cause_article(diagnosis.cause),
                    cause_title(&diagnosis, diagnosis.cause));
    else if (stall.metric)
        text_printf(text, ", %s waiting for %s", stall.share > 0.5 ? "mostly" : "often",
                    profile->metrics.at[stall.metric].title);
}

static void describe_time_change(struct text *text, const char *subject, double before,
                                 double after)
{
    if (after == before)
        text_printf(text, "%s is unchanged at %s. ", subject, format_seconds(after).text);
    else
        text_printf(text, "%s went from %s to %s: %s %s. ", subject, format_seconds(before).text,
                    format_seconds(after).text, format_share(fabs(after / before - 1)).text,
                    after < before ? "less" : "more");
}

static void describe_largest_changes(struct summary *summary, struct text *text)
{
    const struct node *nodes[CHANGES_NAMED];
    const uint32_t count = largest_changes(summary->top, summary->metric, nodes, CHANGES_NAMED);
    for (uint32_t i = 0; i < count; i++) {
        const double change = node_value(summary->top, nodes[i], summary->metric, MEASURE_CHANGE);
        text_add(text, i ? ", " : " The largest changes beyond noise: ");
        pair_label(summary->pair, text, node_side(nodes[i]), node_place(nodes[i]), nodes[i]->key);
        text_printf(text, " %s%s%s", change > 0 ? "+" : "",
                    format_brief(summary->pair->metrics.at[summary->metric].unit, change).text,
                    i + 1 == count ? "." : "");
    }
}

static void describe_change(struct summary *summary, struct text *text)
{
    const char *per = scope_is_per_step(&summary->scope) ? " a step" : "";
    const struct profile_pair *pair = summary->pair;
    if (*per)
        describe_time_change(text, "A step", steps_usual_seconds(pair->profiles[BEFORE]),
                             steps_usual_seconds(pair->profiles[AFTER]));
    if (summary->elapsed_before > 0 && summary->verdict.elapsed > 0)
        describe_time_change(text, "Elapsed time", summary->elapsed_before,
                             summary->verdict.elapsed);
    const struct metric *metric = &pair->metrics.at[summary->metric];
    const struct change change = total_change(summary->top, summary->metric);
    const double before = totals_get(pair->profiles[BEFORE], outline_sum(summary->top, BEFORE),
                                     pair_metric(pair, BEFORE, summary->metric));
    const double after =
        totals_get(pair->profiles[AFTER], outline_sum(summary->top, AFTER), summary->metric);
    if (change.kind == CHANGE_UNKNOWN)
        text_add(text, "The two results have no measure of cost in common.");
    else if (change.kind == CHANGE_NONE)
        text_printf(text, "%s%s is unchanged at %s.", metric->title, per,
                    format_amount(metric->unit, after).text);
    else
        text_printf(text, "%s%s went from %s to %s: %s %s%s.", metric->title, per,
                    format_amount(metric->unit, before).text,
                    format_amount(metric->unit, after).text,
                    format_share(fabs(change.percent) / 100).text, after < before ? "less" : "more",
                    change.kind == CHANGE_NOISE ? ", which is within sampling noise" : "");
    if (change.kind != CHANGE_UNKNOWN && summary->top->grouping.keys[0] == BY_FUNCTION)
        describe_largest_changes(summary, text);
}

bool node_is_named(const struct profile *profile, const struct node *node)
{
    const struct place *place = node_place(node);
    const uint32_t function =
        node->key == BY_TASK ? profile->tasks.at[place->task].function : place->frame.function;
    return function && !profile->functions.at[function].is_placeholder;
}

static void describe_rows(struct summary *summary, struct text *text, const node_list *rows)
{
    const struct profile *profile = summary->pair->profiles[AFTER];
    const double *sum = outline_sum(summary->top, AFTER);
    const struct node *named = NULL;
    double unnamed = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (!node_is_named(profile, rows->at[i]))
            unnamed += zero_if_absent(
                totals_share(profile, node_totals(rows->at[i], AFTER), sum, summary->metric));
        else if (!named)
            named = rows->at[i];
    }
    const char *module = profile->modules.at[node_place(rows->at[0])->module].name;
    const bool leads = unnamed > 0.5 || !named;
    if (leads) {
        text_printf(
            text, "%s of %s is in code with no name", format_share(unnamed).text,
            format_in_sentence(&summary->arena, profile->metrics.at[summary->metric].title));
        if (module && named != rows->at[0] && rows->at[0]->key == BY_FUNCTION)
            text_printf(text, ", the largest part in %s", module);
        text_add(text, named ? "; " : "");
    }
    if (named)
        describe_top_row(summary, text, named);
    if (!leads && named != rows->at[0])
        text_printf(text, "; %s is in code with no name", format_share(unnamed).text);
    text_add_char(text, '.');
}

static const char *write_headline(struct summary *summary)
{
    const node_list *rows = outline_children(summary->top, &summary->top->root);
    const struct findings *findings = summary->findings;
    struct text text = {0};
    if (pair_compares(summary->pair))
        describe_change(summary, &text);
    else if (rows->count)
        describe_rows(summary, &text, rows);
    else if (profile_has_cost(summary->pair->profiles[AFTER]))
        text_add(&text, "No cost passes the filter.");
    else
        text_add(&text, findings->list.count ? string_or(findings->list.at[0].gap->cause, "")
                                             : "The result holds no samples and no launches.");
    const char *headline = text_finish(&text, &summary->arena);
    if (pair_compares(summary->pair))
        return gravest_doubt(summary->pair->profiles[AFTER])
                   ? with_doubt(summary->pair->profiles[AFTER], headline, &summary->arena)
                   : with_doubt(summary->pair->profiles[BEFORE], headline, &summary->arena);
    /* The first sentence on the screen carries the doubt. */
    return rows->count && summary->verdict.bound == BOUND_UNKNOWN
               ? with_doubt(summary->pair->profiles[AFTER], headline, &summary->arena)
               : headline;
}

static void find_hottest_line(struct summary *summary)
{
    const struct profile *profile = summary->pair->profiles[AFTER];
    const enum group_key key = summary->top->grouping.keys[0];
    if (profile->files.count <= 1)
        return;
    struct table *parts =
        table_query(profile, &(struct query){summary->scope, {{key, BY_SOURCE_LINE}, 2}});
    table_sort(parts, summary->metric);
    /* A line of an inlined helper has a row under each of its callers. */
    double *sums = alloc_zeroed(parts->rows.count, sizeof *sums);
    struct number_map firsts = {0};
    double hottest = 0;
    double most_lineless = 0;
    for (uint32_t i = 0; i < parts->rows.count; i++) {
        const struct row *row = &parts->rows.at[i];
        if (!row->place.frame.line) {
            if (place_is_known(profile, &row->place, BY_FUNCTION) &&
                !frame_is_system(profile, row->place.frame))
                most_lineless = fmax(
                    most_lineless, totals_share(profile, row->totals, parts->sum, summary->metric));
            continue;
        }
        uint32_t *first = number_map_slot(&firsts, place_id(profile, &row->place, BY_SOURCE_LINE));
        *first = *first ? *first : i + 1;
        sums[*first - 1] +=
            zero_if_absent(totals_share(profile, row->totals, parts->sum, summary->metric));
        if (sums[*first - 1] > hottest) {
            hottest = sums[*first - 1];
            summary->line = parts->rows.at[*first - 1].place;
        }
    }
    /* A line is no answer beside a function of the user's that has many times its cost and no line.
     */
    summary->has_line = hottest > 0 && hottest * LINELESS_FACTOR > most_lineless;
    summary->line_share = hottest;
    summary->is_line_share_estimated = summary->metric == METRIC_GPU_TIME && parts->is_estimated;
    number_map_free(&firsts);
    free(sums);
    table_free(parts);
}

/* A kernel's samples fall on the line that waits, which may be only a brace. */
static void prefer_line_to_change(struct summary *summary)
{
    struct profile *profile = summary->pair->profiles[AFTER];
    const uint32_t task = summary->line.task;
    if (!summary->has_line || !task ||
        profile->locations.at[summary->line.location].meaning != LINE_EXACT ||
        summary->top->grouping.keys[0] != BY_TASK)
        return;
    struct scope scope = summary->scope;
    scope_add_filter(&scope, (struct filter){BY_TASK, MATCH_ID,
                                             .id = place_id(profile, &summary->line, BY_TASK)});
    const struct diagnosis diagnosis = kernel_diagnose_task(profile, &scope, task);
    const struct kernel_line line = kernel_find_line(profile, &scope, task, &diagnosis);
    if (!line.frame.line || line.role == LINE_OF_LAUNCH || pair_compares(summary->pair) ||
        (line.frame.line == summary->line.frame.line &&
         line.frame.file == summary->line.frame.file))
        return;
    summary->line = (struct place){line.frame, .task = task};
    summary->line_title = kernel_line_title(&diagnosis, &line);
}

static index_list choose_advice(const struct summary *summary)
{
    const node_list *rows = outline_children(summary->top, &summary->top->root);
    if (!rows->count || !rows->at[0]->rows[AFTER])
        return (index_list){0};
    const struct term_metrics metrics = terms_find(summary->pair->profiles[AFTER]);
    const struct diagnosis diagnosis = kernel_diagnose(&metrics, node_totals(rows->at[0], AFTER));
    return kernel_advice(&diagnosis, node_place(rows->at[0])->task);
}

/* A stray sample's line is no answer while most of the cost has none: the finding is. */
static const struct finding *find_culprit(const struct summary *summary)
{
    const struct findings *findings = summary->findings;
    const bool is_stray =
        findings->with_line < STRAY_LINE_SHARE && summary->line_share < STRAY_LINE_SHARE;
    return is_stray && findings->with_function < 0.5 ? findings_gravest(findings) : NULL;
}

static const char *describe_steps(struct summary *summary)
{
    const struct profile *profile = summary->pair->profiles[AFTER];
    const struct loop_step *steps = profile->steps.at;
    if (profile->steps.count <= 1)
        return NULL;
    const struct loop_step *slowest = NULL;
    for (const struct loop_step *step = steps + 1; step < steps + profile->steps.count; step++)
        if (step->is_slow &&
            (!slowest || step->end - step->own_start > slowest->end - slowest->own_start))
            slowest = step;
    const char *text =
        arena_printf(&summary->arena, "%u of %s",
                     BISECT(i, profile->steps.count, steps[i].run <= steps[1].run) - 1,
                     format_seconds(steps_usual_seconds(profile)).text);
    if (slowest)
        text = arena_printf(&summary->arena, "%s; step %u takes %s", text, slowest->number,
                            format_seconds(to_seconds(slowest->end - slowest->own_start)).text);
    const struct span *mark = &profile->spans.at[steps[1].mark];
    return steps[1].is_guessed ? arena_printf(&summary->arena, "%s (taken from the range %.*s)",
                                              text, (int)step_stem_length(mark->name), mark->name)
                               : text;
}

/* The table's first row is no answer if it is a library's, or if more is lost than it takes. */
static const char *headline_of_causes(const struct summary *summary,
                                      const struct slowdown_basis *basis)
{
    const struct slowdown *first = &summary->slowdowns.at[0];
    const node_list *rows = outline_children(summary->top, &summary->top->root);
    const struct profile *profile = summary->pair->profiles[AFTER];
    const struct frame top = node_place(rows->at[0])->frame;
    if (first->id < SLOW_KERNEL)
        return with_doubt(profile, cpu_headline(basis, first), basis->arena);
    if (!first->headline || (top.function && top.function == first->user.function))
        return NULL;
    return with_doubt(profile, first->headline, basis->arena);
}

static void find_slowdowns(struct summary *summary, struct time_range range)
{
    const struct ledger *ledger = summary->of_gpus->ledger;
    struct profile *profile = summary->pair->profiles[AFTER];
    const bool is_gpu = summary->top->grouping.keys[0] == BY_TASK;
    const bool is_wanted = !pair_compares(summary->pair) && profile_has_cost(profile);
    const double *sum = outline_sum(summary->top, AFTER);
    /* A ledger knows ranges of time, and no other part of a run. */
    bool is_filtered = false;
    for (uint32_t i = 0; i < summary->scope.filter_count; i++)
        is_filtered |= summary->scope.filters[i].key != BY_STEP;
    struct slowdown_basis basis = {summary->top, &summary->verdict, NULL, &summary->arena};
    summary->cpu.cores_used = NAN;
    if (is_wanted && !is_gpu && !is_filtered && !ledger) {
        summary->of_threads = judgement_borrow_of_threads(profile, range, summary->verdict.elapsed);
        ledger = summary->of_threads->ledger;
        summary->cpu = summary->of_threads->cpu;
        basis.cpu = ledger ? &summary->cpu : NULL;
    }
    if (!is_gpu)
        cpu_use_count(&summary->cpu, profile, sum, summary->verdict.elapsed);
    basis.ledger = is_filtered ? NULL : ledger;
    if (is_wanted)
        summary->slowdowns = slowdowns_find(&basis);
    summary->leads_with_slowdowns =
        summary->slowdowns.count &&
        (is_gpu || (basis.cpu && !profile->is_primary_chosen &&
                    outline_children(summary->top, &summary->top->root)->count));
    if (basis.cpu && summary->leads_with_slowdowns) {
        summary->headline = headline_of_causes(summary, &basis);
        summary->remark = cpu_remark(basis.cpu, &summary->arena);
    }
}

static void count_busy_cores(void *context)
{
    struct summary *summary = context;
    summary->busy_cores =
        busy_cores_find(summary->pair->profiles[AFTER], &summary->scope, &summary->cores_arena);
}

struct summary *summary_query(struct profile_pair *pair, const struct scope *scope)
{
    const struct profile *profile = pair->profiles[AFTER];
    struct summary *summary = alloc_zeroed(1, sizeof *summary);
    summary->pair = pair;
    summary->scope = *scope;
    /* Unfiltered, it reads only the samples, which no query of a CPU result changes. */
    struct errand cores = {count_busy_cores, summary};
    errand_start(&cores, profile->may_use_threads && !scope->filter_count &&
                             profile->tasks.count <= 1 &&
                             profile->samples.count >= PRESUM_LEAST_COUNT);
    summary->top = outline_borrow(pair, OUTLINE_FLAT, scope, &(struct grouping){0});
    summary->metric = outline_main_metric(summary->top);
    summary->findings = findings_query(profile, scope);
    const struct time_range range = verdict_range(profile, scope);
    summary->of_gpus = judgement_borrow(pair->profiles[AFTER], range);
    summary->verdict = summary->of_gpus->verdict;
    find_slowdowns(summary, range);
    /* A filter asks about a part of the work, and the elapsed time is that of all. */
    summary->elapsed_before =
        pair_compares(pair) && summary->top->grouping.keys[0] == BY_FUNCTION &&
                !scope->filter_count && !range.is_set
            ? verdict_judge(pair->profiles[BEFORE], NULL, NULL, &summary->arena).elapsed
            : NAN;
    summary->headline = summary->headline ? summary->headline : write_headline(summary);
    find_hottest_line(summary);
    summary->culprit = find_culprit(summary);
    prefer_line_to_change(summary);
    summary->inputs = pair_compares(pair) ? NULL : inputs_describe(profile, &summary->arena);
    summary->steps = describe_steps(summary);
    summary->memory = memory_use_find(profile, scope, range, &summary->arena);
    errand_finish(&cores);
    summary->advice = choose_advice(summary);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    outline_give_back(summary->top);
    cache_give_back(summary->pair->profiles[AFTER], summary->of_gpus);
    cache_give_back(summary->pair->profiles[AFTER], summary->of_threads);
    findings_free(summary->findings);
    VEC_FREE(&summary->advice);
    VEC_FREE(&summary->slowdowns);
    arena_free(&summary->arena);
    arena_free(&summary->cores_arena);
    free(summary);
}
