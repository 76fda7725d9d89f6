"""A DICOM node: it receives studies, analyses them, and may send the results to a PACS.

The ledger is the truth. A file is on disk before the ledger names it, and the ledger has recorded
a step before anyone outside hears of it. So whatever a crash interrupts is done again unseen.
"""
