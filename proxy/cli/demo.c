/* kafault demo: an ordinary `kafault run`, with Kafka's own tools as the application. */
#include <stdlib.h>

#include "cli/commands.h"
#include "runner/console.h"
#include "process/paths.h"

enum kf_exit kf_command_demo(struct kf_options *options)
{
    struct kf_error error;
    if (options->operands.count) {
        kf_error_set(&error, "the demo takes no \"%s\"; see --help", options->operands.items[0]);
        return kf_fail_with(&error);
    }
    char *application = kf_data_path("launcher/demo_application.py");
    char *arguments[] = {
        "--local-cluster=3",
        "--script=kill-member",
        "--arg=members=3",
        "--stop-after-script",
        "--",
        "python3",
        "-B",
        application,
        NULL,
    };
    struct kf_options run = {
        "run",
        KF_COMMAND_RUN,        .record = options->record ? options->record : "kafault-demo.jsonl",
        .html = options->html, .force = options->force || !options->record,
    };
    enum kf_exit status =
        kf_options_parse(&run, arguments, &error) ? kf_command_run(&run) : kf_fail_with(&error);
    if (status != KF_EXIT_ERROR)
        kf_say("the recording is %s; \"kafault report\" explains it again", run.record);
    kf_options_free(&run);
    free(application);
    return status;
}
