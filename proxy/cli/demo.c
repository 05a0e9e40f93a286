/* kafault demo: three ordinary runs of `kafault run`, each on a local cluster. */
#include <stdlib.h>

#include "cli/commands.h"
#include "process/paths.h"
#include "runner/console.h"

/* This scenario signals no process, which only Linux could tie to a member. */
#define SERVICE_OPTIONS                                                                       \
    "--local-cluster=1", "--feed=orders", "--sink=topic:shipped", "--script=rebalance-storm", \
        "--arg=members=1", "--arg=times=3", "--arg=gap=700ms"

enum { MOST_WORDS = 18 };

static const struct part {
    const char *title;
    char *options[MOST_WORDS / 2];
    char *role; /* of the application */
    enum kf_exit expected;
} PARTS[] = {
    {"one of three consumers is cut off, and the report explains the rebalance",
     {"--local-cluster=3", "--script=kill-member", "--arg=members=3"},
     "consumers",
     KF_EXIT_PASSED},
    {"a service that drops its batch when its partitions are revoked goes through three rebalances",
     {SERVICE_OPTIONS},
     "service",
     KF_EXIT_FAILED},
    {"the same, with its fix: it ships the batch before it commits",
     {SERVICE_OPTIONS},
     "fixed-service",
     KF_EXIT_PASSED},
};

/* Takes `run`, which names the files to write. */
static enum kf_exit play(const struct part *part, struct kf_options run)
{
    struct kf_error error;
    char *application = kf_data_path("launcher/demo_application.py");
    char *command[] = {"--stop-after-script", "--", "python3", "-B", application, part->role};
    char *words[MOST_WORDS] = {0};
    size_t count = 0;
    for (; part->options[count]; count++)
        words[count] = part->options[count];
    for (size_t i = 0; i < KF_COUNT(command); i++)
        words[count + i] = command[i];
    kf_say("demo %td of %zu: %s", part - PARTS + 1, KF_COUNT(PARTS), part->title);
    enum kf_exit status =
        kf_options_parse(&run, words, &error) ? kf_command_run(&run) : kf_fail_with(&error);
    if (status != KF_EXIT_ERROR && run.record)
        kf_say("the recording is %s; \"kafault report\" explains it again", run.record);
    kf_options_free(&run);
    free(application);
    return status;
}

enum kf_exit kf_command_demo(struct kf_options *options)
{
    struct kf_error error;
    if (options->operands.count) {
        kf_error_set(&error, "the demo takes no \"%s\"; see --help", options->operands.items[0]);
        return kf_fail_with(&error);
    }
    struct kf_options run = {"run", KF_COMMAND_RUN,
                             .record = options->record ? options->record : "kafault-demo.jsonl",
                             .html = options->html, .force = options->force || !options->record};
    for (const struct part *part = PARTS; part < PARTS + KF_COUNT(PARTS); part++) {
        enum kf_exit status = play(part, run);
        if (status != part->expected)
            return status == KF_EXIT_PASSED ? KF_EXIT_FAILED : status;
        run = (struct kf_options){"run", KF_COMMAND_RUN};
    }
    char *source = kf_data_path("launcher/ShippingService.java");
    kf_say("the bug and its fix are in %s. Now try your own service:", source);
    kf_say("  kafault run --local-cluster --feed TOPIC --sink stdout --instances 2 -s crash-member "
           "--stop-after-script -- COMMAND");
    free(source);
    return KF_EXIT_PASSED;
}
