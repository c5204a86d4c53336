#include "data/diagnosis/checks.h"

void checks_run(struct profile *profile)
{
    (void)profile;
}
