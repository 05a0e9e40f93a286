#include "check/story.h"

#include "group/hearing.h"

static void witness(void *context, const struct kf_deed *deed)
{
    struct kf_story *story = context;
    kf_checks_witness(&story->outcome.checks, deed);
    if (story->onlooker)
        story->onlooker(story->onlooker_context, deed);
}

void kf_story_hear(void *context, const struct kf_event *event)
{
    struct kf_story *story = context;
    if (event->type == KF_EVENT_TYPES) {
        story->model.now.number++;
        return;
    }
    story->model.witness = witness;
    story->model.witness_context = story;
    kf_model_hear(&story->model, event);
    kf_outcome_hear(&story->outcome, event);
    kf_checks_hear(&story->outcome.checks, &story->model, event);
}

void kf_story_end(struct kf_story *story)
{
    kf_checks_end(&story->outcome.checks, &story->model);
}

void kf_story_free(struct kf_story *story)
{
    kf_model_free(&story->model);
    kf_outcome_free(&story->outcome);
}
