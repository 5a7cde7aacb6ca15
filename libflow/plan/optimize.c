/* The passes, in their order. To add one, write its file, and give it a row.
 *
 * A pass may assume that the plan's properties are derived. It must keep the bytes of a run that
 * succeeds as written, and may not make that run fail. */
#include "../execution/state.h"
#include "plan.h"
#include "tbox/text.h"

typedef struct {
    const char *name;
    int (*run)(flow_plan_t *plan);
    bool needs_estimates; /* which are made only if there is a join that may be changed */
    bool suits_rejects;   /* it keeps their order, and the record that each one shows */
} pass_t;

static const pass_t passes[] = {
    {"filters", flow_push_filters, .suits_rejects = true},
    {"sorts", flow_drop_sorts, .suits_rejects = false},
    {"tops", flow_make_tops, .suits_rejects = true},
    {"joins", flow_order_joins, .needs_estimates = true},
    {"sifts", flow_sift_scans, .needs_estimates = true},
    {"reads", flow_read_again, .suits_rejects = false},
    {"methods", flow_choose_methods, .suits_rejects = true},
    {"merges", flow_merge_reads, .suits_rejects = true},
    {"ranges", flow_skip_ranges, .suits_rejects = false},
};

/* Passes that are chosen by name rewrite whatever they can, however small. */
static int choose_passes(flow_plan_t *plan, bool chosen[])
{
    const char *setting = plan->run->passes, *names[TBOX_COUNT(passes)];
    for (size_t i = 0; i < TBOX_COUNT(passes); i++) {
        names[i] = passes[i].name;
        chosen[i] = setting == NULL;
    }
    plan->is_eager = setting != NULL;
    for (size_t size; setting != NULL && *setting != '\0';
         setting += size + (setting[size] == ',')) {
        const tbox_slice_t name = {setting, size = strcspn(setting, ",")};
        size_t i = 0;
        while (i < TBOX_COUNT(passes) && !tbox_is_keyword(name, names[i]))
            i++;
        if (i == TBOX_COUNT(passes)) {
            tbox_fail_unknown("pass", name, names, TBOX_COUNT(names));
            return tbox_fail_within("DFILE_PASSES");
        }
        chosen[i] = true;
    }
    return 0;
}

static bool has_free_join(const flow_plan_t *plan)
{
    for (size_t i = 0; i < plan->node_count; i++)
        if (plan->nodes[i]->op == FLOW_JOIN && !plan->nodes[i]->join.is_pinned)
            return true;
    return false;
}

static int rewrite(flow_plan_t *plan)
{
    bool chosen[TBOX_COUNT(passes)];
    if (choose_passes(plan, chosen) < 0)
        return -1;
    if (plan->run->as_written)
        return 0;
    const bool can_estimate = has_free_join(plan);
    if ((can_estimate && flow_judge_keys(plan) < 0) || flow_part_limited_reads(plan) < 0)
        return -1;
    for (const pass_t *pass = passes; pass < passes + TBOX_COUNT(passes); pass++) {
        if (!chosen[pass - passes] || (pass->needs_estimates && !can_estimate) ||
            (plan->takes_rejects && !pass->suits_rejects))
            continue;
        plan->has_estimates |= pass->needs_estimates;
        if (flow_plan_derive(plan) < 0 || pass->run(plan) < 0)
            return -1;
    }
    return 0;
}

int flow_optimize(flow_run_t *run)
{
    flow_plan_t plan;
    int status = flow_plan_build(&plan, run);
    if (status == 0 && (status = flow_plan_derive(&plan)) == 0)
        status = rewrite(&plan);
    plan.has_estimates |= run->settings.is_dry;
    if (status == 0 && (status = flow_plan_derive(&plan)) == 0)
        status = flow_plan_lower(&plan);
    flow_plan_free(&plan);
    return status;
}
