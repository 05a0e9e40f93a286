#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "ctl/command.h"
#include "ctl/verbs.h"
#include "process/paths.h"
#include "runner/console.h"
#include "runner/output.h"

extern char **environ; /* NOLINT(readability-redundant-declaration) */

static const struct command {
    const char *name, *operands, *summary;
    enum kf_command bit;
    enum kf_exit (*run)(struct kf_options *options);
} COMMANDS[] = {
    {"run", "[options] -- COMMAND...", "Run a command through the proxy, and exit with the verdict",
     KF_COMMAND_RUN, kf_command_run},
    {"proxy", "[options]", "Serve until SIGINT or SIGTERM", KF_COMMAND_PROXY, kf_command_proxy},
    {"report", "[options] FILE...", "Explain a recording, or compare several", KF_COMMAND_REPORT,
     kf_command_report},
    {"check", "[options] FILE...", "Judge recordings, and exit with the verdict", KF_COMMAND_CHECK,
     kf_command_check},
    {"import", "[options] CAPTURE... -o RECORDING", "Make a recording from packet captures",
     KF_COMMAND_IMPORT, kf_command_import},
    {"replay", "[options] FILE... -- COMMAND...", "Make a recording happen again",
     KF_COMMAND_REPLAY, kf_command_replay},
    {"explore", "[options] -- COMMAND...", "Search for faults that break a command",
     KF_COMMAND_EXPLORE, kf_command_explore},
    {"ctl", "[options] VERB [ARGUMENT...] [KEY=VALUE...]", "Drive running proxies", KF_COMMAND_CTL,
     kf_command_ctl},
    {"scenarios", "[NAME]", "List the installed scenarios, or show one's arguments",
     KF_COMMAND_SCENARIOS, kf_command_scenarios},
    {"demo", "[options]", "Explain a rebalance, and catch a service that loses records",
     KF_COMMAND_DEMO, kf_command_demo},
};

static void describe_commands(FILE *out)
{
    fputs("kafault provokes, records and explains Kafka consumer-group rebalances.\n\n"
          "Usage: kafault COMMAND [options]\n\n",
          out);
    for (size_t i = 0; i < KF_COUNT(COMMANDS); i++)
        fprintf(out, "  %-10s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n\"kafault COMMAND --help\" lists a command's options.\n", out);
}

static enum kf_exit dispatch(const struct command *command, char **argv)
{
    struct kf_options options = {command->name, command->bit};
    struct kf_error error;
    enum kf_exit status = KF_EXIT_PASSED;
    if (!kf_options_parse(&options, argv + 2, &error)) {
        status = kf_fail_with(&error);
    } else if (options.help) {
        printf("Usage: kafault %s %s\n%s.\n\n", command->name, command->operands, command->summary);
        if (command->bit == KF_COMMAND_CTL)
            kf_verbs_describe(stdout);
        kf_options_describe(command->bit, stdout);
    } else {
        /* Should kafault be killed, nothing of an earlier run must pass for this one's. */
        const char *outputs[] = {options.report, options.html, options.junit, options.markdown,
                                 options.ready_file};
        for (size_t i = 0; i < KF_COUNT(outputs); i++)
            kf_remove_output(outputs[i]);
        status = command->run(&options);
    }
    if (status == KF_EXIT_ERROR && kf_console_failure()) {
        kf_remove_output(options.ready_file);
        kf_write_failure(&options, kf_console_failure());
    }
    kf_options_free(&options);
    return status;
}

/* Otherwise a socket or the recording could take a closed one's number, and be written to. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && errno == EBADF && open("/dev/null", O_RDWR) < 0)
            return;
}

int main(int argc, char **argv)
{
    static char help_option[] = "--help";
    fill_standard_descriptors();
    kf_paths_set_program(argv[0]);
    for (int i = 1; i < argc; i++)
        kf_secrets_learn(argv[i]);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "KAFAULT_", strlen("KAFAULT_")) == 0)
            kf_secrets_learn(*variable);
    if (argc < 2) {
        describe_commands(stderr);
        return KF_EXIT_ERROR;
    }
    if (strcmp(argv[1], "help") == 0 && argc == 3) {
        argv[1] = argv[2];
        argv[2] = help_option;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        describe_commands(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
        printf("kafault %s (Kafka protocol %s)\n", PACKAGE_VERSION, KF_KAFKA_VERSION);
        return 0;
    }
    if (argv[1][0] == '-') {
        kf_say("a command comes before the options, as in: kafault run %s ...", argv[1]);
        return KF_EXIT_ERROR;
    }
    const char *names[KF_COUNT(COMMANDS)];
    for (size_t i = 0; i < KF_COUNT(COMMANDS); i++)
        names[i] = COMMANDS[i].name;
    struct kf_error error;
    int index = kf_choose(argv[1], names, KF_COUNT(names), "command", &error);
    return (int)(index < 0 ? kf_fail_with(&error) : dispatch(&COMMANDS[index], argv));
}
