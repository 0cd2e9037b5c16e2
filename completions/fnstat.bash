# shellcheck shell=bash
# bash completion for fnstat. completions/generate.awk fills in the two tables, and describes them.
# The bash-completion package is needed only to complete the measured command's own arguments.

_fnstat_commands='@COMMANDS@'
_fnstat_options='@OPTIONS@'

# Sets `words` to those up to the cursor, joined again where bash broke them at = or :, and `starts`
# to where each is in COMP_WORDS.
_fnstat_split() {
    local rest=${COMP_LINE:0:COMP_POINT} blanks piece i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        blanks=${rest%%[![:space:]]*}
        rest=${rest#"$blanks"}
        piece=${rest:0:${#COMP_WORDS[i]}}
        rest=${rest#"$piece"}
        if [[ $blanks ]] || ((i == 0)); then
            words+=("$piece") starts+=("$i")
        else
            words[-1]+=$piece
        fi
    done
}

# Sets `value` and `choices` for a word such as --engine, --eng or -se, or `value` to none.
_fnstat_look_up() {
    local owner letter name kind list flags='' pattern
    value=none choices=''
    while IFS='|' read -r owner letter name kind list _; do
        [[ $owner == "$command" ]] || continue
        [[ $kind == none ]] && flags+=$letter
        if [[ $1 == --?* && --$name == "$1"* || $1 != --* && $letter && $1 == *"$letter" ]]; then
            value=$kind choices=$list
            [[ --$name == "$1" ]] && break
        fi
    done <<<"$_fnstat_options"
    pattern="^-[$flags]*.\$" # in -rsome, the e is part of a value
    [[ $1 == --* || $1 =~ $pattern ]] || value=none
}

# Offers those of its arguments that complete $typed. Readline replaces only $tail of the word.
_fnstat_offer() {
    local candidate whole=${words[-1]//[\'\"]/}
    for candidate; do
        [[ $candidate == "$typed"* ]] || continue
        candidate=${whole%"$typed"}$candidate
        COMPREPLY+=("${candidate#"${whole%"$tail"}"}")
    done
}

_fnstat_offer_lines() {
    local lines
    mapfile -t lines
    _fnstat_offer "${lines[@]}"
}

_fnstat_events() {
    local type
    # There are thousands of tracepoints, so they wait for a first letter.
    for type in hardware software cache pmu ${typed:+trace}; do
        "${words[0]/#\~/$HOME}" --list "$type" 2>/dev/null
    done | sed 's/^[^]]*]: //'
}

_fnstat_programs() {
    [[ $typed == */* ]] && compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$tail")
}

# Completes $typed as a value or an operand of the kind $1.
_fnstat_complete_as() {
    local processes
    case $1 in
    file) compopt -o default ;;
    folder) compopt -o dirnames ;;
    command) _fnstat_programs ;;
    program) [[ $typed == */* ]] || _fnstat_programs; compopt -o default ;;
    user) _fnstat_offer_lines < <(compgen -u) ;;
    pid) processes=(/proc/[0-9]*); _fnstat_offer "${processes[@]#/proc/}" ;;
    choice) _fnstat_offer_lines <<<"${choices// /$'\n'}" ;;
    events)
        typed=${typed##*,}
        _fnstat_offer_lines < <(echo "${choices// /$'\n'}" && _fnstat_events)
        ;;
    esac
}

# The measured command starts at words[$1].
_fnstat_wrapped() {
    if declare -F _comp_command_offset >/dev/null; then
        _comp_command_offset "${starts[$1]}"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "${starts[$1]}"
    else
        compopt -o default
    fi
}

_fnstat() {
    local tail=$2 words=() starts=() command=count subcommands=() at=1
    local typed operands name kind value choices options_ended=''
    COMPREPLY=()
    _fnstat_split
    typed=${words[-1]//[\'\"]/}

    while IFS='|' read -r name kind _; do
        if [[ $name == count ]]; then
            operands=$kind
        elif [[ ${#words[@]} -gt 2 && ${words[1]} == "$name" ]]; then
            command=$name operands=$kind at=2
        else
            subcommands+=("$name")
        fi
    done <<<"$_fnstat_commands"

    for (( ; at < ${#words[@]} - 1; at++)); do
        if [[ $options_ended || ${words[at]} != -?* ]]; then
            [[ $operands == command ]] && { _fnstat_wrapped "$at"; return; }
        elif [[ ${words[at]} == -- ]]; then
            options_ended=yes
        else
            _fnstat_look_up "${words[at]}"
            [[ $value == none || $value == optional ]] && continue
            ((++at == ${#words[@]} - 1)) && { _fnstat_complete_as "$value"; return; }
        fi
    done

    if [[ ! $options_ended && $typed == --*=* ]]; then
        _fnstat_look_up "${typed%%=*}"
        typed=${typed#*=}
        _fnstat_complete_as "$value"
    elif [[ ! $options_ended && $typed == -* ]]; then
        _fnstat_offer_lines < <(sed -n "s/^$command|[^|]*|\([^|]*\).*/--\1/p" <<<"$_fnstat_options")
    elif ((at == 1)); then
        _fnstat_offer "${subcommands[@]}"
        [[ ! $typed ]] || _fnstat_programs
    else
        _fnstat_complete_as "$operands"
    fi
}

complete -F _fnstat fnstat
