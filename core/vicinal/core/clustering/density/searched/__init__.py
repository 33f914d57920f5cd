"""For any metric and any number of columns: a short list of each row's nearest settles most questions.

What the lists leave open goes to `outside`, which searches each group among the rows of the others.
"""
