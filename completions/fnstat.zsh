#compdef fnstat
# zsh completion for fnstat. completions/generate.awk fills in the two tables, and describes them.

local commands_table='@COMMANDS@'
local options_table='@OPTIONS@'

# The last arguments, after a lone -, are offered beside the events.
_fnstat_events() {
    local type expl
    local -a names=(${@[${@[(I)-]}+1,-1]})
    compset -P '*,'
    # There are thousands of tracepoints, so they wait for a first letter.
    for type in hardware software cache pmu ${PREFIX:+trace}; do
        names+=(${${(f)"$(_call_program events $fnstat --list $type 2>/dev/null)"}#*\]: })
    done
    _wanted events expl event compadd -q -S , -a names
}

# _pids knows only the processes of this terminal.
_fnstat_pids() {
    compadd "$@" - /proc/<->(:t)
}

local fnstat=$words[1] command=count operands row help action
local curcontext=$curcontext state state_descr line ret=1
local -a field subcommands specs
local -A opt_args actions=(
    text ' ' optional ' ' file _files folder '_files -/' pid _fnstat_pids user _users
    command _cmdstring
)

for row in ${(f)commands_table}; do
    field=("${(@s:|:)row}")
    if [[ $field[1] == count ]]; then
        operands=$field[2]
    elif [[ $CURRENT -gt 2 && $words[2] == $field[1] ]]; then
        command=$field[1] operands=$field[2]
    else
        subcommands+=("$field[1]:$field[3]")
    fi
done
if [[ $command != count ]]; then
    shift words
    ((CURRENT--))
    subcommands=()
    curcontext=${curcontext%:*:*}:fnstat-$command:
fi

for row in ${(M)${(f)options_table}:#$command\|*}; do
    field=("${(@s:|:)row}")
    help="[${${(j:|:)field[6,-1]}//(#m)[][:]/\\$MATCH}]"
    case $field[4] in
    none) specs+=("*--$field[3]$help" ${field[2]:+"*-$field[2]$help"}); continue ;;
    optional) specs+=("*--$field[3]=-$help::$field[3]: "); continue ;;
    choice) action="($field[5])" ;;
    events) action="_fnstat_events - $field[5]" ;;
    *) action=$actions[$field[4]] ;;
    esac
    specs+=("*--$field[3]=$help:$field[3]:$action" ${field[2]:+"*-$field[2]+$help:$field[3]:$action"})
done

case $operands in
command) specs+=('(-)1:command:->program' '(-)*::argument:->argument') ;;
program) specs+=('1:binary:_alternative "files:file:_files" "commands:command:_command_names -e"' '2:pattern: ') ;;
folder) specs+=('1:directory:_files -/') ;;
file) specs+=('*:file:_files') ;;
esac

_arguments -C -s -S : $specs && ret=0
case $state in
program)
    ((CURRENT == 2 && $#subcommands)) && _describe -t subcommands subcommand subcommands && ret=0
    _command_names -e && ret=0
    ;;
argument) _normal && ret=0 ;;
esac
return ret
