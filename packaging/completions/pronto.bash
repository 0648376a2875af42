# shellcheck shell=bash
# Completes pronto's options, and leaves file names to the shell.

_pronto() {
    local word=${COMP_WORDS[COMP_CWORD]} earlier
    local options='--home -jar -cp -classpath --class-path -p --module-path -m --module --source
        --add-modules --add-opens --add-exports --add-reads --patch-module --limit-modules --upgrade-module-path
        --enable-native-access --enable-preview --list-modules --describe-module --validate-modules --dry-run
        -ea -da -esa -dsa -verbose -Xms -Xmx -Xss -Xshare:off -XshowSettings
        -version --version -showversion --help --help-extra'
    # What follows the jar or the module belongs to the program.
    for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case $earlier in -jar | -m | --module) return ;; esac
    done
    if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    fi
}

complete -o default -F _pronto pronto
