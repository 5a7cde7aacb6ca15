# check_example PAGE: runs the commands of a manual page's EXAMPLES, in the present directory, and
# compares what they print with the page. A command starts with "$ ", and takes in any <<'END' text.
check_example() {
    sed -n '/^\.Sh EXAMPLES/,$p' "$1" | sed 's/\\e/\\/g' | awk '
        /^\.Bd/ { inside = 1; next }
        /^\.Ed/ { inside = 0 }
        !inside { next }
        quoting { print >"commands"; quoting = $0 != "END"; next }
        sub(/^\$ /, "") { sub(/^cc /, "$CC "); print >"commands"; quoting = /<<.END.$/; next }
        { print }' >shown
    [[ -s shown ]]
    bash commands 2>&1 | diff -u shown -
}
