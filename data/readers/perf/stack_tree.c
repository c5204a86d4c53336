#include "data/readers/perf/stack_tree.h"

enum {
    SMALLEST_CAPACITY = 4 * STACK_TREE_BATCH
};

struct stack_branch {
    struct stack key;
    uint32_t row; /* 0: the slot is free */
};

static size_t home_of(const struct stack_tree *tree, struct stack key)
{
    const uint64_t hash = pair_key(key.location, key.parent) * 0x9e3779b97f4a7c15U;
    /* The top bits, so that growing the table moves through both copies in order. */
    return (hash >> 32) * tree->capacity >> 32;
}

static bool is_same(struct stack a, struct stack b)
{
    return pair_key(a.location, a.parent) == pair_key(b.location, b.parent);
}

static inline struct stack_branch *find_branch(const struct stack_tree *tree, struct stack key)
{
    size_t at = home_of(tree, key);
    while (tree->branches[at].row && !is_same(tree->branches[at].key, key))
        at = (at + 1) & (tree->capacity - 1);
    return &tree->branches[at];
}

static void grow(struct stack_tree *tree)
{
    const struct stack_tree old = *tree;
    tree->capacity = MAX(old.capacity * 2, SMALLEST_CAPACITY);
    tree->branches = alloc_zeroed(tree->capacity, sizeof *tree->branches);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.branches[i].row)
            *find_branch(tree, old.branches[i].key) = old.branches[i];
    free(old.branches);
}

static struct stack next_step(const struct call_path *path)
{
    return (struct stack){path->stack, path->locations[path->left - 1]};
}

static void follow_rows(const struct stack_tree *tree, const struct profile *profile,
                        struct call_path *shared)
{
    struct call_path path = *shared;
    while (path.left && path.stack + 1 < profile->stacks.count &&
           is_same(profile->stacks.at[path.stack + 1], next_step(&path))) {
        path.stack++;
        path.left--;
    }
    if (path.left)
        __builtin_prefetch(&tree->branches[home_of(tree, next_step(&path))]);
    *shared = path;
}

static void take_branch(struct stack_tree *tree, struct profile *profile, struct call_path *path)
{
    struct stack_branch *branch = find_branch(tree, next_step(path));
    if (branch->row) {
        path->stack = branch->row;
        path->left--;
        __builtin_prefetch(&profile->stacks.at[path->stack + 1]);
        __builtin_prefetch(&profile->stacks.at[MIN(path->stack + 9, profile->stacks.count)]);
        return;
    }
    *branch = (struct stack_branch){next_step(path), profile->stacks.count};
    tree->count++;
    for (; path->left; path->left--)
        path->stack = VEC_PUSH(&profile->stacks, next_step(path));
}

void stack_tree_merge(struct stack_tree *tree, struct profile *profile, struct call_path *paths,
                      uint32_t count)
{
    if ((tree->count + STACK_TREE_BATCH) * 2 > tree->capacity)
        grow(tree);
    struct call_path *open[STACK_TREE_BATCH];
    for (uint32_t i = 0; i < count; i++)
        open[i] = &paths[i];
    while (count) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            follow_rows(tree, profile, open[i]);
            open[kept] = open[i];
            kept += open[i]->left != 0;
        }
        count = kept;
        for (uint32_t i = 0; i < count; i++)
            take_branch(tree, profile, open[i]);
    }
}

void stack_tree_free(struct stack_tree *tree)
{
    free(tree->branches);
    *tree = (struct stack_tree){0};
}
