# For completion_test.c. Ctrl-T inserts every completion, and moves the line to the file `line`.
fpath=($PWD/prefix/share/zsh/site-functions $fpath)
autoload -U compinit
compinit -u -d $PWD/zcompdump
_tool() { compadd -- --tools-own }
compdef _tool fnstat-tool

zle -C insert-all complete-word _insert_all
_insert_all() {
    _main_complete
    compstate[insert]=all
    compstate[list]=
}
hand-over() {
    zle insert-all
    print -r -- $BUFFER >line
    BUFFER=
    print '<handed over>' >/dev/tty
}
zle -N hand-over
bindkey -e '^T' hand-over
PS1='<prompt>'
