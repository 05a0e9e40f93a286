#include "check/analysis.h"

#include "model/dispatch.h"

static void observer(void *context, const struct kf_observation *observation)
{
    struct kf_analysis *analysis = context;
    kf_checks_on_observation(&analysis->outcome.checks, observation);
    if (analysis->observer)
        analysis->observer(analysis->observer_context, observation);
}

void kf_analysis_on_event(void *context, const struct kf_event *event)
{
    struct kf_analysis *analysis = context;
    if (event->type == KF_EVENT_TYPES) {
        analysis->model.now.number++;
        return;
    }
    analysis->model.observer = observer;
    analysis->model.observer_context = analysis;
    kf_model_on_event(&analysis->model, event);
    kf_outcome_on_event(&analysis->outcome, event);
    kf_checks_on_event(&analysis->outcome.checks, &analysis->model, event);
}

void kf_analysis_end(struct kf_analysis *analysis)
{
    kf_checks_end(&analysis->outcome.checks, &analysis->model);
}

void kf_analysis_free(struct kf_analysis *analysis)
{
    kf_model_free(&analysis->model);
    kf_outcome_free(&analysis->outcome);
}
