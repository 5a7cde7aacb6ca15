; Billing, spread over a cluster. It expects CFGPATH to be this directory, and these variables:
;   LAUNCHER     slurm or local
;   SHARES       how many units read the usage file
;   PARTITIONS   how many units write invoices
;   PLACES       how many units run at once
( job billing
    ( launcher ${LAUNCHER} )
    ( max-processes ${PLACES} )
    ; With the counts in its name, a pattern never finds files that were split in another way.
    ( setenv ( WORK work/${SHARES}x${PARTITIONS} ) )

    ( step split_usage ( after )
        ( exec dfile_flow -c ${CFGPATH}/split.flow -t %%s=%s )
        ( partition ${SHARES} ) ( max-processes ${PLACES} )
        ( reads in/usage.csv ${CFGPATH}/split.flow )
        ( writes ${WORK}/usage/%s ${WORK}/total/%s.csv ) )
    ( step split_accounts ( after )
        ( exec dfile_partition -f account -h ${PARTITIONS} -i account -o account.split )
        ( reads in/account.csv )
        ( writes ${WORK}/account ) )

    ( step bill ( after split_usage split_accounts )
        ( exec dfile_flow -c ${CFGPATH}/bill.flow -t %%s=* -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes ${PLACES} )
        ( reads ${WORK}/usage/*/%s.csv ${WORK}/account/%s.csv in/tariff.csv ${CFGPATH}/bill.flow )
        ( writes out/invoice.%s.csv ) )

    ( step reconcile
        ( exec dfile_flow -c ${CFGPATH}/reconcile.flow -t %s=* -t %p=* )
        ( reads ${WORK}/total out/invoice.*.csv )
        ( writes out/balance.csv ) ) )
