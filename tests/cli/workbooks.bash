# Loaded by the tests of workbooks, after common.bash.

setup() {
    common_setup
    [[ $(dcat --version) != *'workbooks: none'* ]] || lacking libxlsxwriter-dev
}

workbooks() {
    "${PYTHON:-python3}" "$ROOT/tests/cli/workbooks.py" "$@"
}

# Debian's packages are for its own Python, which may not be the first in PATH.
need_openpyxl() {
    for PYTHON in python3 /usr/bin/python3; do
        ! "$PYTHON" -c 'import importlib.util as u; exit(not u.find_spec("openpyxl"))' || return 0
    done
    lacking openpyxl
}

# shows INPUT LINE...: as CSV, the input is exactly these lines.
shows() {
    dcat -o - -- "$1" | prints "${@:2}"
}

# part FILE NAME: prints a part of a workbook.
part() {
    python3 -c 'import sys, zipfile; print(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]).decode())' "$@"
}
