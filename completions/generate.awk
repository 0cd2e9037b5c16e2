# Fills in a completion script from fnstat's own --help, so that the two cannot differ.
#
#   FNSTAT=build/fnstat awk -f completions/generate.awk completions/fnstat.bash
#
# @COMMANDS@ becomes lines of   command|operands|help
# @OPTIONS@ becomes lines of    command|letter|name|value|words|help
#
# The command is "count" where there is no subcommand. Operands are command, program, file, folder
# or none. A value is none, optional, text, file, folder, pid, user, command, choice (one of the
# words) or events (a list of events and of the words).

BEGIN {
    describe("count", "")
    if (!subcommand_count)
        fail("it names no subcommand")
    for (i = 1; i <= subcommand_count; i++)
        describe(subcommands[i], subcommands[i])
}

{ print filled(filled($0, "@COMMANDS@", commands), "@OPTIONS@", options) }

function fail(why) {
    print "cannot make completions from the help of " ENVIRON["FNSTAT"] ": " why >"/dev/stderr"
    exit 1
}

# The marker stands between single quotes, and all three shells read '\'' as one.
function filled(line, marker, rows,    at, parts, count, i, text) {
    if (!(at = index(line, marker)))
        return line
    count = split(substr(rows, 2), parts, "'")
    for (i = 1; i <= count; i++)
        text = text (i > 1 ? "'\\''" : "") parts[i]
    return substr(line, 1, at - 1) text substr(line, at + length(marker))
}

function describe(command, word,    run, line, lines, count, i, prose, metrics) {
    run = "\"$FNSTAT\" " word " --help"
    while ((run | getline line) > 0)
        lines[++count] = line
    if (close(run) != 0 || lines[1] !~ /^Usage: /)
        fail(word " --help failed")

    for (i = 2; i <= count; i++) {
        if (word == "" && lines[i] ~ /^ +fnstat [a-z]/)
            add_subcommands(lines[i])
        if (lines[i] ~ /^[^ ]/)
            prose = prose lines[i] " "
        if (lines[i] == "Metrics:")
            while (lines[i + 1] ~ /^  /)
                metrics = metrics substr(lines[++i], 2)
    }
    sub(/[.:] .*/, "", prose)
    commands = commands "\n" command "|" operands_of(lines[1]) "|" prose
    for (i = 2; i <= count; i++)
        if (lines[i] ~ /^  (-[A-Za-z],|   ) --[a-z]/)
            options = options "\n" command "|" option_row(lines[i], metrics)
}

# As in "fnstat run | attach | report    sample ...".
function add_subcommands(line,    words, at) {
    split(line, words, " ")
    for (at = 2; at == 2 || words[at - 1] == "|"; at += 2)
        subcommands[++subcommand_count] = words[at]
}

function operands_of(usage) {
    if (usage ~ /COMMAND|CLIENT/) return "command"
    if (usage ~ /BINARY/) return "program"
    if (usage ~ /DIR/) return "folder"
    return usage ~ /BASE|FILE/ ? "file" : "none"
}

function option_row(line, metrics,    letter, name, value, help) {
    letter = substr(line, 3, 1) == "-" ? substr(line, 4, 1) : ""
    line = substr(line, length("  -x, --") + 1)
    match(line, /^[a-z0-9-]+/)
    name = substr(line, 1, RLENGTH)
    help = substr(line, RLENGTH + 1)
    if (match(help, /^(\[=[A-Z]+\]| '?[A-Z][A-Z,]*'?)/)) {
        value = substr(help, 1, RLENGTH)
        help = substr(help, RLENGTH + 1)
    }
    sub(/^ +/, "", help)
    return letter "|" name "|" value_and_words(name, value, help, metrics) "|" help
}

function value_and_words(name, value, help, metrics,    words) {
    # --exact counts these where --list does not offer them.
    words = "instructions branch-instructions"

    if (value == "") return "none|"
    if (value ~ /=/) return "optional|"
    if (value ~ /FILE/) return "file|"
    if (value ~ /DIR/) return "folder|"
    if (value ~ /PID/) return "pid|"
    if (value ~ /COMMAND/) return "command|"
    if (name == "user") return "user|"
    if (name == "metrics") return "events|" substr(metrics, 2)
    if (name == "sort-key") return "events|" words " region calls time-elapsed"
    if (value ~ /A,B/) return "events|" words
    if (!match(help, /([a-z]+, )+[a-z]+ or [a-z]+$/)) return "text|"
    words = substr(help, RSTART)
    gsub(/, | or /, " ", words)
    return "choice|" words
}
