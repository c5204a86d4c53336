#include "model/analysis/slowdowns.h"

#include "model/analysis/summary.h"
#include "model/query/filter.h"

struct part {
    struct ledger_entry sum;
    double heaviest; /* of the entry whose account `sum` has */
};

/* Of the entries of one cause, or of one kernel: the user's function that has most, and within that
 * the heaviest entry. `*seconds` gets their total. */
static struct ledger_entry heaviest_part(const struct ledger *ledger, enum slowdown_id id,
                                         uint32_t task, double *seconds)
{
    VEC(struct part) parts = {0};
    struct bytes_map rows = {0};
    *seconds = 0;
    VEC_RESERVE(&parts, 1);
    for (uint32_t i = 0; i < ledger->entries.count; i++) {
        const struct ledger_entry *entry = &ledger->entries.at[i];
        if (entry->account.id != id || (task && entry->account.task != task))
            continue;
        uint32_t *row = bytes_map_slot(&rows, &entry->account.user.function, sizeof(uint32_t));
        *row = *row ? *row : VEC_PUSH(&parts, (struct part){.heaviest = -1}) + 1;
        struct part *part = &parts.at[*row - 1];
        if (entry->seconds > part->heaviest)
            *part = (struct part){{entry->account, part->sum.seconds, .count = part->sum.count,
                                   .launch = entry->launch},
                                  entry->seconds};
        part->sum.seconds += entry->seconds;
        part->sum.count += entry->count;
        *seconds += entry->seconds;
    }
    struct ledger_entry best = {0};
    struct ledger_entry unknown = {0};
    for (uint32_t i = 0; i < parts.count; i++) {
        struct ledger_entry *slot = parts.at[i].sum.account.user.line ? &best : &unknown;
        *slot = parts.at[i].sum.seconds > slot->seconds ? parts.at[i].sum : *slot;
    }
    VEC_FREE(&parts);
    bytes_map_free(&rows);
    return best.seconds >= fmin(SHARE_WORTH_NAMING * *seconds, unknown.seconds) ? best : unknown;
}

static const struct node *row_of_task(const struct slowdown_basis *basis, uint32_t task)
{
    const node_list *rows = outline_children(basis->top, &basis->top->root);
    for (uint32_t i = 0; task && i < rows->count; i++)
        if (rows->at[i]->rows[AFTER] && node_place(rows->at[i])->task == task)
            return rows->at[i];
    return NULL;
}

/* False if the kernel has no line to change. */
static bool find_kernel_line(const struct slowdown_basis *basis, struct slowdown *slowdown,
                             const struct node *row, struct kernel_line *line)
{
    struct profile *profile = basis->top->pair->profiles[AFTER];
    const struct scope scope = outline_node_scope(basis->top, row, AFTER);
    const struct term_metrics metrics = terms_find(profile);
    const struct diagnosis diagnosis = kernel_diagnose(&metrics, node_totals(row, AFTER));
    *line = kernel_find_line(profile, &scope, slowdown->task, &diagnosis);
    if (!line->frame.line)
        return false;
    slowdown->user = line->frame;
    slowdown->waiter = line->waiter;
    slowdown->is_line_exact = line->role != LINE_OF_LIKELY_LAUNCH;
    slowdown->likely_line = slowdown->is_line_exact ? 0 : line->frame.line;
    slowdown->is_in_kernel = line->role != LINE_OF_LAUNCH;
    return true;
}

/* Library code is charged to the user's call of it. */
static struct place hottest_line(const struct outline *top, const struct node *row)
{
    const struct profile *profile = top->pair->profiles[AFTER];
    struct scope scope = outline_node_scope(top, row, AFTER);
    if (row->key == BY_TASK)
        scope.stack_mode = STACKS_USER_ONLY;
    struct table *lines = table_by(profile, &scope, BY_SOURCE_LINE);
    table_sort(lines, totals_main_metric(profile, lines->sum));
    const struct place place = lines->rows.count ? lines->rows.at[0].place : (struct place){0};
    table_free(lines);
    return place;
}

static void find_line(const struct slowdown_basis *basis, struct slowdown *slowdown,
                      const struct node *row, struct kernel_line *line)
{
    const struct profile *profile = basis->top->pair->profiles[AFTER];
    if (row->key == BY_TASK && find_kernel_line(basis, slowdown, row, line))
        return;
    const struct place place =
        profile->files.count > 1 ? hottest_line(basis->top, row) : (struct place){0};
    if (frame_is_users_line(profile, place.frame)) {
        slowdown->user = place.frame;
        slowdown->is_line_exact = profile->locations.at[place.location].meaning == LINE_EXACT;
        slowdown->is_in_kernel = row->key == BY_TASK &&
                                 profile->locations.at[place.location].meaning != LINE_LAUNCH_SITE;
    } else if (row->key == BY_FUNCTION && place_is_known(profile, node_place(row), BY_FUNCTION) &&
               !frame_is_system(profile, node_place(row)->frame)) {
        slowdown->user = (struct frame){node_place(row)->frame.function};
    }
}

static void add(const struct slowdown_basis *basis, slowdown_list *list, struct slowdown slowdown,
                const struct ledger_entry *entry, const struct node *row)
{
    const struct profile *profile = basis->top->pair->profiles[AFTER];
    const double *totals = row ? node_totals(row, AFTER) : NULL;
    slowdown.share = fmin(slowdown.share, 1);
    slowdown.user = entry->account.user;
    slowdown.task = entry->account.task;
    slowdown.is_line_exact =
        slowdown.user.line != profile->functions.at[slowdown.user.function].line;
    struct kernel_line line = {0};
    /* A kernel's own line, where it has one, says more than the one that launched it. */
    if (row && slowdown.id >= SLOW_KERNEL &&
        (!basis->ledger || totals_get(profile, totals, METRIC_SAMPLES) > 0 || !slowdown.user.line))
        find_line(basis, &slowdown, row, &line);
    slowdown_describe(basis, &slowdown, entry, totals, &line);
    VEC_PUSH(list, slowdown);
}

struct weighed_row {
    uint32_t index;
    double amount;
};

typedef VEC(struct weighed_row) weighed_rows;

ORDER(heaviest_first, struct weighed_row, FALLING(amount), RISING(index))

static void keep_the_largest(weighed_rows *rows, double whole)
{
    VEC_SORT(rows, heaviest_first, NULL);
    uint32_t count = 0;
    while (count < MIN(rows->count, WORK_LISTED) &&
           rows->at[count].amount > (count ? SHARE_THAT_MATTERS * whole : 0))
        count++;
    rows->count = count;
}

static void add_from_ledger(const struct slowdown_basis *basis, slowdown_list *list)
{
    const struct ledger *ledger = basis->ledger;
    const double elapsed = basis->verdict->elapsed;
    double seconds = 0;
    for (enum slowdown_id id = 0; id < SLOW_KERNEL; id++) {
        const struct ledger_entry entry = heaviest_part(ledger, id, 0, &seconds);
        if (seconds >= SHARE_THAT_MATTERS * elapsed)
            add(basis, list, (struct slowdown){id, seconds, seconds / elapsed}, &entry,
                row_of_task(basis, entry.account.task));
    }
    weighed_rows tasks = {0};
    for (uint32_t task = 0; task < ledger->profile->tasks.count; task++)
        VEC_PUSH(&tasks, (struct weighed_row){task});
    for (uint32_t i = 0; i < ledger->entries.count; i++)
        if (ledger->entries.at[i].account.id == SLOW_KERNEL)
            tasks.at[ledger->entries.at[i].account.task].amount += ledger->entries.at[i].seconds;
    keep_the_largest(&tasks, elapsed);
    for (uint32_t i = 0; i < tasks.count; i++) {
        const struct ledger_entry entry =
            heaviest_part(ledger, SLOW_KERNEL, tasks.at[i].index, &seconds);
        add(basis, list, (struct slowdown){SLOW_KERNEL, seconds, seconds / elapsed}, &entry,
            row_of_task(basis, tasks.at[i].index));
    }
    VEC_FREE(&tasks);
}

/* With totals alone, the rows share out the time in which anything worked. */
static void add_from_totals(const struct slowdown_basis *basis, slowdown_list *list)
{
    const struct profile *profile = basis->top->pair->profiles[AFTER];
    const node_list *rows = outline_children(basis->top, &basis->top->root);
    const bool is_gpu = basis->top->grouping.keys[0] == BY_TASK;
    const double *sum = outline_sum(basis->top, AFTER);
    const uint32_t metric = is_gpu ? METRIC_GPU_TIME
                            : totals_get(profile, sum, METRIC_CPU_TIME) > 0
                                ? METRIC_CPU_TIME
                                : outline_main_metric(basis->top);
    const double ranks = MAX(basis->top->root.branch->tables[AFTER]->rank_count, 1);
    const double copies =
        is_gpu ? zero_if_absent(totals_get(profile, sum, METRIC_TRANSFER_TIME)) : 0;
    const double work = zero_if_absent(totals_get(profile, sum, metric)) + copies;
    const double measured = profile->metrics.at[metric].unit == UNIT_SECONDS ? work / ranks : NAN;
    const double elapsed = basis->verdict->elapsed > 0 ? basis->verdict->elapsed : measured;
    const double busy =
        isnan(basis->verdict->gpu_busy) ? elapsed : elapsed * basis->verdict->gpu_busy / 100;
    const double scale = fmin(measured, busy) / work;
    if (elapsed > 0 && elapsed - busy >= SHARE_THAT_MATTERS * elapsed &&
        !basis->top->scope.filter_count)
        add(basis, list, (struct slowdown){SLOW_HOST_WORK, elapsed - busy, 1 - busy / elapsed},
            &(struct ledger_entry){0}, NULL);
    weighed_rows kept = {0};
    const struct node *copy = NULL;
    for (uint32_t i = 0; i < rows->count && scale > 0; i++) {
        if (node_is_named(profile, rows->at[i]))
            VEC_PUSH(&kept,
                     (struct weighed_row){i, zero_if_absent(node_value(basis->top, rows->at[i],
                                                                       metric, MEASURE_SELF))});
        if (node_value(basis->top, rows->at[i], METRIC_TRANSFER_TIME, MEASURE_SELF) >
            (copy ? node_value(basis->top, copy, METRIC_TRANSFER_TIME, MEASURE_SELF) : 0))
            copy = rows->at[i];
    }
    if (copy && copies * scale >= SHARE_THAT_MATTERS * elapsed)
        add(basis, list, (struct slowdown){SLOW_TRANSFER, copies * scale, copies * scale / elapsed},
            &(struct ledger_entry){{.task = node_place(copy)->task}}, copy);
    keep_the_largest(&kept, work);
    for (uint32_t i = 0; i < kept.count; i++) {
        const struct node *row = rows->at[kept.at[i].index];
        const struct account account = {.task = is_gpu ? node_place(row)->task : 0,
                                        .callee = node_place(row)->frame.function};
        const double seconds = kept.at[i].amount * scale;
        add(basis, list,
            (struct slowdown){is_gpu ? SLOW_KERNEL : SLOW_FUNCTION, seconds, seconds / elapsed},
            &(struct ledger_entry){account}, row);
    }
    VEC_FREE(&kept);
}

/* A run with steps is a sample of a long one, in which start-up would not matter. */
static int section_of(const struct slowdown *slowdown, const struct profile *profile)
{
    if (slowdown->id == SLOW_START_UP && profile->steps.count > 1)
        return 3;
    return slowdown->id >= SLOW_KERNEL ? 1 : slowdown->share >= LOSS_WORTH_LEADING ? 0 : 2;
}

ORDER(in_order_shown, struct slowdown, COMPARE(section_of(a, context), section_of(b, context)),
      FALLING(seconds), RISING(id),
      COMPARE(pair_key(a->task, a->user.function), pair_key(b->task, b->user.function)))

slowdown_list slowdowns_find(const struct slowdown_basis *basis)
{
    slowdown_list list = {0};
    (basis->cpu ? cpu_causes_add : basis->ledger ? add_from_ledger : add_from_totals)(basis, &list);
    VEC_SORT(&list, in_order_shown, basis->top->pair->profiles[AFTER]);
    return list;
}

bool slowdown_is_shown(const struct slowdown *slowdown)
{
    return slowdown->id >= SLOW_KERNEL || slowdown->share >= LOSS_WORTH_LEADING / 2;
}
