000100* One charge, as the billing mainframe unloads it.
000200 01  CHARGE-RECORD.
000300     05  ACCOUNT        PIC 9(8).
000400     05  NAME           PIC X(16).
000500     05  BILLED-ON      PIC X(8).
000600     05  STANDING       PIC X.
000700         88  IN-ARREARS VALUE 'A'.
000800     05  CALLS          PIC S9(4) COMP.
000900     05  AMOUNT         PIC S9(7)V99 COMP-3 OCCURS 2 TIMES.
001000     05  FILLER         PIC X(5).
