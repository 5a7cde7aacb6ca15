; Brings the table up to date from whatever has been delivered. Run it with the same log each time:
; the deliveries that it has applied already are skipped, and the others go one at a time, in order.
( job update
    ( step 10.full
        ( exec dcat -t %g=${GROUP} -t %q=1 -o line line.full ) )
    ( step 20.list
        ( exec ls -v -I 1 in/${GROUP} ) ( stdout sequences.txt ) ( always ) )
    ( step 30.apply
        ( exec dfile_apply -k node,port -t %g=${GROUP} -t %q=%s
            -i line -n line.new -d line.del -o line )
        ( partition sequences.txt ) ) )
