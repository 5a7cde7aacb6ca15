# shellcheck shell=bash
# Bash completion for DFILE Tools. Source it, or let bash-completion load it.
#
# Each tool's --help gives its flags, and the kind of each flag's argument: DFILE completes from the
# catalog, FIELD... from the dfiles on the line, and a|b|c from itself. Anything else is a file name.

# _dfile_offer LEAD WORD: adds each line of stdin that starts with WORD, after LEAD. Names are
# data, so they are not given to compgen -W, which would expand them.
_dfile_offer() {
    local name
    while IFS= read -r name; do
        if [[ $name == "$2"* ]]; then
            printf -v name %q "$name"
            COMPREPLY+=("$1$name")
        fi
    done
}

# _dfile_read_help COMMAND: sets kinds[FLAG] for each flag, and $operand to the operands' kind.
_dfile_read_help() {
    local line option="^  (-.|  )[, ]{0,2}(--[a-z0-9-]+)?( ('[^']*'|[^ ]+))?(  |$)"
    while IFS= read -r line; do
        if [[ $line == *' DFILE...' ]]; then
            operand=DFILE
        elif [[ $line == example: ]]; then
            break
        elif [[ $line =~ $option ]]; then
            [[ ${BASH_REMATCH[1]} != -* ]] || kinds[${BASH_REMATCH[1]}]=${BASH_REMATCH[4]}
            [[ -z ${BASH_REMATCH[2]} ]] || kinds[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}
        fi
    done < <("$1" --help 2>/dev/null)
}

# _dfile_kind_at INDEX: sets $kind for that word. Bash makes --flag=value three words.
_dfile_kind_at() {
    local before=${COMP_WORDS[$1 - 1]}
    [[ $before != = ]] || before=${COMP_WORDS[$1 - 2]}
    kind=$operand
    [[ $before != -?* || -z ${kinds[$before]:-} ]] || kind=${kinds[$before]}
}

# _dfile_fields DFILE_INFO: prints the fields of the dfiles that the line names.
_dfile_fields() {
    local i kind
    for ((i = 1; i < ${#COMP_WORDS[@]}; i++)); do
        _dfile_kind_at "$i"
        [[ $kind != DFILE || ${COMP_WORDS[i]} == -* ]] || "$1" -f "${COMP_WORDS[i]}" 2>/dev/null
    done | sort -u
}

_dfile_complete() {
    local word=${COMP_WORDS[COMP_CWORD]} info=dfile_info kind operand=
    local -A kinds=()
    [[ $word != = ]] || word=
    [[ $1 != */* ]] || info=${1%/*}/dfile_info
    _dfile_read_help "$1"
    _dfile_kind_at "$COMP_CWORD"

    COMPREPLY=()
    if [[ $word == -* ]]; then
        _dfile_offer '' "$word" < <(printf '%s\n' "${!kinds[@]}")
    elif [[ $kind == DFILE ]]; then
        _dfile_offer '' "$word" < <("$info" -n 2>/dev/null)
    elif [[ $kind == FIELD* ]]; then
        _dfile_offer "${word%"${word##*,}"}" "${word##*,}" < <(_dfile_fields "$info")
    elif [[ $kind == *\|* && $kind != *FILE* ]]; then
        _dfile_offer '' "$word" <<<"${kind//|/$'\n'}"
    fi
}

complete -o default -F _dfile_complete dcat dfile2fixed dfile_agfunc dfile_apply \
    dfile_cache_create dfile_diff dfile_each dfile_exec dfile_flow dfile_info dfile_join \
    dfile_partition dfile_sort dfile_transform dfile_unique exec_log fixed2dfile nsplit
