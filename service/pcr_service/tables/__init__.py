"""Files as people save them, in and out. Knows nothing of HTTP or of the store.

bytes → `formats` → Grid → `reading` → Table → `selection`, `features` → the arrays of the core
"""
