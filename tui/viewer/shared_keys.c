/* The keys that work in every pane. */
#include <errno.h>

#include "model/compare/near_name.h"
#include "model/query/filter.h"
#include "render/clean.h"
#include "tui/viewer/bindings.h"
#include "tui/viewer/moving.h"

enum {
    COPY_LIMIT = 64 * 1024,
    QUICK_TREE_LIMIT = 50000, /* rows of a profile: some milliseconds to build and search */
};

static void switch_to(struct view *view, enum pane_id pane)
{
    const struct focus focus = view_selection(view);
    if (view_tab(view) != panes[pane])
        view_go(view, pane, &focus);
    else
        viewer_say(view->viewer, "This is %s already.", panes[pane]->title);
}

#define ACTION(name, statement) \
    static void name(struct view *view) \
    { \
        statement; \
    }

ACTION(move_down, view->pane->move(view, 1))
ACTION(move_up, view->pane->move(view, -1))
ACTION(page_down, view_turn_pages(view, 1))
ACTION(page_up, view_turn_pages(view, -1))
ACTION(half_page_down, view_turn_pages(view, 0.5))
ACTION(half_page_up, view_turn_pages(view, -0.5))
ACTION(move_to_top, view->pane->move(view, -INT32_MAX))
ACTION(move_to_bottom, view->pane->move(view, INT32_MAX))
ACTION(show_summary, switch_to(view, PANE_SUMMARY))
ACTION(show_bottom_up, switch_to(view, PANE_BOTTOM_UP))
ACTION(show_top_down, switch_to(view, PANE_TOP_DOWN))
ACTION(show_source, switch_to(view, PANE_SOURCE))
ACTION(show_graphics, switch_to(view, PANE_GRAPHICS))
ACTION(show_diagnostics, switch_to(view, PANE_DIAGNOSTICS))
ACTION(show_hottest, view_go(view, PANE_SOURCE, &(struct focus){0}))
ACTION(go_back, viewer_back(view->viewer))
ACTION(quit, view->viewer->is_done = true)
ACTION(find_next, view_find_again(view, 1))
ACTION(find_previous, view_find_again(view, -1))

static const char *is_first_screen(struct view *view)
{
    return view->viewer->history.count > 1 ? NULL : "This is the first screen. q quits.";
}

static const char *lacks_cost(struct view *view)
{
    return profile_has_cost(view_profile(view)) ? NULL : "This result has no cost. 6 says why.";
}

static const char *lacks_doubts(struct view *view)
{
    const struct profile *before = view->viewer->pair->profiles[BEFORE];
    if (view->pane == &diagnostics_pane)
        return "This is the pane that says why.";
    return view_profile(view)->gaps.count > 1 || (before && before->gaps.count > 1)
               ? NULL
               : "Nothing is unknown or doubtful in this result.";
}

static void explain(struct view *view)
{
    const struct profile *profile = view_profile(view);
    struct focus focus = view_selection(view);
    struct scope scope = view->scope;
    if (focus.finding || !view->pane->narrow || !view->pane->narrow(view, &scope)) {
        switch_to(view, PANE_DIAGNOSTICS);
        return;
    }
    struct table *table = table_by(profile, &scope, BY_RANK);
    struct findings *findings =
        findings_within(profile, &scope, totals_main_metric(profile, table->sum));
    const struct finding *best = findings_gravest(findings);
    focus.finding = best ? viewer_keep(view->viewer, best->gap->id) : NULL;
    findings_free(findings);
    table_free(table);
    if (focus.finding)
        view_go(view, PANE_DIAGNOSTICS, &focus);
    else
        viewer_say(view->viewer, "Nothing is unknown or doubtful in this row.");
}

const char *view_lacks_inlining(struct view *view)
{
    return view->viewer->traits.has_inlining || view->scope.is_inline_off
               ? NULL
               : "The result shows no inlined code.";
}

const char *view_lacks_system_code(struct view *view)
{
    return view->viewer->traits.has_system_code || view->scope.stack_mode == STACKS_USER_ONLY
               ? NULL
               : "The result shows no system or library code.";
}

const char *view_lacks_callers(struct view *view)
{
    return view->viewer->traits.has_callers ? NULL : "The result has no call stacks.";
}

bool view_has_quick_tree(const struct view *view)
{
    const struct profile *profile = view_profile(view);
    return (uint64_t)profile->stacks.count + profile->launches.count + profile->samples.count <=
           QUICK_TREE_LIMIT;
}

void view_toggle_inlining(struct view *view)
{
    view->scope.is_inline_off ^= true;
    view_refresh(view);
    viewer_say(view->viewer, view->scope.is_inline_off
                                 ? "Inlined code is charged to its outermost call site."
                                 : "Inlined code is charged to its own lines.");
}

void view_toggle_system_frames(struct view *view)
{
    const bool folds = view->scope.stack_mode != STACKS_USER_ONLY;
    view->scope.stack_mode = folds ? STACKS_USER_ONLY : STACKS_AS_CHARGED;
    view_refresh(view);
    viewer_say(view->viewer, folds
                                 ? "System and library code is charged to your code that called it."
                                 : "System and library code keeps its own cost.");
}

static void choose_metric(struct view *view, uint64_t metric)
{
    struct viewer *viewer = view->viewer;
    viewer->metric = viewer_keep(viewer, viewer->pair->metrics.at[metric].id);
    pair_rank_by(viewer->pair, viewer->metric, &(struct error){0});
    for (uint32_t i = 0; i < viewer->history.count; i++)
        viewer->history.at[i]->is_stale = true;
    view_refresh(view);
}

const char *view_lacks_metrics(struct view *view)
{
    const struct profile *profile = view_profile(view);
    for (uint32_t i = 1; i < profile->metrics.count; i++)
        if (i != profile->primary && metric_can_rank(&profile->metrics.at[i]))
            return NULL;
    return "The result has no other metric to rank by.";
}

void view_ask_for_metric(struct view *view)
{
    const struct profile *profile = view_profile(view);
    menu_open(view->viewer, "Rank all panes by", false, choose_metric);
    for (uint32_t i = 1; i < profile->metrics.count; i++) {
        const struct metric *metric = &profile->metrics.at[i];
        if (metric_can_rank(metric))
            menu_add(view->viewer,
                     (struct menu_item){metric->title, metric->meaning, i == profile->primary, i});
    }
}

static const char *lacks_launches(struct view *view)
{
    return view_profile(view)->launches.count > 1 || view->scope.is_per_launch
               ? NULL
               : "The result has no launches.";
}

ACTION(toggle_per_launch, view->scope.is_per_launch ^= true; view_refresh(view))

static void filter_typed(struct view *view, const char *text)
{
    struct viewer *viewer = view->viewer;
    struct scope scope = view->scope;
    const struct focus focus = view_selection(view);
    struct filter filter;
    struct error error = {""};
    const enum group_key key =
        focus.row_key_is_set ? focus.row_key : grouping_default(view_profile(view)).keys[0];
    /* A launch has only a number of its own. */
    if (!filter_parse(text, &filter, &error))
        filter = (struct filter){key == BY_LAUNCH ? BY_TASK : key, MATCH_CONTAINS, text};
    struct suggestion suggestion = pair_near_name(viewer->pair, &filter);
    scope_add_filter(&scope, filter);
    if (scope.filter_count > USER_FILTER_LIMIT)
        viewer_say(viewer, "That is too many filters. F clears them.");
    else if (suggestion.word)
        viewer_say(viewer, "Nothing is named %s.%s", filter.text, suggestion_sentence(&suggestion));
    else if (*text)
        view_push_scope(view, &scope);
    if (*error.message && !viewer->message.length)
        viewer_say(viewer, "Taken as a text, since %s.", error.message);
}

ACTION(ask_for_filter,
       prompt_open(view->viewer, "Keep rows with (TEXT or KEY=VALUE):", false, filter_typed))

static const char *lacks_filters(struct view *view)
{
    return view->scope.filter_count || view->scope.range.is_set ? NULL
                                                                : "There is no filter to clear.";
}

static void clear_filters(struct view *view)
{
    struct scope scope = view->scope;
    scope.filter_count = 0;
    scope.range.is_set = false;
    view_push_scope(view, &scope);
}

const char *view_lacks_text_to_copy(struct view *view)
{
    struct text selection = {0};
    view->pane->copy(view, &selection);
    const bool has_text = selection.length > 0;
    text_free(&selection);
    return has_text ? NULL : "There is nothing here to copy.";
}

void view_copy(struct view *view)
{
    struct viewer *viewer = view->viewer;
    struct text selection = {0};
    struct text clean = {0};
    view->pane->copy(view, &selection);
    clean_add(&clean, text_string(&selection));
    if (!viewer->terminal) {
        viewer_say(viewer, "There is no terminal to copy to.");
    } else if (clean.length > COPY_LIMIT) {
        viewer_say(viewer, "That is too long for a terminal's clipboard. Y saves it to a file.");
    } else {
        viewer->terminal->copy(clean.bytes, clean.length);
        viewer_say(
            viewer,
            "Sent to the terminal's clipboard. If it does not arrive, Y saves it to a file.");
    }
    text_free(&selection);
    text_free(&clean);
}

static void save_typed(struct view *view, const char *path)
{
    struct text selection = {0};
    view->pane->copy(view, &selection);
    FILE *file = fopen(path, "wxe");
    if (file)
        clean_line(file, "%s", text_string(&selection));
    if (file && fclose(file) == 0)
        viewer_say(view->viewer, "Saved to %s.", path);
    else
        viewer_say(view->viewer, "%s: %s.", path, strerror(errno));
    text_free(&selection);
}

ACTION(ask_to_save, prompt_open(view->viewer, "Save to a new file:", true, save_typed))

static void toggle_mouse(struct view *view)
{
    struct viewer *viewer = view->viewer;
    viewer->uses_mouse ^= true;
    if (viewer->terminal)
        viewer->terminal->set_mouse(viewer->uses_mouse);
    viewer_say(viewer, viewer->uses_mouse ? "The mouse is on."
                                          : "The mouse is off, and selects text again.");
}

ACTION(repaint, if (view->viewer->terminal) view->viewer->terminal->repaint())

ACTION(show_help, page_open(view->viewer, "Help", view_write_help))

const struct binding shared_bindings[] = {
    {"1", NULL, "Summary: the verdict and the hottest code", show_summary},
    {"2", NULL, "Bottom-up: cost by kernel, function, line or another key", show_bottom_up},
    {"3", NULL, "Top-down: the call tree from its roots, or its flame graph", show_top_down},
    {"4", NULL, "Source: the selection, line by line", show_source},
    {"5", NULL, "Graphics: CPU and GPU over time", show_graphics},
    {"6", NULL, "Diagnostics: what is unknown or doubtful, and the fix", show_diagnostics},
    {"j <Down>", NULL, "Down", move_down, view_is_at_bottom},
    {"k <Up>", NULL, "Up", move_up, view_is_at_top},
    {"<PgDn> <C-f> <Space>", NULL, "A page down", page_down, view_is_at_bottom},
    {"<PgUp> <C-b>", NULL, "A page up", page_up, view_is_at_top},
    {"<C-d>", NULL, "Half a page down", half_page_down, view_is_at_bottom},
    {"<C-u>", NULL, "Half a page up", half_page_up, view_is_at_top},
    {"<Home> g", NULL, "To the top", move_to_top, view_is_at_top},
    {"<End> G", NULL, "To the bottom", move_to_bottom, view_is_at_bottom},
    {":", NULL, "Go to a line or row by its number", view_ask_for_number},
    {"H", NULL, "Go to the hottest source line", show_hottest, lacks_cost},
    {"w", "why", "Why is this row unknown or doubtful?", explain, lacks_doubts},
    {"/", NULL, "Find a text or regular expression in names or source", view_ask_to_find},
    {"n", NULL, "Find the next", find_next, view_lacks_search},
    {"N", NULL, "Find the previous", find_previous, view_lacks_search},
    {"f", NULL, "Filter all panes by a text, or by KEY=VALUE or KEY!=VALUE", ask_for_filter},
    {"F", "unfilter", "Clear the filters and the time range", clear_filters, lacks_filters},
    {"i", NULL, "Charge inlined code to its own lines, or to the call site", view_toggle_inlining,
     view_lacks_inlining},
    {"u", NULL, "Fold system and library frames into your code that called them",
     view_toggle_system_frames, view_lacks_system_code},
    {"m", NULL, "Rank all panes by another metric", view_ask_for_metric, view_lacks_metrics},
    {"L", NULL, "Show each kernel's costs per launch", toggle_per_launch, lacks_launches},
    {"y", NULL, "Copy the name, line or command to the terminal's clipboard", view_copy,
     view_lacks_text_to_copy},
    {"Y", NULL, "Save the same to a file", ask_to_save, view_lacks_text_to_copy},
    {"M", NULL, "Turn the mouse on or off", toggle_mouse},
    {"<C-l>", NULL, "Repaint", repaint},
    {"<Esc> <BS>", "back", "Back to the screen before", go_back, is_first_screen},
    {"? <F1>", "help", "This help", show_help},
    {"q", "quit", "Quit", quit},
    {NULL},
};
