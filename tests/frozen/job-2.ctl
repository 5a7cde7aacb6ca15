( job j
  ( step rate ( exec dfile_flow -c rate.flow -i in.csv -o rated.csv ) )
  ( step show ( exec dcat rated.csv ) ( partition 2 ) ( stdout all ) )
  ( step post ( after ) ( exec dfile_sort --append -k n -x post.filter -i in.csv -o ledger.csv ) ) )
