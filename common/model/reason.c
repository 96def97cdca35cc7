// The one table of what each reason means, and what to do next. The terminal and the page show it.
#include "common/model/reason.h"

#include <string.h>

const struct reason_info reason_infos[REASON_COUNT] = {
    [REASON_UNCHANGED] = {"unchanged", URGENCY_IF_HOT, "Left unchanged",
                          "No profile covers it, or bfarm found nothing to gain in it.",
                          "Read the file's own reason. `bfarm inspect FILE PROFILE` tells more."},
    [REASON_NO_PROFILE] =
        {"no-profile", URGENCY_IF_HOT, "No profile saw it run",
         "Without a profile there is no telling which code to move. Most files of a system are "
         "like this.",
         "Nothing, unless it matters to you: then record while it works, or run it in \"train\"."},
    [REASON_NOT_TRAINED] =
        {"not-trained", URGENCY_IF_HOT, "Training did not run it",
         "No command of \"train\" loaded it, so it has no profile.",
         "If it matters to you, add a command that runs it by its path under \"root\"."},
    [REASON_CANNOT_TRAIN] =
        {"cannot-train", URGENCY_IF_HOT, "Training cannot run it",
         "It is for another processor, or another file takes its place where the commands run.",
         "Record it on a machine where it runs, and name that in \"profiles\"."},
    [REASON_UNFIT_PROFILE] =
        {"unfit-profile", URGENCY_IF_HOT, "The profile does not fit this build",
         "It was recorded on a build that differs too much, or that cannot be found.",
         "Record again on this build, or list the recorded one among \"profiles\"."},
    [REASON_COMPILER_PROFILE] =
        {"compiler-profile", URGENCY_IF_HOT, "Not optimized, since plain samples cannot improve it",
         "Its compiler laid it out from a profile already, and only exact counts or branch records "
         "tell more than that one did.",
         "Add a \"train\" command that runs it, or record on a machine that has branch records."},
    [REASON_RUNS_BRIEFLY] =
        {"runs-briefly", URGENCY_IF_HOT, "It runs too briefly",
         "Each process pays to map new code, and these processes end before that is repaid.",
         "If its real jobs are longer than those of \"train\", train with a longer one."},
    [REASON_NO_FUNCTIONS] =
        {"no-functions", URGENCY_IF_HOT, "No function can be found in it",
         "bfarm finds code by unwind records and sized symbols, and it has neither.",
         "Build it with -fasynchronous-unwind-tables, or submit it unstripped."},
    [REASON_NO_HOT_FUNCTION] =
        {"no-hot-function", URGENCY_IF_HOT, "No function has enough of its profile",
         "The few counts lie outside its functions, or are spread too thinly for any copy to pay.",
         "Record for longer, or run it in \"train\"."},
    [REASON_ALL_SKIPPED] = {"all-skipped", URGENCY_NEVER, "Every function that ran is skipped",
                            "Their copies would be unsafe, or would gain nothing.",
                            "Nothing. Each skipped function has its own reason."},
    [REASON_EXCLUDED] = {"excluded", URGENCY_NEVER, "The manifest excludes it",
                         "An entry of \"overrides\" says so.",
                         "Remove that entry to have it optimized."},
    [REASON_DEBUG_FILE] = {"debug-file", URGENCY_NEVER, "It is a separate debug file",
                           "It holds no code, and follows the file that it describes.", "Nothing."},
    [REASON_DUPLICATE] =
        {"duplicate", URGENCY_NEVER, "Another package is the same",
         "A repository can list only one package of a name, version and architecture.",
         "Remove one of them from \"images\"."},
    [REASON_SMALL_GAIN] =
        {"small-gain", URGENCY_IF_HOT, "It is not worth a release",
         "The estimated gain is below \"least_gain\", so clients are spared the download.",
         "Record for longer, or lower \"least_gain\"."},
    [REASON_RELEASE_KEPT] =
        {"release-kept", URGENCY_NEVER, "Its package keeps its release",
         "The new profile is not clearly better than the one that the release was made from.",
         "Nothing."},
    [REASON_NOT_INSTALLABLE] =
        {"not-installable", URGENCY_IF_HOT, "Clients could not install it",
         "Another package, or the same one for another architecture, rules out a new version.",
         "Add the package that its reason names to \"images\", or narrow \"architectures\"."},
    [REASON_ROLLED_BACK] = {"rolled-back", URGENCY_IF_HOT, "It is rolled back",
                            "A package stays where a rollback put it.",
                            "Run `bfarm rollback --resume` once the cause is mended."},
    [REASON_IDLE_PACKAGE] = {"idle-package", URGENCY_NEVER, "None of its files was rewritten",
                             "So the package needs no new version.",
                             "Nothing. Each of its files has its own reason."},
    [REASON_PACKAGE_WITHHELD] = {"package-withheld", URGENCY_IF_HOT, "Its package is not released",
                                 "A file goes out only with its package or container image.",
                                 "See to the reason that the package has."},
    [REASON_UNCHECKED] =
        {"unchecked", URGENCY_IF_HOT, "Withheld, since no check ran it",
         "With \"require_check\", only outputs that a check has opened are published.",
         "Add a command that runs it to \"check\"."},
    [REASON_SLOWER] =
        {"slower", URGENCY_ALWAYS, "Held back, since it made a command slower",
         "\"measure\" timed its output against the original, and the output lost.",
         "Record or train on work more like that command's, or exclude it in \"overrides\"."},

    [REASON_REFUSED] = {"refused", URGENCY_IF_HOT, "Refused",
                        "It is sound, but a rewritten file might not work.",
                        "Follow the file's own reason, or exclude it in \"overrides\"."},
    [REASON_OWN_RUNTIME] =
        {"own-runtime", URGENCY_IF_HOT, "Refused, since it relies on where its code lies",
         "Its runtime knows code or data by address, and would not know the copies.",
         "It cannot be optimized. Exclude it in \"overrides\" to hear no more of it."},
    [REASON_SEALED] = {"sealed", URGENCY_IF_HOT, "Refused, since its bytes must not change",
                       "It is signed, checks its own bytes, or carries data that it finds by its "
                       "place in the file.",
                       "Submit it from before it is signed, summed or added to."},
    [REASON_HOW_BUILT] = {"how-built", URGENCY_IF_HOT, "Refused for the way it was built",
                          "Its profiling, backtraces or unwinding would not cover the copies.",
                          "Build it again as the file's own reason says."},
    [REASON_PACKED] = {"packed", URGENCY_IF_HOT, "Refused, since it is packed or has no sections",
                       "bfarm needs section headers and plain code.",
                       "Submit it from before the packer or sstrip."},
    [REASON_ALREADY_OUTPUT] = {"already-output", URGENCY_IF_HOT,
                               "Refused, since it is an output of bfarm",
                               "Only originals are rewritten. A profile that was recorded on an "
                               "output serves its original.",
                               "Name the original in \"images\"."},
    [REASON_OTHER_KIND] = {"other-kind", URGENCY_IF_HOT,
                           "Refused, since bfarm does not rewrite its kind",
                           "It is no 64-bit program or library for a processor that bfarm knows, "
                           "or a package that cannot be rebuilt.",
                           "Nothing, unless the file's own reason names another file to submit."},
    [REASON_LAYOUT] = {"layout", URGENCY_IF_HOT, "Refused, since the new code cannot be added",
                       "Its layout leaves no room, or the output would pass a limit of the loader.",
                       "Follow the file's own reason, or exclude it in \"overrides\"."},

    [REASON_FAILED] = {"failed", URGENCY_ALWAYS, "Failed", "bfarm could not finish it.",
                       "Mend what the file's own reason names, and run again. If the file is "
                       "sound, report it as a bug in bfarm."},
    [REASON_DAMAGED] = {"damaged", URGENCY_ALWAYS, "Failed, since it is damaged",
                        "It is cut short or malformed, or is not what the manifest takes it for.",
                        "Install or download it again, or exclude it in \"overrides\"."},
    [REASON_SYSTEM_ERROR] = {"system-error", URGENCY_ALWAYS,
                             "Failed, since it could not be read or written",
                             "The system refused: the file is missing or forbidden, or space, "
                             "memory or descriptors ran out.",
                             "Mend what the file's own reason names, and run again."},
    [REASON_INPUT_CHANGED] = {"input-changed", URGENCY_ALWAYS,
                              "Failed, since it changed during the run",
                              "Something, such as an upgrade, wrote to it while bfarm was reading.",
                              "Run again, at a time when nothing is installed."},
    [REASON_COMMAND_FAILED] = {"command-failed", URGENCY_ALWAYS,
                               "Failed, since a command did not pass",
                               "A command of \"train\", \"check\" or \"measure\" failed, and "
                               "leaving functions out did not help.",
                               "Read the log that the file's own reason names. Exclude the file in "
                               "\"overrides\" until that is mended."},
    [REASON_RUN_STOPPED] =
        {"run-stopped", URGENCY_ALWAYS, "The run stopped",
         "An error that concerns the whole batch kept these outputs from being published.",
         "Mend that error, and run again."},
    [REASON_NOT_PUBLISHED] = {"not-published", URGENCY_ALWAYS,
                              "Failed, since its output could not be published",
                              "The output was made, but it or its package could not be written.",
                              "Mend what the file's own reason names, and run again."},

    [REASON_NOT_IN_BATCH] = {"not-in-batch", URGENCY_IF_HOT, "Hot, but not in the batch",
                             "The profiles saw it run, and \"images\" does not name it.",
                             "Add it, or its package, to \"images\"."},
    [REASON_THIN_PROFILE] =
        {"thin-profile", URGENCY_IF_HOT, "The profile is thin",
         "So few samples miss code that matters, and less of the file is moved.",
         "Record for longer or on more hosts, or run it in \"train\"."},
    [REASON_BLAMED] = {"blamed", URGENCY_ALWAYS,
                       "A command failed until some functions were left out",
                       "The output is published without their copies.",
                       "If the command is reliable, report it as a bug in bfarm, with the log."},
    [REASON_FAULT] =
        {"fault", URGENCY_ALWAYS, "bfarm could not copy some functions",
         "A worker crashed, or a copy failed verification. The output is sound without them.",
         "Report it as a bug in bfarm, with the file."},
    [REASON_RUN_WARNING] = {"run-warning", URGENCY_ALWAYS, "Warnings about the run",
                            "They concern the manifest, the profiles or the batch as a whole.",
                            "Mend what each of them names, before the next run."},
    [REASON_FILE_WARNING] = {"file-warning", URGENCY_ALWAYS, "Warnings about files",
                             "They mostly concern debug data or permissions.",
                             "Read them before you put these files into use."},
};

#define REPORT_THE_BUG "Report it as a bug in bfarm, with the file."
#define LOSES_NOTHING "Nothing. No time is lost."

// skip.h explains them. Those that are absent here are skipped because a copy would be unsafe.
static const char *const skip_steps[SKIP_REASON_COUNT] = {
    [SKIP_UNDECODABLE] =
        "If it is hot and holds only ordinary instructions, report it as a bug in bfarm.",
    [SKIP_TEXT_RELOCATION] = "Build the file from position-independent code.",
    [SKIP_PATCHED_AT_RUN_TIME] =
        "If nothing traces or patches it, build it without room for patches.",
    [SKIP_OUT_OF_REACH] = "Nothing. The file is too large for this function to be moved.",
    [SKIP_TOO_LARGE] = "If it is hot, split it in the source.",
    [SKIP_EXCLUDED] =
        "Take it out of \"overrides\", or read the log of the command that failed with it.",
    [SKIP_NOT_VERIFIED] = REPORT_THE_BUG,
    [SKIP_WORKER_CRASH] = REPORT_THE_BUG,
    [SKIP_NOTHING_TO_GAIN] = LOSES_NOTHING,
    [SKIP_CALLS_INDEX] = LOSES_NOTHING,
    [SKIP_ASKS_PROCESSOR] = LOSES_NOTHING,
};

enum reason_code reason_named(const char *name) {
  for (enum reason_code code = REASON_NONE + 1; name && code < REASON_COUNT; code++)
    if (!strcmp(name, reason_infos[code].name))
      return code;
  return REASON_NONE;
}

const char *step_for_skip(enum skip_reason reason) {
  return skip_steps[reason]
             ? skip_steps[reason]
             : "Nothing. A copy could break the program, so the original goes on running.";
}
