#include <stdio.h>

#include "data/load.h"

int main(int argc, char **argv)
{
    static const struct load_options options;
    struct error error;
    string_list paths = {0};
    for (int i = 1; i < argc; i++)
        VEC_PUSH(&paths, argv[i]);
    struct profile *profile = load_results(&paths, &options, &error);
    VEC_FREE(&paths);
    if (!profile) {
        fprintf(stderr, "hotpane: %s\n", error.message);
        return 2;
    }
    printf("%u samples, %u launches\n", profile->samples.count, profile->launches.count - 1);
    profile_free(profile);
    return 0;
}
