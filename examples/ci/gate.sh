#!/bin/sh
# Fails when a change makes a program run more instructions, and prints Markdown for a pull request.
# The counts are exact, so it works on a noisy virtual machine with no hardware counters.
set -eu

usage() {
    cat <<'END'
Usage: gate.sh [OPTIONS] BASE_PROGRAM NEW_PROGRAM [ARG...]
       gate.sh [OPTIONS] -c COMMIT -b BUILD PROGRAM [ARG...]

  -l PCT     the limit (1)
  -r REGION  gate this function, not the whole program; repeatable
  -n RUNS    how often each program runs (3), so that counts which vary are noticed
  -c COMMIT  the base is this commit, and the new program is the working tree's
  -b BUILD   a shell command that builds PROGRAM; both are relative to this directory

FNSTAT names fnstat, if it is not on the PATH. The status is 0 within the limit, 1 for a
regression, 2 if it cannot be told, and 125 if a build, a run or fnstat fails.
END
}

fail() {
    printf 'gate.sh: %s\n' "$1" >&2
    exit 125
}

absolute() {
    case $1 in
    /*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$PWD/$1" ;;
    esac
}

# The base is built in a copy, so the working tree and the repository stay as they are.
build_both() {
    top=$(git rev-parse --show-toplevel) || fail "-c needs a git repository"
    id=$(git rev-parse --quiet --verify --end-of-options "$commit^{commit}") ||
        fail "there is no commit $commit here; a shallow clone may lack it"
    base_directory=$work/tree/$(git rev-parse --show-prefix)
    { git clone --quiet --shared --no-checkout "$top" "$work/tree" &&
        git -C "$work/tree" checkout --quiet --detach "$id"; } || fail "cannot check out $commit"
    (cd "$base_directory" && sh -c "$build") >&2 || fail "the base does not build"
    sh -c "$build" >&2 || fail "the new program does not build"
}

# measure NAME PROGRAM [ARG...]
# Both run under one path, since its length changes what the loader does. LD_BIND_NOW keeps the
# binding of symbols out of whichever function happens to call them first.
measure() {
    name=$1
    if [ ! -f "$2" ] || [ ! -x "$2" ]; then
        fail "$2 is not a program"
    fi
    ln -sf "$2" "$link" || fail "cannot link to $2"
    shift 2
    set -- -- "$link" "$@"
    while IFS= read -r region; do
        [ -z "$region" ] || set -- -r "$region" "$@"
    done <<END
$regions
END
    LD_BIND_NOW=1 "$fnstat" cycle --exact -e instructions --warmup 0 -n "$runs" \
        --tsv "$work/$name" "$@" </dev/null || fail "the $name program could not be measured"
}

limit=1 runs=3 regions='' commit='' build=''
while getopts l:r:n:c:b:h option; do
    case $option in
    l) limit=$OPTARG ;;
    r) regions="$OPTARG
$regions" ;;
    n) runs=$OPTARG ;;
    c) commit=$OPTARG ;;
    b) build=$OPTARG ;;
    h) usage && exit ;;
    *) fail "see gate.sh -h" ;;
    esac
done
shift $((OPTIND - 1))

fnstat=$(command -v "${FNSTAT:-fnstat}") || fail "fnstat is not on the PATH; set FNSTAT"
fnstat=$(absolute "$fnstat")
work=$(mktemp -d) || fail "cannot make a temporary directory"
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

if [ -n "$commit$build" ]; then
    if [ -z "$commit" ] || [ -z "$build" ] || [ $# -lt 1 ]; then
        fail "-c, -b and a program go together; see gate.sh -h"
    fi
    case $1 in /*) fail "$1 would be the same file for both: give a relative path" ;; esac
    build_both
    base=$base_directory$1 new=$(absolute "$1")
    shift
else
    [ $# -ge 2 ] || fail "give the base program and the new one; see gate.sh -h"
    base=$(absolute "$1") new=$(absolute "$2")
    shift 2
fi

mkdir "$work/bin" || fail "cannot write to $work"
link=$work/bin/${new##*/}
measure base "$base" "$@"
measure new "$new" "$@"

# A region that is named in full must be entered, but not each function that a glob matches.
set -- --ignore-idle -r '*'
while IFS= read -r region; do
    case $region in
    '' | *[*?[]*) ;;
    *) set -- "$@" -r "$region" ;;
    esac
done <<END
$regions
END

status=0
(cd "$work" && "$fnstat" diff base new --fail-above "$limit" --markdown "$@") || status=$?
exit "$status"
