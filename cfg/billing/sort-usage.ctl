; Attempts that failed are not billed.
( ( order-by ( sub ) ( started ) )
  ( sort ( dfile usage.split ( where ( != $outcome FAILED ) ) ) )
  ( output ( dfile usage.sorted ) ) )
