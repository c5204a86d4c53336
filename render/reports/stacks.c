/* The two reports on call stacks: as a tree from the roots, and one stack a row. */
#include "model/query/folds.h"
#include "render/clean.h"
#include "render/reports/report.h"

static const struct grouping by_function = {{BY_FUNCTION}, 1};

static void write_tree(const struct report *report, struct outline *outline)
{
    const struct profile *profile = report->pair->profiles[AFTER];
    const uint32_t main = outline_main_metric(outline);
    const enum unit unit = profile->metrics.at[main].unit;
    const bool is_pruned = report->output.format == FORMAT_TEXT && !report->request->has_limit;
    index_list metrics = report_metrics(report);
    struct sheet sheet = report_sheet(report, "top-down");
    sheet_add_column(&sheet, (struct column){"depth"});
    report_add_key_columns(&sheet, &by_function);
    report_add_metric_columns(report, &sheet, &metrics, "values", false);
    report_add_metric_columns(report, &sheet, &metrics, "total", false);
    sheet_add_figure(&sheet, "Total %", UNIT_PERCENT);
    sheet_add_figure(&sheet, "Total", unit);
    sheet_add_figure(&sheet, "Self", unit);
    report_add_label_column(&sheet, &by_function);

    node_list pending = {0};
    VEC_PUSH(&pending, &outline->root);
    bool has_left_out = false;
    while (pending.count &&
           !(report->request->has_limit && sheet.row_count >= report->request->limit)) {
        struct node *node = pending.at[--pending.count];
        const struct row *row = node->rows[AFTER];
        const double share =
            row ? totals_share(profile, row->inclusive, outline_sum(outline, AFTER), main) : 1;
        if (is_pruned && !(share >= SMALL_ROW_SHARE)) {
            has_left_out = true;
            continue;
        }
        const node_list *children = outline_children(outline, node);
        for (uint32_t i = children->count; i-- > 0;)
            VEC_PUSH(&pending, children->at[i]);
        if (!row)
            continue;
        sheet_number(&sheet, node->depth - 1);
        report_write_keys(&sheet, profile, &by_function, &row->place);
        report_write_metrics(report, &sheet, &metrics, AFTER, row->totals);
        report_write_metrics(report, &sheet, &metrics, AFTER, row->inclusive);
        sheet_number(&sheet, 100 * share);
        sheet_number(&sheet, totals_get(profile, row->inclusive, main));
        sheet_number(&sheet, totals_get(profile, row->totals, main));
        report_write_label(report, &sheet, AFTER, &by_function, &row->place, node->depth - 1);
        sheet_end_row(&sheet);
    }
    const uint32_t count = (uint32_t)sheet.row_count;
    sheet_finish(&sheet);
    report_remainder(report, count, count);
    if (has_left_out)
        clean_line(report->output.file, "Rows under 0.5%% are left out; --limit N shows them.");
    VEC_FREE(&pending);
    VEC_FREE(&metrics);
}

bool report_top_down(struct report *report)
{
    struct outline *outline =
        outline_new(report->pair, OUTLINE_TOP_DOWN, &report->request->scope, &by_function);
    const bool is_valid = report_sort(report, outline);
    if (is_valid)
        write_tree(report, outline);
    outline_free(outline);
    return is_valid;
}

static void write_stacks(const struct report *report, const struct call_tree *tree,
                         const struct table *table)
{
    const struct profile *profile = tree->profile;
    const uint32_t main = totals_main_metric(profile, table->sum);
    const uint32_t count = report_row_count(report, table->rows.count);
    const bool is_text = report->output.format == FORMAT_TEXT;
    index_list metrics = report_metrics(report);
    struct sheet sheet = report_sheet(report, "callstacks");
    report_add_key_columns(&sheet, &by_function);
    report_add_metric_columns(report, &sheet, &metrics, "values", false);
    sheet_add_figure(&sheet, "%", UNIT_PERCENT);
    sheet_add_figure(&sheet, profile->metrics.at[main].title, profile->metrics.at[main].unit);
    sheet_add_column(&sheet, (struct column){"stack", "Function < its callers"});
    string_list names = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct row *row = &table->rows.at[i];
        names.count = 0;
        for (uint32_t node = row->node; node; node = tree->nodes.at[node].parent) {
            const uint32_t function = call_node_code(tree, node)->frame.function;
            VEC_PUSH(&names, is_text ? pair_function_name(report->pair, AFTER, function)
                                     : function_recorded_name(&profile->functions.at[function]));
        }
        report_write_keys(&sheet, profile, &by_function, &row->place);
        report_write_metrics(report, &sheet, &metrics, AFTER, row->totals);
        sheet_number(&sheet, 100 * totals_share(profile, row->totals, table->sum, main));
        sheet_number(&sheet, totals_get(profile, row->totals, main));
        sheet_list(&sheet, &names, " < ");
        sheet_end_row(&sheet);
    }
    sheet_finish(&sheet);
    report_remainder(report, count, table->rows.count);
    VEC_FREE(&names);
    VEC_FREE(&metrics);
}

/* A semicolon parts frames, and a line break stacks, so a name may hold neither. */
static const char *folded_name(const struct call_tree *tree, uint32_t node, struct bytes_map *names)
{
    const struct place place = call_node_place(tree, node);
    struct text name = {0};
    struct text clean = {0};
    place_describe(&name, tree->profile, &place, BY_FUNCTION);
    clean_add(&clean, name.length ? name.bytes : "[Unknown]");
    for (char *at = clean.bytes; (at = strchr(at, ';'));)
        *at = ':';
    const char *kept = bytes_map_intern(names, clean.bytes, clean.length);
    text_free(&name);
    text_free(&clean);
    return kept;
}

struct folded_node {
    const char *name;
    uint32_t first_alike; /* namesakes read alike, so their stacks are one line */
    double amount;
};

static struct folded_node *fold_nodes(const struct call_tree *tree, struct bytes_map *names)
{
    const struct profile *profile = tree->profile;
    struct folded_node *nodes = alloc_zeroed(tree->nodes.count, sizeof *nodes);
    struct number_map named = {0};
    struct number_map paths = {0};
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct cost cost = call_node_cost(tree, i);
        uint32_t *same = number_map_slot(&named, cost_id(profile, &cost, BY_FUNCTION));
        nodes[i].name = *same ? nodes[*same].name : folded_name(tree, i, names);
        *same = i;
        const uint64_t path[] = {nodes[tree->nodes.at[i].parent].first_alike,
                                 (uintptr_t)nodes[i].name};
        uint32_t *first = number_map_slot(&paths, hash_bytes(path, sizeof path));
        nodes[i].first_alike = *first = *first ? *first : i;
        nodes[*first].amount += zero_if_absent(
            totals_get(profile, &tree->self[(size_t)i * profile->slot_count], profile->primary));
    }
    number_map_free(&named);
    number_map_free(&paths);
    return nodes;
}

static void write_folded(const struct report *report, const struct call_tree *tree,
                         const struct table *table)
{
    const struct profile *profile = tree->profile;
    const double scale = profile->metrics.at[profile->primary].unit == UNIT_SECONDS ? 1e6 : 1;
    struct bytes_map names = {0};
    struct folded_node *nodes = fold_nodes(tree, &names);
    string_list path = {0};
    struct text line = {0};
    for (uint32_t i = 0, left = report_row_count(report, table->rows.count);
         left && i < table->rows.count; i++) {
        struct folded_node *stack = &nodes[nodes[table->rows.at[i].node].first_alike];
        const double weight = round(stack->amount * scale);
        stack->amount = 0;
        if (!(weight > 0))
            continue;
        for (uint32_t node = table->rows.at[i].node; node; node = tree->nodes.at[node].parent)
            VEC_PUSH(&path, nodes[node].name);
        text_truncate(&line, 0);
        while (path.count) {
            text_add(&line, path.at[--path.count]);
            text_add_char(&line, path.count ? ';' : ' ');
        }
        fprintf(report->output.file, "%s%.0f\n", text_string(&line), weight);
        left--;
    }
    text_free(&line);
    VEC_FREE(&path);
    free(nodes);
    bytes_map_free(&names);
}

bool report_callstacks(struct report *report)
{
    const struct profile *profile = report->pair->profiles[AFTER];
    struct call_tree *tree = call_tree_build(profile, &report->request->scope);
    struct table *table = call_tree_stacks(tree);
    struct order order;
    const bool is_valid = report_order(report, totals_main_metric(profile, table->sum), &order);
    if (is_valid) {
        table_sort_as(table, order.metric, order.is_ascending);
        (report->output.format == FORMAT_FOLDED ? write_folded : write_stacks)(report, tree, table);
    }
    table_free(table);
    call_tree_free(tree);
    return is_valid;
}
