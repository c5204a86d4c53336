/* `hotspots` and `hw-events` list the same rows of one run, with different columns. */
#include "data/readers/vtune_report/report.h"

static uint32_t *row_slot(struct bytes_map *rows, const struct report_row *row, uint32_t keys)
{
    uint64_t key[KEY_COUNT + 2] = {[KEY_COUNT] = row->line, row->address};
    for (enum report_key i = 0; i < KEY_COUNT; i++)
        key[i] = has_key(keys, i) ? (uintptr_t)row->keys[i] : 0;
    return bytes_map_slot(rows, key, sizeof key);
}

static void add_columns(const struct profile *profile, struct report_table *table,
                        const struct report_table *view)
{
    struct bytes_map rows = {0};
    bool *is_known = alloc_zeroed(profile->metrics.count, sizeof *is_known);
    for (uint32_t i = 0; i < table->values.count; i++)
        is_known[table->values.at[i].metric] = true;
    for (uint32_t i = table->rows.count; i-- > 0;)
        *row_slot(&rows, &table->rows.at[i], table->keys) = i + 1;
    for (const struct report_row *own = view->rows.at; own < VEC_END(&view->rows); own++) {
        uint32_t *slot = row_slot(&rows, own, table->keys);
        const uint32_t index = *slot ? *slot - 1 : VEC_PUSH(&table->rows, *own);
        struct report_row *row = &table->rows.at[index];
        const struct values old = *slot ? row->values : (struct values){0};
        /* A namesake further down gets a row of its own. */
        *slot = 0;
        row->values.first = table->values.count;
        VEC_RESERVE(&table->values, old.count);
        for (uint32_t i = old.first; i < old.first + old.count; i++)
            VEC_PUSH(&table->values, table->values.at[i]);
        for (uint32_t i = own->values.first; i < own->values.first + own->values.count; i++)
            if (!is_known[view->values.at[i].metric])
                VEC_PUSH(&table->values, view->values.at[i]);
        row->values.count = table->values.count - row->values.first;
    }
    free(is_known);
    bytes_map_free(&rows);
}

static bool is_list(const struct report_table *table)
{
    return table->family == FAMILY_CPU && !table->is_in_summary;
}

void report_join_views(const struct profile *profile, table_list *tables)
{
    for (uint32_t i = tables->count; i-- > 0;) {
        struct report_table *view = &tables->at[i];
        struct report_table *table = tables->at;
        while (table < VEC_END(tables) &&
               !(is_list(table) && table->cost == METRIC_CPU_TIME && table->keys == view->keys))
            table++;
        if (!is_list(view) || view->cost == METRIC_CPU_TIME || table == VEC_END(tables))
            continue;
        add_columns(profile, table, view);
        report_table_free(view);
        memmove(view, view + 1, (--tables->count - i) * sizeof *view);
    }
}
