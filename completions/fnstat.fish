# fish completion for fnstat. completions/generate.awk fills in the two tables, and describes them.

set -g __fnstat_commands (string split \n -- '@COMMANDS@')
set -g __fnstat_options (string split \n -- '@OPTIONS@')

function __fnstat_command
    set -l words (commandline -opc)
    if contains -- "$words[2]" (string split -f 1 '|' -- $__fnstat_commands)
        echo $words[2]
    else
        echo count
    end
end

# Prints the operands before the cursor. Fails if the cursor is at an option's value.
function __fnstat_operands -a command
    set -l words (commandline -opc)[2..]
    test $command = count; or set -e words[1]
    set -l specs
    for row in (string match -- "$command|*" $__fnstat_options)
        echo $row | read -l -d '|' owner letter name value rest
        set -l spec (string trim -l -c / -- $letter/$name)
        switch $value
            case none
                set -a specs $spec
            case optional
                set -a specs "$spec=?"
            case '*'
                set -a specs $spec=+
        end
    end
    argparse --stop-nonopt $specs -- $words 2>/dev/null; or return 1
    for word in $argv
        string escape -- $word
    end
    return 0
end

# Options end at the measured command.
function __fnstat_takes_options -a command operands
    test (__fnstat_command) = $command; or return 1
    test $operands != command; and return 0
    not contains -- -- (commandline -opc); and not count (__fnstat_operands $command) >/dev/null
end

function __fnstat_wrapped -a command
    set -l before (__fnstat_operands $command); or return
    set -l typed (commandline -ct)
    set -q before[1]; or not string match -q -- '-*' $typed; or return
    complete -C (string join ' ' -- $before "$typed")
end

# The arguments are offered beside the events.
function __fnstat_events
    set -l typed (commandline -ct | string replace -r -- '^(--[a-z-]+=|-[a-z])' '')
    set -l chosen (string replace -r -- '[^,]*$' '' "$typed")
    set -l types hardware software cache pmu
    # There are thousands of tracepoints, so they wait for a first letter.
    test "$typed" = "$chosen"; or set -a types trace
    set -l fnstat (commandline -opc)[1]
    if command -q -- $fnstat
        for type in $types
            set -a argv (command $fnstat --list $type 2>/dev/null | string replace -r '^.*?]: ' '')
        end
    end
    printf '%s\n' "$chosen"$argv
end

complete -c fnstat -f
for row in $__fnstat_commands
    echo $row | read -l -d '|' command operands help
    set -l here -c fnstat -n "test (__fnstat_command) = $command"
    test $command = count; or complete -c fnstat -n 'test (count (commandline -opc)) = 1' -a $command -d $help
    switch $operands
        case command
            complete $here -a "(__fnstat_wrapped $command)"
        case program
            complete $here -F -a '(__fish_complete_command)'
        case folder
            complete $here -a '(__fish_complete_directories)'
        case file
            complete $here -F
    end

    for option in (string match -- "$command|*" $__fnstat_options)
        echo $option | read -l -d '|' owner letter name value words help
        set -l rule -c fnstat -n "__fnstat_takes_options $command $operands" -l $name -d $help
        test -z "$letter"; or set -a rule -s $letter
        switch $value
            case none optional
                complete $rule
            case file
                complete $rule -r -F
            case folder
                complete $rule -x -a '(__fish_complete_directories (commandline -ct | string replace -r -- "^--[a-z-]+=" ""))'
            case pid
                complete $rule -x -a '(__fish_complete_pids)'
            case user
                complete $rule -x -a '(__fish_complete_users)'
            case command
                complete $rule -x -a '(__fish_complete_command)'
            case events
                complete $rule -x -a "(__fnstat_events $words)"
            case '*'
                complete $rule -x -a "$words"
        end
    end
end
