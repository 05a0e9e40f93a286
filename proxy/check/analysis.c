#include "check/analysis.h"

#include "model/dispatch.h"

static void on_observation(void *context, const struct kf_observation *observation)
{
    struct kf_analysis *analysis = context;
    kf_grace_on_observation(&analysis->grace, observation);
    kf_checks_on_observation(&analysis->outcome.checks, observation);
    if (analysis->observer)
        analysis->observer(analysis->observer_context, observation);
}

static void connect_parts(struct kf_analysis *analysis)
{
    analysis->model.observer = on_observation;
    analysis->model.observer_context = analysis;
    analysis->outcome.checks.model = &analysis->model;
    analysis->outcome.checks.grace = &analysis->grace;
}

void kf_analysis_on_event(void *context, const struct kf_event *event)
{
    struct kf_analysis *analysis = context;
    if (event->type == KF_EVENT_TYPES) {
        analysis->model.now.number++;
        return;
    }
    connect_parts(analysis);
    kf_grace_on_event(&analysis->grace, &analysis->model, event);
    if (!analysis->outcome.stop_ms)
        kf_impact_on_event(&analysis->outcome.impact, &analysis->model, event);
    kf_model_on_event(&analysis->model, event);
    kf_outcome_on_event(&analysis->outcome, event);
    kf_tracker_on_event(&analysis->outcome.checks.tracker, &analysis->model, event);
    kf_checks_on_event(&analysis->outcome.checks, event);
    if (event->type == KF_EVENT_END)
        kf_analysis_end(analysis);
}

void kf_analysis_end(struct kf_analysis *analysis)
{
    connect_parts(analysis);
    kf_checks_end(&analysis->outcome.checks);
    kf_checks_judge_records(&analysis->outcome.checks, analysis->outcome.start_ms);
}

void kf_analysis_free(struct kf_analysis *analysis)
{
    kf_model_free(&analysis->model);
    kf_grace_free(&analysis->grace);
    kf_outcome_free(&analysis->outcome);
}
