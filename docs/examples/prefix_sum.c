/* Calls prefix_sum.comp from C:
 *
 *     lanescope build prefix_sum.comp --target cpu -o prefix_sum.comp.o
 *     cc prefix_sum.c prefix_sum.comp.o -lm && ./a.out
 */
#include <inttypes.h>
#include <stdio.h>

#include "prefix_sum.comp.h"

enum { GROUPS = 2, COUNT = GROUPS * prefix_sum_comp_size_x };

int main(void) {
    uint32_t values[COUNT], sums[COUNT];
    for (uint32_t i = 0; i < COUNT; ++i) values[i] = i + 1;

    prefix_sum_comp_bindings bindings = {
        .Values = {(prefix_sum_comp_Values *)values, sizeof values},
        .Sums = {(prefix_sum_comp_Sums *)sums, sizeof sums},
    };
    const uint32_t groups[3] = {GROUPS, 1, 1};

    /* Each call could be on a thread of its own. */
    for (uint64_t group = 0; group < prefix_sum_comp_workgroups(groups); ++group) {
        if (prefix_sum_comp_dispatch(&bindings, groups, group, 1) != 0) return 1;
        printf("workgroup %" PRIu64 " adds up to %" PRIu32 "\n", group, sums[(group + 1) * prefix_sum_comp_size_x - 1]);
    }
    return 0;
}
