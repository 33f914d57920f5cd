"""From a file as people have it to checked rows.

`files` opens any format as a `Sheet`, `columns` says what each column is for, and `rows` fetches and
checks the cells. Where a file can be read in two ways, it is refused with the flag that settles it.
"""
