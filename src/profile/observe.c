/* Plain sentences about a profile. */
#include "profile.h"

#include <stdlib.h>

void profile_observe(const struct profile *profile, observation_list *out)
{
    struct function_cost *costs = profile_function_costs(profile);

    for (size_t i = 0; i < profile->functions.count; i++)
        if (2 * costs[i].self > profile->samples.count)
            array_push(
                out, text_format("%s has most of the samples.", profile->functions.items[i].name));
    free(costs);
}
