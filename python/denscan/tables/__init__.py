"""Tables in files: delimited text, NPY and Parquet, read column by column and written back with labels.

Nothing here imports pandas, and only the Parquet module imports pyarrow: a batch job should not wait for them.
"""
