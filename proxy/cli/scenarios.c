/* kafault scenarios: a scenario's opening comment is its manual, and its first line the summary. */
#include <stdlib.h>

#include "base/text.h"
#include "cli/commands.h"
#include "lua/script.h"
#include "process/paths.h"
#include "relay/clock.h"
#include "runner/console.h"

static void print_opening_comment(const char *path, bool only_first_line)
{
    FILE *file = fopen(path, "re");
    char line[512];
    while (file && fgets(line, sizeof line, file) && strncmp(line, "--", 2) == 0) {
        puts(kf_text_trim(line + 2));
        if (only_first_line)
            break;
    }
    if (file)
        fclose(file);
}

static bool print_arguments(const char *name, const char *path, struct kf_error *error)
{
    struct kf_analysis analysis = {0};
    struct kf_event_bus bus = {.now_ms = kf_now_ms};
    struct kf_faults faults = {&bus, &analysis.model};
    char *library = kf_data_path("scripts");
    struct kf_script_setup setup = {name,
                                    path,
                                    library,
                                    .base = kf_must(event_base_new()),
                                    .bus = &bus,
                                    .faults = &faults,
                                    .analysis = &analysis};
    struct kf_script *script = kf_script_load(&setup, error);
    char *usage = script ? kf_script_usage(script) : NULL;
    if (usage && *usage)
        printf("\nArguments, each given as -a KEY=VALUE:\n%s", usage);
    free(usage);
    kf_script_free(script);
    kf_faults_free(&faults);
    kf_analysis_free(&analysis);
    event_base_free(setup.base);
    free(library);
    return script != NULL;
}

static bool print_scenario(const char *name, bool in_full, struct kf_error *error)
{
    char *path = kf_find_script(name, error);
    if (!path)
        return false;
    if (!in_full)
        printf("%-25s", name);
    print_opening_comment(path, !in_full);
    bool printed = !in_full || print_arguments(name, path, error);
    free(path);
    return printed;
}

enum kf_exit kf_command_scenarios(struct kf_options *options)
{
    struct kf_error error;
    kf_names names = kf_scenario_names();
    bool printed = true;
    if (options->operands.count > 1)
        printed = KF_FAIL(&error, "name one scenario, or none to list them all");
    else if (options->operands.count)
        printed = print_scenario(options->operands.items[0], true, &error);
    for (size_t i = 0; printed && !options->operands.count && i < names.count; i++)
        printed = print_scenario(names.items[i], false, &error);
    kf_names_free(&names);
    return printed ? KF_EXIT_PASSED : kf_fail_with(&error);
}
