#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2034 # a name with $( is data; the completion reads COMP_*
load common

setup() {
    common_setup
    # shellcheck source=../../completion/dfile.bash
    source "$ROOT/completion/dfile.bash"
    plain usage sub started state
    plain users name
    plain rates plan
}

# offers EXPECTED WORD...: what is offered for the last word but any after a lone ^.
offers() (
    trap - DEBUG # bats would trace each line, slowly
    local line=("${@:2}") got
    COMP_WORDS=() COMP_CWORD=$((${#line[@]} - 1))
    for word in "${line[@]}"; do
        if [[ $word == ^ ]]; then COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); else COMP_WORDS+=("$word"); fi
    done
    _dfile_complete "$2"
    got=$(lines "${COMPREPLY[@]}" | sort | paste -s -d ' ')
    echo "${line[*]}: $got"
    [[ $got == "$1" ]]
)

@test "every tool is completed, with every flag of its help" {
    for directory in "$ROOT"/utils/*; do
        tool=${directory##*/}
        [[ $tool != common ]] || continue
        complete -p "$tool"
        offers "$("$tool" --help | sed '/^example:/,$d' | grep -oE '^  -.(, --[^ ]+)?|^      --[^ ]+' |
            tr -s ', ' '\n' | grep . | sort | paste -s -d ' ')" "$tool" -
    done
    offers '--input --input-filter' dfile_sort --in
}

@test "dfile names come from the catalog, where a dfile is due" {
    offers 'usage users' dcat -h us
    offers 'rates usage users' dfile_sort -i ''
    offers rates dfile_sort --output = r
    offers 'rates usage users' dfile_sort --output =
    offers '' dfile_sort -c us
    offers '' dcat -x us
    offers '' dcat -e us
    offers rates dfile_flow --rejects-table r
}

@test "fields come from the dfiles anywhere on the line" {
    offers 'started state' dfile_sort -i usage -k st
    offers 'sub,started sub,state' dfile_sort -k sub,st ^ -i usage
    lines id,note >file.csv
    offers 'id name note' dcat users file.csv -f ''
    offers '' dcat absent -f ''
}

@test "a choice offers its alternatives" {
    offers 'H I M Q S' dfile_sort -a ''
}

@test "names are quoted, and nothing is run to find them" {
    lines 'a b,$(touch ran)' >odd.csv
    offers '\$\(touch\ ran\) a\ b' dcat odd.csv -f ''
    echo 'listed:::::touch ran:csv,header,command' >>dfile.cfg
    offers '' dcat listed -f ''
    [[ ! -e ran ]]
}
