#include "data/readers/vtune/gpu.h"

bool vtune_read_gpu_lines(struct vtune_gpu *gpu)
{
    const bool has_tables = vtune_has_rows(gpu->result, "gpu_sampling_data") ||
                            vtune_has_rows(gpu->result, "gpu_gtpin_data");
    if (has_tables)
        vtune_unexpected_layout(gpu->result, "per-line GPU tables", "-group-by gpu-source-line");
    return has_tables;
}
