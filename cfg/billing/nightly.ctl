; The billing run. It expects CFGPATH to be this directory, and MONTH to be such as 2026-03.
; Run again, it repeats only the steps whose files have changed. It posts once, whatever stops it:
; to post corrected invoices, give -f post, or a new run id.
( job billing
    ( setenv ( VAT 0.25 ) ( DFILE_STRICT 1 ) )

    ( step bill
        ( exec dfile_flow -c ${CFGPATH}/bill.flow )
        ( reads in/* )
        ( writes out/rated.csv.gz out/suspense.csv out/duplicate.csv out/line.csv out/invoice.csv ) )

    ( step reconcile ( after bill )
        ( exec dfile_flow -c ${CFGPATH}/reconcile.flow -o out/records.csv )
        ( reads in/usage.dat out/rated.csv.gz out/suspense.csv out/duplicate.csv out/line.csv
            out/invoice.csv )
        ( writes out/records.csv ) )

    ( step report ( after bill )
        ( exec dfile_agfunc -H -k plan,zone -c calls -s amount,total,%.2f -i rated -o report )
        ( reads out/rated.csv.gz )
        ( writes out/report.csv ) )

    ( step post ( after reconcile )
        ( exec dfile_flow -c ${CFGPATH}/post.flow )
        ( reads out/invoice.csv )
        ( writes ledger.csv batch.csv ) ) )
