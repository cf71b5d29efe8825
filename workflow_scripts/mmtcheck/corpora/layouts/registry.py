"""Every layout of a test set. The first that recognises a path reads it."""

from mmtcheck.corpora.layouts import aligned, folders, mlt, table

LAYOUTS = [folders.COMMUTE, folders.DEJAVU, folders.SAVED, table.DATA_SET, mlt.MLT, aligned.ALIGNED, table.TABLE]
