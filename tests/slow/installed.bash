# What the tests of installing share. The tools under test are not in PATH.
load ../cli/common

setup() {
    local path=$PATH
    common_setup
    PATH=$path
}

# works PREFIX [BINDIR LIBDIR MANDIR]: with only what is there, the example job runs and C programs
# link.
works() {
    local examples=$1/share/dfile-tools/examples lib=${3:-$1/lib} flags
    export PATH=${2:-$1/bin}:/usr/bin:/bin PKG_CONFIG_LIBDIR=$lib/pkgconfig
    "$examples/billing/run" night 2000 >shown
    grep -q 'FAMILY  HOME' shown

    lines card 18 19 >cards.csv
    flags=$(pkg-config --cflags --libs where)
    eval "cc -o column \"\$examples/api/column.c\" $flags"
    ./column cards.csv card | prints 18 19
    flags=$(pkg-config --cflags --libs --static flow)
    eval "cc -static -o luhn \"\$examples/api/luhn.c\" $flags"
    ./luhn 18 19 | prints '19 x1'
    for call in dfile:dfile_open sexpr:sexpr_parse tbox:tbox_error; do
        printf '#include <%s.h>\nint main(void) { void *volatile f = %s; return !f; }\n' \
            "${call%:*}" "${call#*:}" >call.c
        eval "cc -o call call.c $(pkg-config --cflags --libs "${call%:*}")"
        ./call
    done

    [[ $(pkg-config --modversion dfile) == "$(dcat --version | awk 'NR == 1 { print $NF }')" ]]
    [[ $(cd "$1/include" && echo *) == 'dfile.h flow.h sexpr.h tbox.h where.h' ]]
    zgrep -q '^.Dt DFILE 3' "${4:-$1/share/man}"/man3/dfile_read.3*
    bash -c 'source "$0" && complete -p dfile_flow' "$1/share/bash-completion/completions/dfile_flow"
    [[ -z $(find -L "$1" ! -perm -444 -o -type l) ]]
}

is_dynamic() {
    readelf -d "$1" | grep -F '[libdfile.so.1]'
}
